"""Records and forecasts: named columns whose first axis is time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntFlag
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from labapp.core.arrays import Bools, Floats, Ints

FORECAST_EVERY_S = 5
HORIZONS_S = (5, 60, 300)
# A short circuit leaves a tenth of the supply or so, and crosstalk can make that look like half.
# Leakage pulses pull even a weak supply down by far less.
COLLAPSED_PERCENT = 65.0
_SAGGED_PERCENT = 90.0  # a supply that a heavy current pulls down this far may be shorted
ENERGISED_SHARE = 0.1  # of the test voltage: under this, the voltage counts as off
MOST_HUM_SHARE = 0.003  # of an input's range: what a badly screened lead can pick up
LONGEST_DOUBT_S = 2.0  # any protection clears a short circuit sooner, so a longer surge is a level
RESTRIKE_S = 0.25  # an arc that strikes again within this is still the same flashover
# What the waveforms showed of a short circuit, in each record and position.
SHORT_COLUMNS = ("short_start_s", "short_length_s", "short_supply_percent", "short_before_kv")
# What instruments beside the acquisition device can measure.
CONDITIONS = (
    "conductivity_us_cm",
    "water_c",
    "air_c",
    "humidity_percent",
    "pressure_bar",
    "flow_ml_s",
    "meter_kv",
)


class Flag(IntFlag):
    """Why an insulator's record is missing or doubtful."""

    MISSING = 1  # nothing was read
    CLIPPED = 2  # the input reached the end of its range, so the true current was higher
    NO_VOLTAGE = 4  # the voltage channel read less than a tenth of the test voltage
    DISCONNECTED = 8  # an imported file held an exact zero
    MARKER = 16  # an imported file held its logger's flashover marker
    STUCK = 32  # every sample was the same, which a live input never is
    AFTER_LOSS = 64  # the samples before this record were lost, and not by the operator's choice
    NO_CURRENT = 128  # the input held only hum and noise


class Quantity(NamedTuple):
    """What a column holds."""

    title: str
    unit: str
    meaning: str

    @property
    def of_chamber(self) -> bool:
        """Whether there is one value for the whole chamber, not one per insulator."""
        return self in [QUANTITIES[name] for name in ("voltage_kv", "frequency_hz", *CONDITIONS)]

    def heading(self, insulator: str) -> str:
        """Return the name of an insulator's column of this in an export."""
        return insulator if self is QUANTITIES["rms_ma"] else f"{insulator}: {self.title}"


QUANTITIES: Mapping[str, Quantity] = {
    "time_s": Quantity("Test time", "s", "Time since the first record"),
    "rms_ma": Quantity("RMS current", "mA", "RMS leakage current, without its DC part"),
    "flags": Quantity(
        "Flags", "", "Sum of " + ", ".join(f"{f.value} {f.name}".lower() for f in Flag)
    ),
    "dc_ma": Quantity("DC part", "mA", "DC part, left out of every other quantity"),
    "positive_peak_ma": Quantity("Positive peak", "mA", "Highest sample"),
    "negative_peak_ma": Quantity("Negative peak", "mA", "Lowest sample"),
    "fundamental_ma": Quantity("Fundamental", "mA", "RMS at the mains frequency, I1"),
    "third_ma": Quantity("3rd harmonic", "mA", "RMS of the 3rd harmonic"),
    "fifth_ma": Quantity("5th harmonic", "mA", "RMS of the 5th harmonic"),
    "thd_percent": Quantity("THD", "%", "Root sum of squares of harmonics 2 to 25, over I1"),
    "phase_deg": Quantity(
        "Phase", "deg", "Lead of I1 on the voltage: 90 is capacitive, 0 resistive"
    ),
    "resistive_ma": Quantity("Resistive current", "mA", "I1 times the cosine of the phase"),
    "positive_charge_mc": Quantity(
        "Positive charge", "mC", "Charge of the positive current in this record"
    ),
    "negative_charge_mc": Quantity(
        "Negative charge", "mC", "Charge of the negative current, as a magnitude"
    ),
    "pulses": Quantity(
        "Pulses", "", "Half-cycles whose peak lies in each of the rig's amplitude bins"
    ),
    "short_start_s": Quantity(
        "Short start", "s", "When a current beyond any leakage began, after the record's time"
    ),
    "short_length_s": Quantity("Short length", "s", "How long it flowed; 0 if there was none"),
    "short_supply_percent": Quantity(
        "Supply in short", "%", "How much of the supply was left meanwhile, if that could be seen"
    ),
    "short_before_kv": Quantity("Voltage before short", "kV", "RMS applied voltage just before"),
    "voltage_kv": Quantity("Voltage", "kV", "RMS applied voltage"),
    "frequency_hz": Quantity("Frequency", "Hz", "Mains frequency"),
    "conductivity_us_cm": Quantity(
        "Conductivity", "µS/cm", "Of the salt water, as the meter gives it"
    ),
    "water_c": Quantity("Water temperature", "°C", "Of the salt water"),
    "air_c": Quantity("Air temperature", "°C", "In the chamber"),
    "humidity_percent": Quantity("Humidity", "%", "Relative humidity in the chamber"),
    "pressure_bar": Quantity("Pressure", "bar", "Of the air at the nozzles"),
    "flow_ml_s": Quantity("Flow", "mL/s", "Of the salt water"),
    "meter_kv": Quantity("Voltage by meter", "kV", "Applied voltage, read by a multimeter"),
    "lower_ma": Quantity("Lower", "mA", "Lower edge of the 90 % forecast band"),
    "median_ma": Quantity(
        "Forecast", "mA", "The forecast shown: GMDH and ANFIS, weighted by recent error"
    ),
    "upper_ma": Quantity("Upper", "mA", "Upper edge of the 90 % forecast band"),
    "gmdh_ma": Quantity("GMDH", "mA", "Wavelet-GMDH forecast"),
    "anfis_ma": Quantity("ANFIS", "mA", "Wavelet-ANFIS forecast"),
    "error_ratio": Quantity(
        "Error ratio", "", "The last hour's mean absolute error over that of persistence"
    ),
}


