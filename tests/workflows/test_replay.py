"""The state of a test at a replay's cursor."""

from labapp.testlog import entries
from labapp.testlog.events import Gap
from labapp.workflows.viewing.replay import Replay
from support import after


def replay_of(*events):
    replay = Replay(after(events, 1), computed=False)
    replay.take([])
    return replay


def test_the_energised_time_stands_inside_a_pause():
    replay = replay_of(Gap(from_s=100, time_s=5000))
    times_s = (50, 100, 3000, 5010)
    assert [replay.at(t).energised_clock.reading_s(t) for t in times_s] == [50, 100, 100, 110]


def test_a_specimen_that_was_described_at_the_end_has_its_serial_from_the_start():
    described = entries.Described(
        time_s=900, position=1, specimen={"serial": "A"}, specimen_id="first"
    )
    assert replay_of(described).at(10).mounts(1)[0].specimen.serial == "A"
