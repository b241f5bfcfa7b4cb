"""What the horn, the lamp and the trip request should be doing."""

from contextlib import ExitStack

from labapp.core import UserError
from labapp.recorder.acquisition.sources import devices_held, open_outputs
from labapp.recorder.client import LinesNotReleasedError
from labapp.testlog import Entry, Phase, State, TestState
from labapp.testlog.entries import Acknowledged, Ended, Paused, Shelved, Verdict


def needs_somebody(test: TestState) -> bool:
    """Whether an alarm other than a watch is waiting to be acknowledged."""
    return any(alarm.name != State.WATCH for alarm in test.alarms.unacknowledged)


def active_lines(test: TestState) -> dict[str, bool]:
    """Return which outputs the alarm list asks for."""
    latched = [*test.alarms.active, *test.alarms.unacknowledged]
    trip = any(alarm.name == State.WARNING for alarm in latched)
    return {"horn": needs_somebody(test), "lamp": bool(latched), "trip": trip}


def stay_when_stopped(test: TestState) -> bool:
    """Whether the lines stay as they are, and the watchdog runs on, with no recorder.

    A test that has ended takes no acknowledgement, so nothing else could release them.
    """
    return test.phase is not Phase.ENDED and bool(test.alarms.unacknowledged)


def release_lines_after(entry: Entry, test: TestState) -> None:
    """With no recorder, release the lines if an entry has ended the need for them."""
    stayed = stay_when_stopped(test) or test.phase is Phase.RECORDING  # as a crash leaves them
    test.feed([entry])
    seen_to = isinstance(entry, Acknowledged | Shelved | Verdict | Paused | Ended)
    if not (test.rig and stayed and seen_to) or stay_when_stopped(test):
        return
    try:
        with ExitStack() as stack:
            stack.enter_context(devices_held(test.rig))
            open_outputs(test.rig, stack)
    except UserError as error:
        raise LinesNotReleasedError(
            f"That is in the log, but the horn, the lamp and the trip are not released. {error}"
        ) from error
