"""labapp from a script or a notebook. docs/python.md has examples."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from labapp import backtest as scoring
from labapp.backtest import Backtest
from labapp.core import HORIZONS_S, Forecasts, Records, UserError
from labapp.rig import AlarmSettings, ForecastSettings, checked
from labapp.session import open_session
from labapp.testlog import Event, Header, TestState
from labapp.testlog.procedure import progress_of

__all__ = ["Recording", "UserError", "backtest", "forecast", "load"]


@dataclass(frozen=True)
class Recording:
    """A session in memory. `records["rms_ma"]` is a NumPy array of (records, insulators)."""

    header: Header
    records: Records
    test: TestState

    @property
    def events(self) -> list[Event]:
        """The log, in the order it was made."""
        return self.test.events

    @property
    def energised_s(self) -> float:
        """The time for which the chamber was recorded under voltage."""
        return self.test.energised_s

    @property
    def specimens(self) -> list[dict[str, object]]:
        """Each specimen that was mounted, with its outcome, as `labapp info --json` gives them."""
        return [outcome.plain() for outcome in self.test.outcomes()]

    @property
    def procedure(self) -> dict[str, object] | None:
        """Its procedure's status and result, as `labapp info --json` gives them."""
        return progress.plain() if (progress := progress_of(self.test)) else None

    @property
    def flashovers_s(self) -> dict[str, list[float]]:
        """When each insulator flashed over."""
        return {n: self.test.flashovers.times_s(p) for p, n in enumerate(self.header.names, 1)}

    def dataframe(self, quantity: str = "rms_ma") -> pd.DataFrame:
        """Return one quantity by test time, with a column per insulator."""
        if quantity not in self.records.columns or (values := self.records[quantity]).ndim > 2:
            names = (name for name, column in self.records.columns.items() if column.ndim < 3)
            raise UserError(f"There is no table of {quantity!r}. There are: {', '.join(names)}.")
        columns = list(self.header.names) if values.ndim == 2 else [quantity]
        return pd.DataFrame(values, pd.Index(self.records.time_s, name="time_s"), columns)


def load(path: str | PathLike[str], quantities: list[str] | None = None) -> Recording:
    """Read a session, also during its recording. Naming `quantities` saves time and memory."""
    with open_session(Path(path)) as session:
        records = session.records(quantities and ["time_s", *quantities])
        return Recording(session.header, records, session.state())


def backtest(path: str | PathLike[str], **settings: object) -> Backtest:
    """Run the live forecasts and alarms over a session. Keywords are the rig file's settings."""
    with open_session(Path(path)) as session:
        own = session.header.settings
    return scoring.backtest(Path(path), *(_changed(own, settings) if settings else (None, None)))


def forecast(current_ma: ArrayLike, **settings: object) -> pd.DataFrame:
    """Return the forecasts that would have been issued live for one record a second.

    `current_ma` is (records,) or (records, insulators), with NaN where one is missing.
    """
    values = np.array(current_ma, np.float64)
    if values.ndim not in (1, 2) or not values.size:
        raise UserError("Give the currents as (records,) or (records, insulators).")
    values = np.where(np.isfinite(values), values, np.nan).reshape(len(values), -1)
    columns = {"time_s": np.arange(len(values), dtype=float), "rms_ma": values}
    records = Records({**columns, "flags": np.isnan(values).view(np.uint8)})
    header = Header(origin="imported", names=tuple(map(str, range(values.shape[1]))))
    issued = scoring.backtest_records(
        header, records, *_changed(header.settings, settings)
    ).forecasts
    row, index, horizon = np.nonzero(~np.isnan(issued["median_ma"]))
    keys = {
        "insulator": index + 1,
        "issued_s": issued.time_s[row],
        "horizon_s": np.array(HORIZONS_S)[horizon],
    }
    return pd.DataFrame(
        keys | {name: issued[name][row, index, horizon] for name in Forecasts.COLUMNS}
    )


def _changed(
    own: tuple[ForecastSettings, AlarmSettings], changes: dict[str, object]
) -> tuple[ForecastSettings, AlarmSettings]:
    for_forecast = {k: v for k, v in changes.items() if k in ForecastSettings.model_fields}
    for_alarms = {k: v for k, v in changes.items() if k not in for_forecast}
    return (
        checked(own[0].model_dump() | for_forecast, ForecastSettings, "Settings"),
        checked(own[1].model_dump() | for_alarms, AlarmSettings, "Settings"),
    )
