"""Measuring a rig's zero and gain. calibration/README.md has the procedure."""

import math
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime

import numpy as np

from labapp.core import UserError
from labapp.measure import Measurer, fit_harmonics, mains_frequency_hz
from labapp.recorder.acquisition.checks import read_seconds
from labapp.recorder.acquisition.sources import meter_spec, sampling
from labapp.rig import Calibration, Rig
from labapp.rig.calibration import Gain, Zero

_SECONDS = 3
_LIVE_SHARE = 0.001  # of an input's range; more than this at the mains frequency is not pickup
_PLAUSIBLE_GAIN = (0.8, 1.25)
# Student's t for 95 %, by degrees of freedom from 1; the last serves for all beyond.
_STUDENT_T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)


def zeroed(rig: Rig, calibration: Calibration, now: datetime) -> Calibration:
    """Measure every input's offset and noise. Under voltage that would erase real current."""
    with sampling(rig) as (source, stream):
        _, volts = read_seconds(source, Measurer(rig, stream), _SECONDS)
    for name, own, range_v in zip(rig.input_names, volts, stream.range_v, strict=True):
        frequency_hz = mains_frequency_hz(own, stream.rate_hz) or rig.mains_hz
        dc, phasors, _ = fit_harmonics(own[None], frequency_hz / stream.rate_hz)
        level_v = abs(dc[0]) / 2 if rig.signal == "rms-level" else abs(phasors[0, 0])
        if level_v > _LIVE_SHARE * range_v:
            raise UserError(f"{name} is live. Switch the high voltage off, then zero again.")
    channels = [
        channel.model_copy(update={"zero": Zero(made=now, offset_v=own.mean(), noise_v=own.std())})
        for channel, own in zip(calibration.channels, volts, strict=True)
    ]
    return calibration.model_copy(update={"channels": tuple(channels)})


def measure_point(rig: Rig, calibration: Calibration, index: int) -> float:
    """Return what an input reads now with no gain applied: mA, or kV for the divider."""
    with sampling(rig) as (source, stream):
        records, volts = read_seconds(source, Measurer(rig, stream, calibration), _SECONDS)
    name, channel = rig.input_names[index], calibration.channels[index]
    readings = records["rms_ma"][:, index] if index < len(rig.names) else records["voltage_kv"]
    if np.abs(volts[index]).max() >= 0.999 * stream.range_v[index]:
        raise UserError(f"{name} clips. Use a lower point.")
    if not np.ptp(readings) < 0.02 * readings.mean():
        raise UserError(f"{name} is not steady, or reads nothing. Check the source and try again.")
    return float(readings.mean()) * channel.nominal_scale / channel.scale


def read_reference(rig: Rig) -> float:
    """Return one reading of the rig's reference meter."""
    from labapp_drivers.visa import Link

    if rig.reference is None:
        raise UserError("The rig file has no [reference] meter. Add one, or type its readings.")
    with closing(Link()) as link:
        try:
            return link.ask(meter_spec(rig.reference))
        except Exception as error:  # backends raise all kinds
            raise UserError(f"The reference at {rig.reference.address} failed: {error}") from error


def fit_gain(
    points: Sequence[tuple[float, float]], reference_percent: float, against: str, now: datetime
) -> Gain:
    """Fit one factor to (measured, reference) points, each counting alike in relative terms.

    The uncertainty joins the scatter of the points with the reference's own, both at about 95 %.
    """
    if len(points) < 2:
        raise UserError("A gain needs at least two points, and three or more are better.")
    measured, reference = np.array(points).T
    ratios = reference / measured
    factor = float(ratios.mean())
    if not (_PLAUSIBLE_GAIN[0] < ratios.min() and ratios.max() < _PLAUSIBLE_GAIN[1]):
        worst = ratios[np.abs(ratios - 1).argmax()]
        raise UserError(
            f"The reference reads {worst:.3g} times what the input does, too far off for a gain. "
            "Check the unit, the position, and the shunt or the ratio in the rig file."
        )
    t = _STUDENT_T[min(len(points) - 2, len(_STUDENT_T) - 1)]
    scatter_percent = 100 * t * ratios.std(ddof=1) / math.sqrt(len(points)) / factor
    return Gain(
        made=now,
        factor=factor,
        uncertainty_percent=math.hypot(scatter_percent, reference_percent),
        against=against,
        measured=tuple(measured),
        reference=tuple(reference),
        residuals_percent=tuple(100 * (factor / ratios - 1)),
    )


def with_gain(calibration: Calibration, index: int, gain: Gain) -> Calibration:
    """Return the calibration with a new gain for one input."""
    channels = list(calibration.channels)
    channels[index] = channels[index].model_copy(update={"gain": gain})
    return calibration.model_copy(update={"channels": tuple(channels)})


def describe_gain(gain: Gain) -> str:
    """Return a gain with its uncertainty and residuals."""
    residuals = ", ".join(f"{each:+.2f}" for each in gain.residuals_percent)
    return f"Gain {gain.factor:.4f} ± {gain.uncertainty_percent:.2f} %; residuals {residuals} %."
