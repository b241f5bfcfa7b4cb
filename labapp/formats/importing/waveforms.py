"""Waveform-rate rows, through the live measurement code to a record a second."""

from collections.abc import Sequence

import numpy as np

from labapp.core import Capture, Floats, Records, UserError
from labapp.formats.importing.roles import Use
from labapp.formats.readers.pieces import Piece
from labapp.measure import Clips, Measurer
from labapp.rig import Rig, load_rig
from labapp_drivers import Stream

LEAST_RATE_HZ = 800  # the 5th harmonic of 65 Hz needs about this
_JITTER_S = 0.05  # headers' clocks and rounded intervals disagree by less
_LONGEST_LOSS_S = 600  # a longer gap in a file is taken for a pause, and not for a broken stream
_CAPTURE_BYTES = 200 * 10**6  # held in memory; the file itself keeps any further flashovers


class WaveformMeter:
    """Keeps a few seconds at most, so a file of any length needs little memory."""

    def __init__(
        self, currents: Sequence[Use], voltage: Use | None, interval_s: float, rig: Rig | None
    ) -> None:
        rig = rig or load_rig()
        uses = [*currents, voltage] if voltage else list(currents)
        # Volts are measured as volts, since clamps and crosstalk act on those. Anything else is
        # taken as it is, as if a mA or a kV were a volt.
        self._per_volt = np.array([use.factor if use.range_v else 1.0 for use in uses])
        wiring = {
            "source": "simulated",
            "insulators": [
                {"name": str(n), "shunt_ohm": 1000 / self._per_volt[n]}
                for n in range(len(currents))
            ],
            "divider": {"ratio": 1000 * self._per_volt[-1]} if voltage else None,
        }
        kept = {"format_version", "name", "mains_hz", "pulse_bins_ma", "voltage_kv"}
        self._rig = Rig.model_validate(rig.model_dump(include=kept) | wiring)
        self._interval_s = interval_s
        range_v = tuple(use.range_v or np.inf for use in uses)
        self._stream = Stream(1 / interval_s, range_v, (0.0,) * len(uses), {}, False)
        self._measurer, self._clips = Measurer(self._rig, self._stream), Clips()
        self._waiting_s: Floats = np.empty(0)
        self._last_s = -np.inf
        self.captures: list[Capture] = []  # of flashovers

    def feed(self, piece: Piece, time_s: Floats, samples: Floats) -> list[Records]:
        """Take (rows, inputs) in mA and kV. No second is measured across a gap."""
        late_s = np.diff(time_s, prepend=self._last_s) - self._interval_s
        if (wrong := ~(late_s > -_JITTER_S) | (late_s == -self._interval_s)).any():
            raise disorder(piece, int(wrong.argmax()))
        breaks, records = np.flatnonzero(late_s > _JITTER_S).tolist(), []
        for start, stop in zip([0, *breaks], [*breaks, len(time_s)], strict=True):
            if start == stop:
                continue
            if _JITTER_S < late_s[start] < np.inf:
                records += self.finish()
                after_loss = bool(late_s[start] < _LONGEST_LOSS_S)
                self._measurer = Measurer(self._rig, self._stream, after_loss=after_loss)
            self._waiting_s = np.concatenate([self._waiting_s, time_s[start:stop]])
            self._last_s = time_s[stop - 1]
            volts = np.ascontiguousarray((samples[start:stop] / self._per_volt).T)
            records += [self._timed(*second) for second in self._measurer.seconds(volts)]
        return [Records.join(records)] if records else []

    def finish(self) -> list[Records]:
        """Return the broken second at a gap or at the file's end, if it shows a short circuit."""
        self._waiting_s = np.append(self._waiting_s, self._last_s + self._interval_s)
        records = [self._timed(*second) for second in self._measurer.finish()]
        self._keep(self._clips.cut(ended=True))
        self._waiting_s = np.empty(0)
        return records

    def _timed(self, record: Records, volts: Floats) -> Records:
        """Give a record the time of its first sample."""
        time_s, self._waiting_s = self._waiting_s[:1].copy(), self._waiting_s[volts.shape[1] :]
        second = Capture(float(time_s[0]), "", self._stream.rate_hz, volts, self._measurer.scale)
        self._clips.add(record, second)
        self._keep(self._clips.cut())
        return Records({**record.columns, "time_s": time_s})

    def _keep(self, captures: list[Capture]) -> None:
        if captures and sum(each.volts.nbytes for each in self.captures) < _CAPTURE_BYTES:
            self.captures += captures


def disorder(piece: Piece, row: int) -> UserError:
    """Return the error for a time that does not move on."""
    return UserError(
        f"{piece.place(row)}: the time is missing, or no later than on the row before. Correct it "
        "or, if the rows are evenly spaced, use --ignore-times with --interval."
    )
