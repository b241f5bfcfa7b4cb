"""Waveform-rate rows, through the live measurement code to a record a second."""

import numpy as np

from labapp.formats.pieces import Piece
from labapp.measure import Measurer
from labapp.records import Floats, Records, UserError
from labapp.rig import Rig, load_rig
from labapp_drivers import Stream

LEAST_RATE_HZ = 800  # the 5th harmonic of 65 Hz needs about this
_JITTER_S = 0.05  # headers' clocks and rounded intervals disagree by less


class WaveformMeter:
    """Keeps a second at most, so a file of any length needs little memory."""

    def __init__(
        self, currents: int, has_voltage: bool, interval_s: float, rig: Rig | None
    ) -> None:
        rig = rig or load_rig()
        # With these the "volts" that the measurer is given are already mA and kV.
        units = {
            "source": "simulated",
            "insulators": [{"name": str(n), "shunt_ohm": 1000} for n in range(currents)],
            "divider": {"ratio": 1000} if has_voltage else None,
        }
        kept = rig.model_dump(include={"format_version", "name", "mains_hz", "pulse_bins_ma"})
        self._rig = Rig.model_validate(kept | units | {"voltage_kv": rig.voltage_kv})
        self._interval_s, inputs = interval_s, len(self._rig.inputs)
        self._stream = Stream(1 / interval_s, (np.inf,) * inputs, (0.0,) * inputs, {}, False)
        self._measurer = Measurer(self._rig, self._stream)
        self._waiting_s: Floats = np.empty(0)
        self._last_s = -np.inf

    def feed(self, piece: Piece, time_s: Floats, samples: Floats) -> list[Records]:
        """Take (rows, inputs). A second is only measured from samples with no gap among them."""
        late_s = np.diff(time_s, prepend=self._last_s) - self._interval_s
        if (wrong := ~(late_s > -_JITTER_S) | (late_s == -self._interval_s)).any():
            raise disorder(piece, int(wrong.argmax()))
        self._last_s = time_s[-1]
        breaks, records = np.flatnonzero(late_s > _JITTER_S).tolist(), []
        for start, stop in zip([0, *breaks], [*breaks, len(time_s)], strict=True):
            if start < stop and late_s[start] > _JITTER_S:
                self._measurer, self._waiting_s = Measurer(self._rig, self._stream), np.empty(0)
            self._waiting_s = np.concatenate([self._waiting_s, time_s[start:stop]])
            for record, used in self._measurer.seconds(np.ascontiguousarray(samples[start:stop].T)):
                records.append(Records({**record.columns, "time_s": self._waiting_s[:1].copy()}))
                self._waiting_s = self._waiting_s[used.shape[1] :]
        return [Records.join(records)] if records else []


def disorder(piece: Piece, row: int) -> UserError:
    """Return the error for a time that does not move on."""
    return UserError(
        f"{piece.place(row)}: the time is missing, or no later than on the row before. Correct it "
        "or, if the rows are evenly spaced, use --ignore-times with --interval."
    )
