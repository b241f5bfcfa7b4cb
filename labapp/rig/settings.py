"""What a rig file can say. docs/rig.md explains each key."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

MAX_INSULATORS = 32

Positive = Annotated[float, Field(gt=0)]


class Section(BaseModel):
    """A table of a settings file. A misspelt key is an error, never silently ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Insulator(Section):
    """One position in the chamber."""

    name: str = Field(min_length=1, max_length=80)
    shunt_ohm: Positive


class Divider(Section):
    """The channel that measures the applied voltage."""

    ratio: Positive


class SimulatorSettings(Section):
    """The simulated chamber's test programme."""

    salinity_kg_m3: tuple[Positive, ...] = Field(
        default=(2.5, 5, 10, 14, 20, 28, 40, 56, 80, 112), min_length=1
    )
    step_s: Positive = 1200
    voltage_on_s: float = Field(default=0, ge=0)
    sudden_share: float = Field(default=0, ge=0, le=1)


class ForecastSettings(Section):
    """The live wavelet-GMDH and wavelet-ANFIS forecasters."""

    enabled: bool = True
    wavelet: Literal["haar", "db2", "db3", "db4", "sym4"] = "db4"
    wavelet_depth: int = Field(default=2, ge=1, le=4)
    gmdh_layers: int = Field(default=2, ge=1, le=8)
    gmdh_neurons: int = Field(default=4, ge=2, le=100)
    anfis_radius: float = Field(default=0.3, ge=0.05, le=2)
    anfis_rules: int = Field(default=4, ge=1, le=32)
    anfis_epochs: int = Field(default=2, ge=1, le=100)
    history_s: int = Field(default=14_400, ge=1800, le=86_400)
    refit_s: int = Field(default=1800, ge=120, le=86_400)


class AlarmSettings(Section):
    """Thresholds of the warning. Only the optional limits depend on the absolute current."""

    arcing_percent: Positive = 1.2
    arcing_window_s: int = Field(default=90, ge=10, le=600)
    violent_percent: Positive = 5.0
    violent_window_s: int = Field(default=20, ge=10, le=600)
    flicker_steps: float = Field(default=2.2, ge=0)
    growth_percent: Positive = 30.0
    baseline_s: int = Field(default=1500, ge=300, le=86_400)
    surprise_percent: Positive = 20.0
    harmonic_percent: Positive = 15.0
    crest_factor: float = Field(default=2.5, gt=1.5)
    hold_s: int = Field(default=180, ge=10, le=600)
    watch_limit_ma: Positive | None = None
    warning_limit_ma: Positive | None = None
    forecast_limit_ma: Positive | None = None


class Rig(Section):
    """A chamber, its wiring and its settings."""

    format_version: Literal[1]
    name: str = Field(min_length=1, max_length=200)
    source: Literal["simulated"]
    mains_hz: Literal[50, 60]
    voltage_kv: Positive
    sample_rate_hz: float = Field(default=7680, ge=1000, le=250_000)
    pulse_bins_ma: tuple[Positive, ...] = Field(
        default=(0.25, 0.5, 1, 2, 5), min_length=1, max_length=16
    )
    insulators: tuple[Insulator, ...] = Field(min_length=1, max_length=MAX_INSULATORS)
    divider: Divider | None = None
    simulator: SimulatorSettings = SimulatorSettings()
    forecast: ForecastSettings = ForecastSettings()
    alarms: AlarmSettings = AlarmSettings()

    @field_validator("pulse_bins_ma")
    @classmethod
    def _bins_rise(cls, edges: tuple[float, ...]) -> tuple[float, ...]:
        if any(low >= high for low, high in pairwise(edges)):
            raise ValueError("list the bin edges from low to high, each once")
        return edges

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for name in self.names:
            if self.names.count(name) > 1:
                raise ValueError(f"two insulators are named {name!r}; give each its own name")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """The insulators' names, by position."""
        return tuple(insulator.name for insulator in self.insulators)
