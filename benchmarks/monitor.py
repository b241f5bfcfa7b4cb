"""The cost of monitoring six insulators, in a backtest and live."""

import tempfile
import time
from pathlib import Path

from common import best_time, records_of, synthesised_currents, table
from labapp.backtest import backtest
from labapp.monitor.pipeline import Monitor
from labapp.rig import AlarmSettings, ForecastSettings
from labapp.session import write_session
from labapp.testlog import Header


def backtest_row(hours, folder):
    seconds, path = round(3600 * hours), folder / f"{hours}.h5"
    header = Header(origin="simulated", names=tuple("123456"))
    write_session(path, header, records_of(synthesised_currents(seconds)), [])
    took_s, _ = best_time(lambda: backtest(path), repeats=1 if hours > 100 else 3)
    return [
        f"Backtest of {hours:g} h",
        f"{took_s:.2f} s",
        f"{seconds / took_s:,.0f} times real time",
    ]


def live_row():
    records = records_of(synthesised_currents(6 * 3600))
    monitor = Monitor.new(6, ForecastSettings(), AlarmSettings())
    monitor.feed(records.rows(slice(5 * 3600)))
    start = time.process_time()
    for second in range(5 * 3600, len(records)):
        monitor.feed(records.rows(slice(second, second + 1)))
    each_s = (time.process_time() - start) / 3600
    return [
        "Live, a record at a time",
        f"{1000 * each_s:.1f} ms a record",
        f"{100 * each_s:.2f} % of a core",
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rows = [backtest_row(hours, Path(folder)) for hours in (2.7, 27, 270)]
    table("Six simulated insulators", ["Run", "Time", "Rate"], [*rows, live_row()])
