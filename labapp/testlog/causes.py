"""Why an event happened: a code, with the values that were measured. english.py words each."""

import math
from enum import StrEnum, auto
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from labapp.rig.section import storable

_DIGITS = 5  # more than any sentence shows, and few enough that a backtest gives the very same


Text = Annotated[str, BeforeValidator(storable)]


class Values(BaseModel):
    """A part of the log. It cannot be changed, and holds nothing that it does not name."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Why(StrEnum):
    """A cause's code. It is stored in lower case, so a name never changes."""

    # Flashovers, and what followed a surge in RMS values
    SHORT_CIRCUIT = auto()
    SURGE_UNWITNESSED = auto()
    SURGE_WITH_SAG = auto()
    ARC_CUT_OFF = auto()
    BRIEF_SURGE = auto()
    STOPPED_UNSEEN = auto()
    TRIPPED_UNSEEN = auto()
    SURGE = auto()
    MARKER = auto()
    THEN_NO_CURRENT = auto()
    THEN_NO_VOLTAGE = auto()
    THEN_NO_VALUES = auto()
    THEN_DIP = auto()
    THEN_LESS_CURRENT = auto()
    THEN_NO_WITNESS = auto()
    MAY_BE_BURST = auto()
    AS_IN_FILE = auto()
    # Currents that stop and return
    BACK = auto()
    BACK_AFTER_FLASHOVER = auto()
    DEAD_SINCE_SURGE = auto()
    DEAD_WITH_VOLTAGE = auto()
    DEAD_AND_STUCK = auto()
    VOLTAGE_OFF = auto()
    NO_CURRENT_ANYWHERE = auto()
    NOTHING_MEASURED = auto()
    ONLY_HUM = auto()
    NEW_SPECIMEN = auto()
    JUDGED_ANEW = auto()
    # Watch and warning
    VIOLENT_ARCING = auto()
    SUSTAINED_ARCING = auto()
    ARCING_ABOVE_FORECAST = auto()
    ARCING_AFTER_RISE = auto()
    ARCING_BEGUN = auto()
    DRY_BAND_ARCING = auto()
    UNSTEADY = auto()
    RISING = auto()
    ABOVE_FORECAST = auto()
    DRY_BANDS = auto()
    DISCHARGES = auto()
    CURRENT_OVER_LIMIT = auto()
    FORECAST_OVER_LIMIT = auto()
    STILL_STANDS = auto()
    LAPSED = auto()
    WARNING_EASED = auto()
    STEADY = auto()
    # Faults of the rig
    OPEN_LEAD = auto()
    POSSIBLE_OPEN_LEAD = auto()
    STUCK = auto()
    CLIPPING = auto()
    VOLTAGE_LOST = auto()
    DIVIDER_SILENT = auto()
    VOLTAGE_BACK = auto()
    SWITCHED_OFF = auto()
    VOLTAGE_HIGH = auto()
    VOLTAGE_LOW = auto()
    DEVIATION_OVER = auto()
    # Faults of the recorder
    FORECASTER_FAILED = auto()
    FORECASTING_AGAIN = auto()
    MONITOR_FAILED = auto()
    MONITOR_HUNG = auto()
    DEVICE_FAILED = auto()
    DEVICE_SILENT = auto()
    DISK_FULL = auto()
    DISK_LOW = auto()
    CHECKPOINT_FAILED = auto()
    COPY_FAILED = auto()
    OUTPUTS_FAILED = auto()
    METER_FAILED = auto()
    ADDRESSES_UNREADABLE = auto()
    ADDRESSES_FAILING = auto()
    PING_FAILING = auto()
    PAGE_FAILED = auto()
    # Gaps, and why recording stopped
    ERROR = auto()
    PAUSE = auto()
    CRASH = auto()
    MEMORY_FULL = auto()
    NO_ROWS = auto()
    SIGNAL = auto()
    DURATION_REACHED = auto()
    ENERGISED_REACHED = auto()
    STOPPED_BY_SYSTEM = auto()
    RESTARTED = auto()
    # Damage, and what it cost
    DAMAGE = auto()
    RECOVERING = auto()
    RECOVERED = auto()
    WAS_SEALED = auto()
    LOST_RECORDS = auto()
    LOST_VALUES = auto()
    LOST_FORECASTS = auto()
    LOST_EVENTS = auto()
    LOST_CAPTURE = auto()
    LOST_UNKNOWN = auto()
    OTHER_HISTORY = auto()
    # Changes of settings
    SETTING_CHANGED = auto()
    PARTS_CHANGED = auto()
    # The check before a start
    DEVICE = auto()
    DEVICE_SIMULATED = auto()
    OTHER_MAINS = auto()
    RATE = auto()
    RATE_LOW = auto()
    INPUT = auto()
    INPUT_CLIPS = auto()
    INPUT_STUCK = auto()
    INPUT_OFFSET = auto()
    INPUT_NOISY = auto()
    OTHER_VOLTAGE = auto()
    METER = auto()
    METER_SILENT = auto()
    CALIBRATION = auto()
    CALIBRATION_IN_DOUBT = auto()
    DISK = auto()
    NO_COPY_FOLDER = auto()
    NO_SOUND = auto()
    # What a procedure asks for, and deviations from it
    DO_HOLD = auto()
    DO_OFF = auto()
    DO_PRECONDITIONING = auto()
    DO_WASH = auto()
    DO_RUN = auto()
    DO_EXPOSURE = auto()
    DO_COLLECTION = auto()
    DO_INSPECTION = auto()
    DO_FINAL_INSPECTION = auto()
    DO_FINISH = auto()
    DO_SETTLE = auto()
    DO_JUDGE = auto()
    DO_END = auto()
    ENDED_EARLY = auto()
    RUN_VOID = auto()
    RUN_NOT_COUNTED = auto()
    FLASHOVER_OUTSIDE = auto()
    FEW_FLASHOVERS = auto()
    VOLTAGE_OUTSIDE = auto()
    VOLTAGE_LEFT_ON = auto()
    HELD_TOO_LONG = auto()
    REMINDER_MISSED = auto()
    SPECIMEN_CHANGED = auto()
    VOLTAGE_CEILING = auto()
    SALINITY_OUTSIDE = auto()
    STOP_NOT_ALLOWED = auto()
    COLLECTION_OUTSIDE = auto()
    CREEPAGE_OUTSIDE = auto()
    TOO_FEW_SPECIMENS = auto()


class Cause(Values):
    """A value that is not known is left out. An `error` is a driver's or the system's own text."""

    code: Why
    values: dict[str, bool | float | Text] = {}


def cause(code: Why, **values: float | str | None) -> Cause:
    """Return a cause with those of the values that are known, rounded.

    >>> cause(Why.SURGE, before_ma=0.1234567, peak_ma=float("nan")).values
    {'before_ma': 0.12346}
    """
    known: dict[str, bool | float | str] = {}
    for name, value in values.items():
        if isinstance(value, bool | str):
            known[name] = value
        elif value is not None and math.isfinite(value):
            known[name] = round(value, 3) if name.endswith("_s") else float(f"{value:.{_DIGITS}g}")
    return Cause(code=code, values=known)
