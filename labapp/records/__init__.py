"""The data types that all parts of labapp exchange."""

from labapp.records.arrays import (
    Bools,
    Floats,
    Ints,
    Tail,
    mean_present,
    median_present,
    nans,
    trailing,
    trailing_sum,
)
from labapp.records.errors import UserError
from labapp.records.events import Event, Kind, State, clock, fault_event, flashover_times, gap_event
from labapp.records.tables import (
    CONDITIONS,
    FORECAST_EVERY_S,
    HORIZONS_S,
    QUANTITIES,
    Capture,
    Flag,
    Forecasts,
    Records,
    Table,
)

__all__ = [
    "CONDITIONS",
    "FORECAST_EVERY_S",
    "HORIZONS_S",
    "QUANTITIES",
    "Bools",
    "Capture",
    "Event",
    "Flag",
    "Floats",
    "Forecasts",
    "Ints",
    "Kind",
    "Records",
    "State",
    "Table",
    "Tail",
    "UserError",
    "clock",
    "fault_event",
    "flashover_times",
    "gap_event",
    "mean_present",
    "median_present",
    "nans",
    "trailing",
    "trailing_sum",
]
