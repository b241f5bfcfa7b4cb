"""What a rig file can say. docs/rig.md explains each key."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from labapp.core import CONDITIONS, Wiring
from labapp.rig.hardware import Daq, Divider, Input, Instrument, Insulator, Meter, Outputs
from labapp.rig.section import AnyCase, Positive, Section

MAX_INSULATORS = 32


def _rising(edges: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("list the bin edges from low to high, each once")
    return edges


RisingEdges = Annotated[tuple[Positive, ...], AfterValidator(_rising)]


class SimulatorSettings(Section):
    """The simulated chamber's test programme."""

    salinity_kg_m3: tuple[Positive, ...] = Field(
        default=(2.5, 5, 10, 14, 20, 28, 40, 56, 80, 112), min_length=1
    )
    step_s: Positive = 1200
    voltage_on_s: float = Field(default=0, ge=0)
    trip_s: int = Field(default=0, ge=0)
    sudden_share: float = Field(default=0, ge=0, le=1)
    mishaps: bool = True


class ForecastSettings(Section):
    """The live wavelet-GMDH and wavelet-ANFIS forecasters."""

    enabled: bool = True
    wavelet: Annotated[Literal["haar", "db2", "db3", "db4", "sym4"], AnyCase] = "db4"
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
    onset_percent: Positive = 2.0
    high_percent: Positive = 20.0
    flicker_steps: float = Field(default=2.2, ge=0)
    growth_percent: Positive = 30.0
    baseline_s: int = Field(default=1500, ge=300, le=86_400)
    surprise_percent: Positive = 20.0
    harmonic_percent: Positive = 15.0
    crest_factor: float = Field(default=2.5, gt=1.5)
    hold_s: int = Field(default=180, ge=10, le=600)
    voltage_tolerance_percent: float = Field(default=5.0, gt=0, le=100)
    watch_limit_ma: Positive | None = None
    warning_limit_ma: Positive | None = None
    forecast_limit_ma: Positive | None = None


class Storage(Section):
    """Waveform captures, and the second copy."""

    captures_mb: float = Field(default=200, ge=0)
    capture_every_s: int = Field(default=3600, ge=10)
    copy_to: str | None = None


class AlertSettings(Section):
    """Sound, messages and the status page. Addresses hold secrets, so they are not in the rig."""

    sound: bool = True
    repeat_min: Positive = 10
    still_recording_h: Positive = 12
    status_folder: str | None = None


class SurgeSettings(Section):
    """Hourly surge levels, and the model that says which level the weather explains."""

    edges_ma: RisingEdges = Field(default=(0.25, 0.5, 1, 2, 5), min_length=5, max_length=5)
    least_count: int = Field(default=1, ge=1)
    model: str | None = None
    weather: str | None = None


class Rig(Section):
    """A chamber, its wiring and its settings."""

    format_version: Literal[1]
    name: str = Field(min_length=1, max_length=200)
    source: Annotated[Literal["simulated", "ni-daq"], AnyCase]
    signal: Annotated[Literal["waveform", "rms-level"], AnyCase] = "waveform"
    mains_hz: Literal[50, 60]
    voltage_kv: Positive
    short_circuit_a: Positive | None = None  # of the source, RMS at the test voltage
    sample_rate_hz: float = Field(default=7680, ge=1000, le=250_000)
    pulse_bins_ma: RisingEdges = Field(default=(0.25, 0.5, 1, 2, 5), min_length=1, max_length=16)
    insulators: tuple[Insulator, ...] = Field(min_length=1, max_length=MAX_INSULATORS)
    divider: Divider | None = None
    calibration_days: int = Field(default=365, ge=1)
    daq: Daq | None = None
    instruments: tuple[Instrument, ...] = ()
    reference: Meter | None = None
    outputs: Outputs = Outputs()
    storage: Storage = Storage()
    attention: AlertSettings = AlertSettings()
    surges: SurgeSettings = SurgeSettings()
    simulator: SimulatorSettings = SimulatorSettings()
    forecast: ForecastSettings = ForecastSettings()
    alarms: AlarmSettings = AlarmSettings()

    @model_validator(mode="after")
    def _nothing_twice(self) -> Self:
        for what, values in {
            "insulators are named": self.names,
            "channels use the input": [each.input.lower() for each in self.inputs if each.input],
            "instruments measure": [instrument.quantity for instrument in self.instruments],
            "outputs use the line": [each.line.lower() for each in self.outputs.lines.values()],
        }.items():
            for value in values:
                if values.count(value) > 1:
                    raise ValueError(f"two {what} {value!r}; change one of them")
        return self

    @model_validator(mode="after")
    def _fits_the_source(self) -> Self:
        if self.source == "simulated":
            if self.outputs.lines or self.instruments or self.signal != "waveform":
                raise ValueError('outputs, instruments and "rms-level" need source = "ni-daq"')
        elif self.daq is None:
            raise ValueError('source = "ni-daq" needs a [daq] table that gives the terminal mode')
        elif not all(each.input for each in self.inputs):
            raise ValueError('give each insulator and the divider an input, such as "Dev1/ai0"')
        elif (order := self.daq.scan_order) and sorted(order) != sorted(
            i.input for i in self.inputs
        ):
            raise ValueError("daq.scan_order must list every input once, spelt the same way")
        return self

    def with_absolute_folders(self) -> Self:
        """Return it with folders that stay the same if a test is resumed from elsewhere."""

        def fixed(section: Section, key: str) -> Section:
            folder = getattr(section, key)
            return section.model_copy(update={key: folder and str(Path(folder).absolute())})

        storage, attention = fixed(self.storage, "copy_to"), fixed(self.attention, "status_folder")
        return self.model_copy(update={"storage": storage, "attention": attention})

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The insulators, then the divider if there is one."""
        return (*self.insulators, *([self.divider] if self.divider else []))

    @property
    def input_names(self) -> tuple[str, ...]:
        """A name for each of `inputs`."""
        return (*self.names, "Voltage")[: len(self.inputs)]

    @property
    def wiring(self) -> Wiring:
        """What the monitor needs to know of it."""
        return Wiring(self.voltage_kv, tuple(i.range_v * i.nominal_scale for i in self.insulators))

    @property
    def conditions(self) -> tuple[str, ...]:
        """The chamber conditions that this rig measures."""
        if self.source == "simulated":
            return CONDITIONS
        return tuple(instrument.column for instrument in self.instruments)

    @property
    def names(self) -> tuple[str, ...]:
        """The insulators' names, by position."""
        return tuple(insulator.name for insulator in self.insulators)
