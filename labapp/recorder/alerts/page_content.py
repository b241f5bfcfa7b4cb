"""What the status page says. Every text is escaped where it goes into page.html."""

import base64
import hashlib
import math
import time
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

from labapp.core import hms, local_now, milliamperes
from labapp.recorder.alerts import wording
from labapp.recorder.alerts.recent import RecentCurrents
from labapp.testlog import Alarm, AlarmName, Entry, Phase, State, TestState
from labapp.testlog.headlines import HAPPENED, headline

_TEMPLATE = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
_MOST_ALARMS, _MOST_ENTRIES = 20, 10
_STYLES: Mapping[str, str] = {
    State.NORMAL: "plain",
    State.DISCONNECTED: "faint",
    State.WATCH: "watch",
    State.WARNING: "warning",
    State.FLASHED_OVER: "flashover",
    AlarmName.POSSIBLE_FLASHOVER: "possible",
}
_NOT_RECORDING = {
    Phase.ENDED: "The test has ended.",
    Phase.PAUSED: "PAUSED: nothing is recorded or watched.",
    Phase.RECORDING: "THE RECORDER HAS STOPPED: nothing is recorded or watched.",
}


class Card(NamedTuple):
    """A tile, an alarm or an entry."""

    style: str
    heading: str
    value: str
    text: str


class Snapshot(NamedTuple):
    """The test at one instant, as plain texts."""

    title: str
    simulated: bool
    taken_at: float  # by the PC's clock
    taken_text: str
    ended: bool
    notice: str
    facts: Mapping[str, str]
    tiles: list[Card]
    alarms: list[Card]
    entries: list[Card]


def snapshot(
    name: str, test: TestState, currents: RecentCurrents, kv: float | None, recording: bool
) -> Snapshot:
    """Return what the page is to say now."""
    no_data, waiting = test.alarms.find(AlarmName.NO_DATA), test.alarms.unacknowledged
    measuring, notice = recording and not no_data, ""
    if not recording:
        notice = _NOT_RECORDING[test.phase]
    elif no_data:
        notice = "NO DATA: the insulators are not being measured."
    elif waiting:
        notice = f"Alarms that nobody has acknowledged: {len(waiting)}"
    listed = sorted(
        {alarm.number: alarm for alarm in (*test.alarms.active, *waiting)}.values(),
        key=lambda alarm: (not alarm.acknowledged, alarm.urgency, alarm.number),
        reverse=True,
    )
    entries = [event for event in test.events[-1000:] if isinstance(event, Entry)]
    return Snapshot(
        f"{test.rig.name if test.rig else ''}: {test.header.sheet.name or name}",
        test.header.origin == "simulated",
        time.time(),
        wording.clock_text(test, local_now()),
        test.ended,
        notice,
        {
            "Voltage": wording.voltage(test, kv) if measuring else "not measured",
            "Energised": hms(test.energised_s),
            "Test time": hms(test.end_s),
        },
        [_tile(test, position, currents, measuring) for position in test.positions],
        [_alarm(test, alarm, measuring) for alarm in listed[:_MOST_ALARMS]],
        [_entry(test, entry) for entry in reversed(entries[-_MOST_ENTRIES:])],
    )


def _tile(test: TestState, position: int, currents: RecentCurrents, measuring: bool) -> Card:
    said, who = headline(test, position), wording.subject(test, position, test.end_s)
    if test.ended:
        outcome = test.outcome(test.mounts(position)[-1])
        style = "flashover" if outcome.flashovers else "faint"
        return Card(style, who, "Ended", ". ".join(outcome.sentences()) + ".")
    current_ma = currents.newest_ma[position - 1]
    if not (measuring or said.name in HAPPENED):
        return Card("faint", who, "Not measured", "")
    value = said.name.capitalize()
    if measuring and said.flowing and not math.isnan(current_ma):
        at_least = "≥ " if currents.clipped[position - 1] else ""
        value += f" · {at_least}{milliamperes(current_ma)} mA"
    elif said.name == State.NORMAL:
        return Card("faint", who, "Not measured", "")
    return Card(_STYLES.get(said.name, "fault"), who, value, said.reason)


def _alarm(test: TestState, alarm: Alarm, measuring: bool) -> Card:
    parts = [test.wall_clock.text(test.wall_clock.at(alarm.raised_s)), test.name(alarm.position)]
    if not alarm.active:
        parts.append("cleared")
    elif measuring:
        parts.append("active")
    if not test.ended:
        parts.append("acknowledged" if alarm.acknowledged else "NOT ACKNOWLEDGED")
    style = _STYLES.get(alarm.name, "fault")
    return Card(style, " · ".join(parts), alarm.name.capitalize(), alarm.event.text)


def _entry(test: TestState, entry: Entry) -> Card:
    parts = (test.wall_clock.text(test.wall_clock.of(entry)), test.subject(entry), entry.by)
    return Card("plain", " · ".join(filter(None, parts)), "", entry.text)


def _cards(cards: Iterable[Card]) -> str:
    each = (
        f'<li class="{card.style}"><small>{escape(card.heading)}</small>'
        f"<b>{escape(card.value)}</b><span>{escape(card.text)}</span></li>"
        for card in cards
    )
    return "".join(each) or '<li class="faint">None.</li>'


def render(seen: Snapshot, pictures: Mapping[str, bytes]) -> str:
    """Return the whole page. It loads nothing, and only its own script may run."""
    script = _TEMPLATE.template.partition("<script>")[2].partition("</script>")[0]
    plots = (
        f'<h2>{title}</h2><img alt="Each position\'s RMS current" '
        f'src="data:image/png;base64,{base64.b64encode(png).decode()}">'
        for title, png in sorted(pictures.items(), reverse=True)
    )
    facts = (Card("plain", name, value, "") for name, value in seen.facts.items())
    return _TEMPLATE.substitute(
        script_sha256=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        title=escape(f"SIMULATED · {seen.title}" if seen.simulated else seen.title),
        taken_ms=round(1000 * seen.taken_at),
        taken=escape(seen.taken_text),
        ended="yes" if seen.ended else "",
        notice=escape(seen.notice),
        facts=_cards(facts),
        tiles=_cards(seen.tiles),
        alarms=_cards(seen.alarms),
        entries=_cards(seen.entries),
        plots="".join(plots),
    )