class Wiring(NamedTuple):
    """What the monitor is told of the rig. An imported file may come with none of it."""

    test_kv: float | None = None
    range_ma: tuple[float, ...] | None = None  # the peak at which each position's input clips


@dataclass(frozen=True)
class Table:
    """Columns of equal length. `table["name"]` is a column, `table.rows(...)` a selection."""

    columns: Mapping[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    @property
    def time_s(self) -> Floats:
        """Seconds since the first record, increasing."""
        return self.columns["time_s"]

    def rows(self, which: slice | Bools | Ints) -> Self:
        """Return some of the rows."""
        return type(self)({name: column[which] for name, column in self.columns.items()})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Return the parts one after another, with the columns of the first."""
        return cls({n: np.concatenate([part[n] for part in parts]) for n in parts[0].columns})


class Records(Table):
    """One row a second. An insulator's quantities are (records, insulators); missing is NaN.

    Only `time_s`, `rms_ma` and `flags` are always there: an imported file has no waveforms.
    """

    def insulator(self, index: int) -> Self:
        """Return one insulator's columns, with those of the whole chamber."""
        return type(self)({n: c if c.ndim == 1 else c[:, index] for n, c in self.columns.items()})


def shows_arc(records: Records) -> Bools:
    """Return where a short circuit, or what may have been one, flowed."""
    if "short_length_s" not in records.columns:
        return np.zeros(records["rms_ma"].shape, bool)
    held = records["short_supply_percent"] >= _SAGGED_PERCENT
    return np.asarray((records["short_length_s"] > 0) & ~held)


@dataclass(frozen=True)
class Capture:
    """A few seconds of every input's waveform: the insulators, then the divider if there is one."""

    time_s: float  # of the first sample
    reason: str  # flashover, peak, periodic or demand
    rate_hz: float
    volts: Floats  # (inputs, samples)
    scale: Floats  # mA, or kV, per volt

    @property
    def name(self) -> str:
        """What it is stored as: names sort by time."""
        return f"{self.time_s:09.0f}_{self.reason}"


class Forecasts(Table):
    """One row per issue, at the time of the last record used; (rows, insulators, horizons).

    Values are NaN for an insulator that is warming up or carries no current.
    """

    COLUMNS = ("lower_ma", "median_ma", "upper_ma", "gmdh_ma", "anfis_ma", "error_ratio")

    @classmethod
    def of(cls, time_s: Floats, values: Floats) -> Self:
        """Build the table from (rows, insulators, horizons, `COLUMNS`)."""
        named = {name: values[..., i].astype(np.float32) for i, name in enumerate(cls.COLUMNS)}
        return cls({"time_s": time_s, **named})

    @classmethod
    def none(cls, insulators: int) -> Self:
        """Return a table with no rows."""
        return cls.of(np.empty(0), np.empty((0, insulators, len(HORIZONS_S), len(cls.COLUMNS))))
