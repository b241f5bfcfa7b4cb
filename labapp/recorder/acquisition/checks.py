"""Is the rig ready? `labapp check` asks, and so does every start."""

import math
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from labapp.core import Flag, Floats, Records, UserError
from labapp.measure import Measurer
from labapp.recorder.acquisition.sources import Instruments, sampling
from labapp.recorder.storage.disk import WARN_HOURS, bytes_per_hour, free_bytes
from labapp.rig import Calibration, Rig
from labapp_drivers import Source, Stream

_LEAST_SAMPLES_PER_CYCLE = 32
_WORST_OFFSET, _WORST_NOISE = 0.02, 0.005  # of the range


class Finding(NamedTuple):
    """The result of one check."""

    subject: str
    verdict: Literal["ok", "note", "fail"]
    text: str


def read_seconds(source: Source, measurer: Measurer, count: int) -> tuple[Records, Floats]:
    """Return the next records of an open source, and their samples."""
    seconds: list[tuple[Records, Floats]] = []
    while len(seconds) < count:
        seconds += measurer.seconds(source.read())
    return Records.join([record for record, _ in seconds]), np.hstack([v for _, v in seconds])


def check_rig(
    rig: Rig, calibration: Calibration, out: Path, duration_s: float | None
) -> list[Finding]:
    """Sample for a second, and ask each instrument once. `out` is where the session would go."""
    with closing(Instruments(rig)) as instruments:
        try:
            with sampling(rig) as (source, stream):
                record, volts = read_seconds(source, Measurer(rig, stream, calibration), 1)
            findings = [
                *_device(rig, stream, record),
                *_inputs(rig, stream, calibration, record, volts),
            ]
        except UserError as error:
            findings = [Finding("Device", "fail", str(error))]
        for instrument in rig.instruments:
            meter = instruments.meters[instrument.quantity]
            meter.tried.wait(instrument.timeout_s * (len(rig.instruments) + 1))
            if trouble := meter.trouble(patient=False):
                findings.append(
                    Finding(instrument.quantity, "fail", f"{instrument.address}: {trouble}.")
                )
            else:
                findings.append(
                    Finding(instrument.quantity, "ok", f"{meter.value:g} {instrument.unit}.")
                )
    return [*findings, *_calibration(rig, calibration), *_disks(rig, out, duration_s)]


def _device(rig: Rig, stream: Stream, record: Records) -> Iterator[Finding]:
    identity = ", ".join(
        stream.identity[key] for key in ("device", "driver") if key in stream.identity
    )
    if stream.simulated and rig.source != "simulated":
        yield Finding("Device", "fail", f"{identity}: simulated in NI MAX, so it measures nothing.")
    else:
        yield Finding("Device", "ok", f"{identity}.")
    if rig.signal == "waveform" and abs((found_hz := record["frequency_hz"][0]) - rig.mains_hz) > 2:
        yield Finding("Mains", "note", f"{found_hz:.1f} Hz, but the rig file says {rig.mains_hz}.")
    per_cycle = stream.rate_hz / rig.mains_hz
    text = f"{stream.rate_hz:,.1f} samples a second, {per_cycle:.0f} a cycle."
    if per_cycle < _LEAST_SAMPLES_PER_CYCLE and rig.signal == "waveform":
        yield Finding("Rate", "note", f"{text} Short pulses will be missed.")
    else:
        yield Finding("Rate", "ok", text)


def _inputs(
    rig: Rig, stream: Stream, calibration: Calibration, record: Records, volts: Floats
) -> Iterator[Finding]:
    # A third difference leaves noise and takes out mains harmonics; its median ignores pulses.
    noise_v = np.median(np.abs(np.diff(volts, 3)), axis=1) / 0.6745 / math.sqrt(20)
    for index, name in enumerate(rig.input_names):
        unit, scale = "mA" if index < len(rig.names) else "kV", calibration.channels[index].scale
        value = record["rms_ma"][0, index] if unit == "mA" else record["voltage_kv"][0]
        range_v, own = stream.range_v[index], volts[index]
        offset_v = own.mean() if rig.signal == "waveform" else 0.0
        text = (
            f"{value:.3g} {unit}, offset {1000 * offset_v:.1f} mV, noise "
            f"{1000 * noise_v[index]:.2f} mV; "
            f"clips at {range_v * scale:.3g} {unit} peak."
        )
        if np.abs(own).max() >= 0.999 * range_v:
            yield Finding(name, "fail", f"{text} It clips now: check the shunt, and range_v.")
        elif unit == "mA" and record["flags"][0, index] & Flag.STUCK.value:
            yield Finding(name, "fail", "Every sample is the same. Check the input and its range.")
        elif abs(offset_v) > _WORST_OFFSET * range_v:
            yield Finding(name, "note", f"{text} The offset is large: check the terminal mode.")
        elif noise_v[index] > _WORST_NOISE * range_v:
            yield Finding(name, "note", f"{text} It is noisy: check the screen and the earth.")
        elif unit == "kV" and abs(value / rig.voltage_kv - 1) > 0.05:
            yield Finding(name, "note", f"{text} The test voltage is {rig.voltage_kv:g} kV.")
        else:
            yield Finding(name, "ok", text)


def _calibration(rig: Rig, calibration: Calibration) -> Iterator[Finding]:
    if rig.source == "simulated":
        return
    now = datetime.now().astimezone()
    doubts = [channel.doubt(now, rig.calibration_days) for channel in calibration.channels]
    for doubt in sorted(set(doubts) - {""}):
        names = [name for name, own in zip(rig.input_names, doubts, strict=True) if own == doubt]
        yield Finding("Calibration", "note", f"{', '.join(names)}: {doubt}.")
    if not any(doubts):
        oldest = min(channel.gain.made for channel in calibration.channels if channel.gain)
        yield Finding("Calibration", "ok", f"The oldest is of {oldest:%Y-%m-%d}.")


def _disks(rig: Rig, out: Path, duration_s: float | None) -> Iterator[Finding]:
    free, hours = free_bytes(out), duration_s / 3600 if duration_s else WARN_HOURS
    # Captures are kept beside the journal, and in the file twice during a rewrite.
    needed = hours * bytes_per_hour(rig) + 3e6 * min(rig.storage.captures_mb, 5 + 2 * hours)
    text = f"{free / 1e9:.1f} GB free; {hours:.4g} h need up to {needed / 1e9:.2f} GB."
    yield Finding("Disk", "ok" if free > needed else "fail", text)
    if (folder := rig.storage.copy_to) and not Path(folder).is_dir():
        yield Finding("Second copy", "fail", f"The folder {folder} is not there.")
