"""Waveform blocks in, one calibrated record a second out. docs/measurement.md has the method."""

import copy
import math
from typing import Any

import numpy as np

from labapp.core import ENERGISED_SHARE, Flag, Floats, Ints, Records
from labapp.measure.harmonics import fit_harmonics, mains_frequency_hz
from labapp.measure.presence import Presence
from labapp.measure.shorts import ShortFinder
from labapp.rig import Calibration, Rig
from labapp_drivers import Stream

_CLIPPING = 0.999  # of the range; a converter's top code is just under it
_USUAL_RANGE_V = 10.0  # taken where a file does not say, to tell a clamp from a converter's step


class Measurer:
    """Cuts a stream into seconds by its own sample clock, whatever the size of its blocks."""

    def __init__(
        self,
        rig: Rig,
        stream: Stream,
        calibration: Calibration | None = None,
        first_s: float = 0.0,
        after_loss: bool = False,
    ) -> None:
        """`after_loss` says that the stream before this one broke off."""
        self._rig, self._rate_hz, self._first_s = rig, stream.rate_hz, first_s
        self._count = len(rig.insulators)
        channels = (calibration or Calibration.nominal(rig)).channels
        self.scale = np.array([channel.scale for channel in channels])
        self._offset_v = np.array([c.zero.offset_v if c.zero else 0.0 for c in channels])
        self._range_v = np.array(stream.range_v, float)
        self._delay_s = np.array(stream.delay_s)
        self._bins_ma = np.array([*rig.pulse_bins_ma, np.inf])
        self._waiting: list[Floats] = []
        self._seconds = 0
        self._open_peak_ma = np.zeros(self._count)  # of the half-cycle that a record cut in two
        self._mains_hz: float = rig.mains_hz  # as last found
        self._after_loss = after_loss
        self._presence = Presence(rig, self.scale, self._range_v)
        self._flowing = np.zeros(self._count, bool)
        self._shorts = ShortFinder(
            self._count,
            self.scale,
            np.where(np.isfinite(self._range_v), self._range_v, _USUAL_RANGE_V),
            stream.rate_hz,
            rig.mains_hz,
            rig.voltage_kv,
        )

    def feed(self, volts: Floats) -> list[Records]:
        """Take a block (inputs, samples), and return a record for each second that it completes."""
        return [record for record, _ in self.seconds(volts)]

    def seconds(self, volts: Floats) -> list[tuple[Records, Floats]]:
        """Like `feed`, but with the samples that each record was made from."""
        self._waiting.append(volts)
        seconds = []
        while sum(block.shape[1] for block in self._waiting) >= (size := self._next_size()):
            joined = self._waiting[0] if len(self._waiting) == 1 else np.hstack(self._waiting)
            self._waiting = [joined[:, size:]] if joined.shape[1] > size else []
            seconds.append((self._measure(joined[:, :size]), joined[:, :size]))
            self._seconds += 1
        return seconds

    def finish(self) -> list[tuple[Records, Floats]]:
        """Return the second in which the stream ended, if it shows a short circuit.

        Part of a second has no RMS value, so all its other quantities are missing.
        """
        if self._rig.signal != "waveform":
            return []
        volts = np.hstack([np.empty((len(self.scale), 0)), *self._waiting])
        self._waiting = []
        row: dict[str, Any] = {
            name: values.astype(np.float32)
            for name, values in self._shorts.feed(volts, self._flowing, last=True).items()
        }
        if not row["short_length_s"].any():
            return []
        for name, column in self.example().columns.items():
            absent = np.nan if column.dtype.kind == "f" else 0
            row.setdefault(name, np.full(column.shape[1:], absent, column.dtype))
        clipped = np.abs(volts).max(axis=1, initial=0) >= _CLIPPING * self._range_v
        row["flags"] = np.full(self._count, Flag.MISSING.value, np.uint8)
        row["flags"][clipped[: self._count]] |= Flag.CLIPPED.value
        row["time_s"] = self._first_s + float(self._seconds)
        return [(_one_record(row), volts)]

    def example(self) -> Records:
        """Return a table with no rows, and the columns that `feed` gives."""
        silence = np.zeros((len(self.scale), round(self._rate_hz)))
        return copy.deepcopy(self)._measure(silence).rows(slice(0))

    def _next_size(self) -> int:
        return round((self._seconds + 1) * self._rate_hz) - round(self._seconds * self._rate_hz)

    def _measure(self, volts: Floats) -> Records:
        count, rig = self._count, self._rig
        levels = rig.signal == "rms-level"
        missing = ~np.isfinite(volts.sum(axis=1))
        if missing.any():
            volts = np.where(np.isfinite(volts), volts, np.nan)
        shorts = {} if levels else self._shorts.feed(volts, self._flowing)
        if missing.any():
            volts = np.where(missing[:, None], 0.0, volts)
        high_v, low_v = volts.max(axis=1), volts.min(axis=1)
        # In mA, and in kV in the divider's row.
        signal = (volts - self._offset_v[:, None]) * self.scale[:, None]
        voltage_kv = signal[-1].mean() if levels else signal[-1].std()
        energised = rig.divider is not None and voltage_kv > ENERGISED_SHARE * rig.voltage_kv

        row: dict[str, Any] = {"time_s": self._first_s + float(self._seconds)}
        if levels:
            quantities = {"rms_ma": signal[:count].mean(axis=1)}
        else:
            high, low = ((edge_v - self._offset_v) * self.scale for edge_v in (high_v, low_v))
            quantities, others = self._analyse(signal, high, low, bool(energised))
            voltage_kv = others.pop("voltage_kv")
            row |= others
            row |= {name: values.astype(np.float32) for name, values in shorts.items()}

        stuck = (high_v == low_v) & ~missing & (not levels)
        for name, values in quantities.items():
            row[name] = np.where((missing | stuck)[:count], np.nan, values).astype(np.float32)
        flags = np.zeros(len(volts), np.uint8)
        flags[missing] |= Flag.MISSING.value
        flags[stuck] |= Flag.STUCK.value
        flags[np.maximum(high_v, -low_v) >= _CLIPPING * self._range_v] |= Flag.CLIPPED.value
        if self._after_loss and not self._seconds:
            flags |= Flag.AFTER_LOSS.value
        if rig.divider:
            row["voltage_kv"] = np.float32(np.nan if missing[-1] else voltage_kv)
            if not energised:
                flags |= Flag.NO_VOLTAGE.value
        nothing = self._presence.nothing(row, voltage_kv if energised else None)
        row["flags"] = flags[:count]
        row["flags"][nothing] |= Flag.NO_CURRENT.value
        self._flowing = ~nothing & ~np.isnan(row["rms_ma"])
        return _one_record(row)

    def _analyse(
        self, signal: Floats, high: Floats, low: Floats, energised: bool
    ) -> tuple[dict[str, Floats], dict[str, Any]]:
        """Return each insulator's quantities, and the other columns that waveforms give."""
        count = self._count
        # The voltage sets the timing. Without it, the strongest current does. The voltage's row
        # follows the currents'.
        timing = count if energised else int((high - low)[:count].argmax())
        frequency_hz = mains_frequency_hz(signal[timing], self._rate_hz) or self._mains_hz
        dc, phasors, rms = fit_harmonics(signal, frequency_hz / self._rate_hz)
        # With no mains in that signal its strongest line is only noise, and would hide the others'.
        found = abs(phasors[timing, 0]) > rms[timing] / 2
        if found:
            self._mains_hz = frequency_hz
        else:
            frequency_hz = self._mains_hz
            dc, phasors, rms = fit_harmonics(signal, frequency_hz / self._rate_hz)
        harmonics = np.abs(phasors[:count])
        angle = np.angle(phasors[:, 0]) - 2 * np.pi * frequency_hz * self._delay_s
        # A fundamental that noise alone would give has no phase and no distortion.
        noise = 4 * math.sqrt(2 / signal.shape[1]) * rms[:count]
        clear = np.where(harmonics[:, 0] > noise, 1, np.nan)
        lead = clear * (np.angle(np.exp(1j * (angle[:count] - angle[-1]))) if energised else np.nan)

        current_ma = signal[:count] - dc[:count, None]
        magnitude_ma = np.abs(current_ma)
        total_mc, net_mc = (each.sum(axis=1) / self._rate_hz for each in (magnitude_ma, current_ma))
        distortion_ma = np.linalg.norm(harmonics[:, 1:], axis=1)
        quantities = {
            "rms_ma": rms[:count],
            "dc_ma": dc[:count],
            "positive_peak_ma": (high - dc)[:count],
            "negative_peak_ma": (low - dc)[:count],
            "fundamental_ma": harmonics[:, 0],
            "third_ma": harmonics[:, 2],
            "fifth_ma": harmonics[:, 4],
            "thd_percent": 100 * distortion_ma / (clear * harmonics[:, 0]),
            "phase_deg": np.degrees(lead),
            "resistive_ma": harmonics[:, 0] * np.cos(lead),
            "positive_charge_mc": (total_mc + net_mc) / 2,
            "negative_charge_mc": (total_mc - net_mc) / 2,
        }
        return quantities, {
            "pulses": self._pulses(magnitude_ma, frequency_hz, float(angle[timing])),
            "frequency_hz": np.float32(frequency_hz if found else np.nan),
            "voltage_kv": rms[-1],
        }

    def _pulses(self, magnitude_ma: Floats, frequency_hz: float, angle: float) -> Ints:
        """Count the half-cycles that end in this record by their peaks, as (insulators, bins)."""
        length = self._rate_hz / frequency_hz / 2
        first_zero = (0.5 - angle / np.pi) % 1 * length
        zeros = np.ceil(np.arange(first_zero, magnitude_ma.shape[1] - 1, length)).astype(np.intp)
        peaks_ma = np.maximum.reduceat(magnitude_ma, np.concatenate([[0], zeros]), axis=1)
        peaks_ma[:, 0] = np.maximum(peaks_ma[:, 0], self._open_peak_ma)
        self._open_peak_ma = peaks_ma[:, -1]
        at_least = (peaks_ma[:, :-1, None] >= self._bins_ma).sum(axis=1)
        return np.asarray(-np.diff(at_least), dtype=np.uint8)


def _one_record(row: dict[str, Any]) -> Records:
    return Records({name: np.asarray(value)[None] for name, value in row.items()})
