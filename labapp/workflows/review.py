"""Finding stored tests, comparing them, and trying other alarm settings on one."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labapp.core import Flag, Records, UserError
from labapp.core.envelope import Envelope
from labapp.recorder.client import phase_of
from labapp.recorder.locks import is_recording
from labapp.rig import AlarmSettings, Workspace
from labapp.session import has_journal, open_session
from labapp.testlog import Header, Phase, TestState
from labapp.testlog.specimens import Outcome
from labapp.workflows.files import Progress

_NO_CURRENT = (Flag.NO_VOLTAGE | Flag.DISCONNECTED | Flag.NO_CURRENT).value


def read_test(path: Path) -> tuple[TestState, Phase]:
    """Return a test's state and its phase."""
    with open_session(path) as session:
        test = session.state()
    return test, phase_of(test, not test.ended and is_recording(path))


def opens_live(path: Path) -> bool:
    """Whether a session is shown as it stands, and not as a replay."""
    with suppress(UserError), open_session(path) as session:
        return has_journal(path) or not session.sealed
    return has_journal(path)


def unfinished(workspace: Workspace, last: Path | None) -> tuple[Path, Phase] | None:
    """Return the test that is being recorded, or else the newest that has not ended.

    `last` is the one that was started last, which may be outside the workspace.
    """
    paths = [path for path in [last, *workspace.session_paths()] if path and has_journal(path)]
    for path in sorted(paths, key=lambda path: not is_recording(path)):
        with suppress(UserError):
            if (phase := read_test(path)[1]) is not Phase.ENDED:
                return path, phase
    return None


def score_settings(path: Path, alarms: AlarmSettings, progress: Progress) -> list[list[str]]:
    """Return for each insulator its lead and false time with its own settings, and with these."""
    from labapp.backtest import backtest

    own = backtest(path, progress=lambda done, total: progress(done, 2 * total))
    other = backtest(path, None, alarms, lambda done, total: progress(total + done, 2 * total))
    rows = []
    for a, b in zip(own.insulators, other.insulators, strict=True):
        cells = (each.warning.cells() + each.watch.cells() for each in (a, b))
        pairs = zip(*cells, strict=True)
        rows.append([a.name, *(was if was == now else f"{was} → {now}" for was, now in pairs)])
    return rows


class Curve(NamedTuple):
    """One specimen's records under voltage, up to its first flashover."""

    name: str
    header: Header
    current: Envelope
    failed: bool


def load_curves(paths: Sequence[Path], progress: Progress) -> list[Curve]:
    """Read every specimen of some sessions."""
    curves = []
    for done, path in enumerate(paths):
        progress(done, len(paths))
        with open_session(path) as session:
            test, records = session.state(), session.records(["time_s", "rms_ma", "flags"])
        curves += [_curve(path, test, outcome, records) for outcome in test.outcomes()]
    return curves


def _curve(path: Path, test: TestState, outcome: Outcome, records: Records) -> Curve:
    mount, header = outcome.mount, test.header
    own = records.insulator(mount.position - 1)
    # A record that began under a second before a flashover holds the arc's current.
    last_s = min([outcome.end_s, *outcome.flashovers_s]) - header.interval_s
    kept = (own["flags"] & _NO_CURRENT == 0) & (own.time_s >= mount.from_s) & (own.time_s <= last_s)
    for outage in test.energised_clock.outages:
        kept[slice(*np.searchsorted(own.time_s, outage))] = False
    current = Envelope(1)
    current.add(own["rms_ma"][kept, None])
    parts = [path.stem, test.name(mount.position), mount.specimen.type, mount.specimen.serial]
    if header.origin == "simulated":
        parts.append("SIMULATED")
    return Curve(", ".join(filter(None, parts)), header, current, bool(outcome.flashovers))


def differences(curves: Sequence[Curve]) -> list[str]:
    """Return what makes it unfair to compare these."""
    rigs = [curve.header.rig for curve in curves if curve.header.rig]
    differ: dict[str, set[object]] = {
        "test voltage": {(rig.voltage_kv, rig.mains_hz) for rig in rigs},
        "shunts": {frozenset(i.shunt_ohm for i in rig.insulators) for rig in rigs},
        "procedure": {c.header.sheet.procedure for c in curves if c.header.sheet.procedure},
    }
    return [name for name, values in differ.items() if len(values) > 1]
