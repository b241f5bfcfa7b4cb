"""What can be done from the window, given the test that it shows."""

from labapp.testlog import Entry, Phase, commands, entries
from labapp.testlog.decisions import allows
from labapp.workflows.viewing.recorder_watch import RecorderWatch
from labapp.workflows.viewing.timeline import Timeline


def takes(timeline: Timeline, watch: RecorderWatch, what: type[commands.Command | Entry]) -> bool:
    """Whether a kind of command or entry can be given from this view of a test.

    The replay of a test that has not ended is of its past, and so takes none.
    """
    return (timeline.live or watch.phase is Phase.ENDED) and allows(watch.phase, what)


def usable_actions(shown: tuple[Timeline, RecorderWatch] | None, starting: bool) -> set[str]:
    """Return the names of the menu's actions that depend on the test, and can be used now."""
    usable: set[str] = set()
    busy = starting or bool(shown and shown[1].recording)
    if not busy:
        usable |= {"demo", "start", "setup", "calibrate"}
    if not shown:
        return usable
    timeline, watch = shown
    usable |= {"home", "export", "report", "verify", "picture", "study", "limits"}
    given_by: dict[str, type[commands.Command | Entry]] = {
        "pause": commands.Pause,
        "end": commands.End,
        "switch_off": entries.SwitchOff,
        "note": entries.Note,
        "salinity": entries.SalinityStep,
    }
    usable |= {name for name, what in given_by.items() if takes(timeline, watch, what)}
    if (
        timeline.live
        and watch.phase in (Phase.PAUSED, Phase.CUT_SHORT)
        and not (busy or watch.has_recorder)
    ):
        usable.add("resume")
    if timeline.live and watch.phase in (Phase.PAUSED, Phase.ENDED):
        usable.add("replay")
    return usable
