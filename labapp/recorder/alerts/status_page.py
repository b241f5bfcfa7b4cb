"""Keeping one page up to date in a folder that the lab shares or syncs. No port is opened."""

import logging
import math
import platform
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from labapp.core.files import drafted
from labapp.core.queues import drain
from labapp.recorder.alerts import recent
from labapp.recorder.alerts.page_content import Snapshot, render, snapshot
from labapp.rig import Rig
from labapp.testlog import Cause, TestState, Why, cause

_EVERY_S = 15.0
_LEAST_SPACING_S = 1.0  # an event rewrites it at once, but a flood of them does not
_DRAW_EVERY_S = 60.0
_PATIENCE_S = 30.0  # a share that is away for less needs nobody
_LAST_WORDS_S = 3.0
_PLOTS_S = {"The last hour": 3600, "The last 24 hours": recent.KEPT_S}

log = logging.getLogger(__name__)


def page_file(rig: Rig, simulated: bool) -> Path:
    """Return where a rig's page is. Its name stays from test to test, for a bookmark."""
    # Two chambers may share a folder, and have kept the example's name.
    words = (rig.name[:60], platform.node()[:30], "simulated" if simulated else "")
    name = re.sub(r"\W+", "-", " ".join(words).lower()).strip("-")
    return Path(rig.attention.status_folder or "") / f"status-{name}.html"


class _Job(NamedTuple):
    snapshot: Snapshot
    plots: Mapping[str, recent.Currents]  # those to draw anew
    end: datetime | None  # of their last record
    is_last: bool


class StatusPage:
    """Reads the test on the recorder's thread, and draws and writes on a thread of its own."""

    def __init__(
        self, path: Path, rig: Rig, test: TestState, currents: recent.RecentCurrents
    ) -> None:
        self._name, self._test, self._currents = path.name, test, currents
        self._file = page_file(rig, test.header.origin == "simulated")
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._asked_at = self._drawn_at = -math.inf
        self._written_at, self._error = time.monotonic(), ""
        self._events, self._alarms, self._stopped = 0, 0, False
        self._measured_kv: float | None = None
        self._thread = threading.Thread(target=self._run, name="status page", daemon=True)
        self._thread.start()

    @property
    def trouble(self) -> Cause | None:
        """Why the page is out of date, if it is."""
        if self._stopped or time.monotonic() - self._written_at < _EVERY_S + _PATIENCE_S:
            return None
        return cause(Why.PAGE_FAILED, error=self._error)

    def follow(self, measured_kv: float | None) -> None:
        """Have the page rewritten if it is time to."""
        self._measured_kv = measured_kv
        if self._stopped:
            return
        wait_s = _EVERY_S if len(self._test.events) == self._events else _LEAST_SPACING_S
        if time.monotonic() - self._asked_at >= wait_s and self._jobs.empty():
            self._ask(recording=True)

    def stop(self) -> None:
        """Have it say that nothing is being recorded."""
        self._stopped = True
        self._ask(recording=False)

    def close(self) -> None:
        """Give that a moment to be written."""
        self._thread.join(_LAST_WORDS_S)

    def _ask(self, recording: bool) -> None:
        test, now, plots = self._test, time.monotonic(), {}
        new_alarm = len(test.alarms.all) > self._alarms
        if new_alarm or not recording or now - self._drawn_at >= _DRAW_EVERY_S:
            plots = self._plots()
            self._drawn_at = now if plots else -math.inf
        self._asked_at, self._events, self._alarms = now, len(test.events), len(test.alarms.all)
        seen = snapshot(self._name, test, self._currents, self._measured_kv, recording)
        self._jobs.put(_Job(seen, plots, test.wall_clock.at(test.last_s), not recording))

    def _plots(self) -> dict[str, recent.Currents]:
        """A longer one is left out until it shows more than the one before."""
        plots, shown = {}, 1
        for title, span_s in _PLOTS_S.items():
            if len((currents := self._currents.last(span_s)).time_s) > shown:
                plots[title], shown = currents, len(currents.time_s)
        return plots

    def _run(self) -> None:
        pictures: dict[str, bytes] = {}
        while True:
            job = drain(self._jobs, wait_s=None)[-1]
            for title, currents in job.plots.items():
                pictures.pop(title, None)
                with suppress(Exception):  # the page matters more than its plots
                    pictures[title] = recent.draw(currents, self._test.header.names, job.end)
            self._write(render(job.snapshot, pictures))
            if job.is_last:
                return

    def _write(self, html: str) -> None:
        # The folder is not made here: an unmounted drive's would land on this disk.
        try:
            with drafted(self._file, self._file.with_name(f".{self._file.name}.draft")) as draft:
                draft.write_text(html, encoding="utf-8", errors="replace")
        except OSError as error:
            if not self._error:
                log.error("The status page could not be written: %s", error)
            self._error = f"{self._file.parent}: {error.strerror}"
        else:
            self._written_at, self._error = time.monotonic(), ""


def write_last_page(path: Path, test: TestState) -> None:
    """Say on the page that a test has ended, if that happened with no recorder."""
    if test.rig and test.rig.attention.status_folder:
        page = StatusPage(path, test.rig, test, recent.RecentCurrents(len(test.positions)))
        page.stop()
        page.close()
