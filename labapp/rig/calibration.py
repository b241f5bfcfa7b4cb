"""Calibration files. Each is dated and never changed; the newest for a rig is in force."""

from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Literal, Self

from pydantic import AwareDatetime

from labapp.core.files import write_whole
from labapp.rig.files import load_settings
from labapp.rig.section import Positive, Section
from labapp.rig.settings import Rig

SUFFIX = ".cal.toml"
HEADINGS = ("Input", "Zero", "Gain", "Clips at (peak)", "State")


class Zero(Section):
    """An input with the voltage off."""

    made: AwareDatetime
    offset_v: float
    noise_v: float


class Gain(Section):
    """An input against a reference. Readings are in mA, or kV for the divider."""

    made: AwareDatetime
    factor: Positive
    uncertainty_percent: float  # expanded, about 95 %
    against: str
    measured: tuple[float, ...]
    reference: tuple[float, ...]
    residuals_percent: tuple[float, ...]


class Channel(Section):
    """One input's calibration, which holds only while it is wired as it was."""

    input: str
    nominal_scale: float
    zero: Zero | None = None
    gain: Gain | None = None

    @property
    def scale(self) -> float:
        """What a volt at the input stands for: mA, or kV for the divider."""
        return self.nominal_scale * (self.gain.factor if self.gain else 1.0)

    def doubt(self, now: datetime, valid_days: int) -> str:
        """Return why its readings are in doubt, or nothing."""
        if self.gain is None:
            return "uncalibrated"
        age_days = (now - self.gain.made) / timedelta(days=1)
        return "calibration overdue" if age_days > valid_days else ""


class Calibration(Section):
    """Every input of a rig, in the rig's order."""

    format_version: Literal[1]
    rig: str
    made: AwareDatetime | None = None
    channels: tuple[Channel, ...]

    @classmethod
    def nominal(cls, rig: Rig) -> Self:
        """Return what the rig file alone says."""
        channels = tuple(
            Channel(input=each.input or f"simulated/{n}", nominal_scale=each.nominal_scale)
            for n, each in enumerate(rig.inputs)
        )
        return cls(format_version=1, rig=rig.name, channels=channels)

    @classmethod
    def newest(cls, rig: Rig, folder: Path, in_use: Self | None = None) -> Self:
        """Return, for each input, its newest calibration with the present shunt or divider."""
        found = [load_settings(path, cls) for path in sorted(folder.glob(f"*{SUFFIX}"))]
        own = [each for each in [in_use, *found] if each and each.made and each.rig == rig.name]
        own.sort(key=lambda each: each.made or 0)
        known = {(c.input.lower(), c.nominal_scale): c for each in own for c in each.channels}
        nominal = cls.nominal(rig)
        channels = tuple(known.get((c.input.lower(), c.nominal_scale), c) for c in nominal.channels)
        return nominal.model_copy(
            update={"channels": channels, "made": own[-1].made if own else None}
        )

    def table(self, rig: Rig, now: datetime) -> list[list[str]]:
        """Return a row under `HEADINGS` for each input."""
        rows = []
        for name, each, channel in zip(rig.input_names, rig.inputs, self.channels, strict=True):
            zero, gain = channel.zero, channel.gain
            unit = "kV" if each is rig.divider else "mA"
            rows.append(
                [
                    name,
                    f"{1000 * zero.offset_v:+.2f} mV, noise {1000 * zero.noise_v:.2f} mV"
                    if zero
                    else "none",
                    f"{gain.factor:.4f} ± {gain.uncertainty_percent:.2f} %" if gain else "none",
                    f"{each.range_v * channel.scale:.3g} {unit}",
                    channel.doubt(now, rig.calibration_days)
                    or f"of {gain.made if gain else now:%Y-%m-%d}",
                ]
            )
        return rows

    def save(self, folder: Path, now: datetime) -> Path:
        """Write a new dated file."""
        import tomlkit

        folder.mkdir(parents=True, exist_ok=True)
        paths = (folder / f"{now:%Y-%m-%d_%H%M%S}_{n}{SUFFIX}" for n in count(1))
        path = next(path for path in paths if not path.exists())
        write_whole(path, tomlkit.dumps(self.model_dump(exclude_none=True) | {"made": now}))
        return path
