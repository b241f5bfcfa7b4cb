"""The codes that the log is written in. They are stored, so a value never changes."""

from enum import StrEnum


class Phase(StrEnum):
    """How far a test has come."""

    RECORDING = "recording"
    PAUSED = "paused"
    CUT_SHORT = "cut short"  # the log says that it is recording, but no recorder has it
    ENDED = "ended"


class State(StrEnum):
    """What an insulator is doing."""

    NORMAL = "normal"
    WATCH = "watch"
    WARNING = "warning"
    FLASHED_OVER = "flashed over"
    DISCONNECTED = "disconnected"


DEAD_STATES = (State.FLASHED_OVER, State.DISCONNECTED)
CONFIRM_S = 5  # a current has stopped, or is back, after so long
VOLTAGE_FAULT_S = 10  # a voltage is lost or wrong after so long: a dip or a reclosing is shorter


class AlarmName(StrEnum):
    """The alarms that have no state of the same name. A meter's is named after its quantity."""

    POSSIBLE_FLASHOVER = "possible flashover"
    OPEN_LEAD = "open lead"
    POSSIBLE_OPEN_LEAD = "possible open lead"
    STUCK = "stuck input"
    CLIPPING = "clipping"
    NO_VOLTAGE = "no voltage"
    DEVIATION = "voltage deviation"
    FORECASTER = "forecaster"
    NO_DATA = "no data"
    DISK_FULL = "disk full"
    DISK_SPACE = "disk space"
    CHECKPOINT = "checkpoint"
    SECOND_COPY = "second copy"
    OUTPUTS = "outputs"
    MONITOR = "monitor"
    MESSAGES = "messages"
    STEP_DUE = "step due"
    PING = "ping"
    STATUS_PAGE = "status page"
    DAMAGE = "damage"
    RECORDER_STOPPED = "recorder stopped"


# The faults that the monitor raises and clears from the records.
FAULTS_IN_RECORDS = (
    AlarmName.OPEN_LEAD,
    AlarmName.POSSIBLE_OPEN_LEAD,
    AlarmName.STUCK,
    AlarmName.CLIPPING,
    AlarmName.NO_VOLTAGE,
    AlarmName.DEVIATION,
)


class Kind(StrEnum):
    """An event's tag. docs/session-format.md lists each kind's values."""

    STATE = "state"
    POSSIBLE_FLASHOVER = "possible flashover"
    ARC_ENDED = "arc ended"
    VOLTAGE = "voltage"
    FAULT = "fault"
    CLEARED = "cleared"
    MARKER = "marker"
    GAP = "gap"
    CLOCK = "clock"
    CHECK = "check"
    REFUSED = "refused"
    RECOVERED = "recovered"
    LOST = "lost"
    STARTED = "started"
    PLAN = "plan"
    PAUSED = "paused"
    RESUMED = "resumed"
    ENDED = "ended"
    SETTINGS = "settings"
    ACKNOWLEDGED = "acknowledged"
    SHELVED = "shelved"
    UNSHELVED = "unshelved"
    NOTE = "note"
    SALINITY = "salinity"
    ESDD = "esdd"
    INSPECTION = "inspection"
    VERDICT = "verdict"
    RESULT = "result"
    SPECIMEN = "specimen"
    REPLACED = "replaced"
    REMOVED = "removed"
    RESTORED = "restored"
    SWITCH_OFF = "switch-off"
    STEP = "step"
    STEP_SKIPPED = "step skipped"
    HIGHEST_PULSE = "highest pulse"
    WITHDRAWN = "withdrawn"
