"""One step of a procedure, as it is advised and as it is logged."""

from enum import StrEnum

from pydantic import Field

from labapp.rig.procedures import Salinity
from labapp.testlog.causes import Cause, Text, Values, Why, cause


class Stage(StrEnum):
    """What kind of step it is. It is stored, so a value never changes."""

    HOLD = "hold"
    OFF = "off"
    PRECONDITIONING = "preconditioning"
    WASH = "wash"
    RUN = "run"
    EXPOSURE = "exposure"
    COLLECTION = "fog collection"
    INSPECTION = "inspection"
    FINAL_INSPECTION = "final inspection"
    FINISH = "finish"


_ACTIONS = {
    Stage.HOLD: Why.DO_HOLD,
    Stage.OFF: Why.DO_OFF,
    Stage.PRECONDITIONING: Why.DO_PRECONDITIONING,
    Stage.WASH: Why.DO_WASH,
    Stage.RUN: Why.DO_RUN,
    Stage.EXPOSURE: Why.DO_EXPOSURE,
    Stage.COLLECTION: Why.DO_COLLECTION,
    Stage.INSPECTION: Why.DO_INSPECTION,
    Stage.FINAL_INSPECTION: Why.DO_FINAL_INSPECTION,
    Stage.FINISH: Why.DO_FINISH,
}


class Step(Values):
    """What the operator sets, and for how long. Under voltage, its length is energised time."""

    stage: Stage
    number: int = 0  # of a scheduled step, of a run at its salinity, or of the flashover sought
    of: int = 0
    voltage_kv: float | None = Field(default=None, gt=0, le=10_000)  # None is off
    salinity_kg_m3: Salinity | None = None
    length_s: float = Field(default=0, ge=0, le=1e9)
    instruction: Text = ""

    @property
    def action(self) -> Cause:
        """What to do, ready for words."""
        return cause(
            _ACTIONS[self.stage],
            number=self.number or None,
            of=self.of or None,
            kv=self.voltage_kv,
            kg_m3=self.salinity_kg_m3,
            length_s=self.length_s or None,
            instruction=self.instruction or None,
        )

    @property
    def ends_at_a_flashover(self) -> bool:
        """Whether the supply then stays off until the operator begins the next step."""
        return self.voltage_kv is not None and self.stage is not Stage.HOLD
