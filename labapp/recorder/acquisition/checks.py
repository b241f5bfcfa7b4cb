"""Is the rig ready? `labapp check` asks, and so does every start."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from labapp.core import Flag, Floats, Records, UserError, local_now
from labapp.measure import Measurer
from labapp.recorder.acquisition.sources import Instruments, sampling
from labapp.recorder.alerts import sound
from labapp.recorder.storage.disk import WARN_HOURS, bytes_per_hour, free_bytes
from labapp.rig import Calibration, Rig
from labapp.testlog import Cause, Why, cause
from labapp.testlog.sentences import explain
from labapp_drivers import Source, Stream

_LEAST_SAMPLES_PER_CYCLE = 32
_WORST_OFFSET, _WORST_NOISE = 0.02, 0.005  # of the range


class Finding(NamedTuple):
    """The result of one check."""

    subject: str
    verdict: Literal["ok", "note", "fail"]
    causes: tuple[Cause, ...]

    @property
    def text(self) -> str:
        """What was found, in words."""
        return explain(self.causes)


def _found(subject: str, verdict: Literal["ok", "note", "fail"], *causes: Cause) -> Finding:
    return Finding(subject, verdict, causes)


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
            findings = [_found("Device", "fail", cause(Why.ERROR, error=str(error)))]
        for instrument in rig.instruments:
            meter = instruments.meters[instrument.quantity]
            meter.tried.wait(instrument.timeout_s * (len(rig.instruments) + 1))
            if error_text := meter.trouble(patient=False):
                why = cause(Why.METER_SILENT, address=instrument.address, error=error_text)
                findings.append(_found(instrument.quantity, "fail", why))
            else:
                why = cause(Why.METER, value=meter.value, unit=instrument.unit)
                findings.append(_found(instrument.quantity, "ok", why))
    return [*findings, *_calibration(rig, calibration), *_disks(rig, out, duration_s), *_sound(rig)]


def _device(rig: Rig, stream: Stream, record: Records) -> Iterator[Finding]:
    identity = ", ".join(
        stream.identity[key] for key in ("device", "driver") if key in stream.identity
    )
    if stream.simulated and rig.source != "simulated":
        yield _found("Device", "fail", cause(Why.DEVICE_SIMULATED, identity=identity))
    else:
        yield _found("Device", "ok", cause(Why.DEVICE, identity=identity))
    if rig.signal == "waveform" and abs((found_hz := record["frequency_hz"][0]) - rig.mains_hz) > 2:
        why = cause(Why.OTHER_MAINS, found_hz=found_hz, mains_hz=rig.mains_hz)
        yield _found("Mains", "note", why)
    per_cycle = stream.rate_hz / rig.mains_hz
    rate = cause(Why.RATE, rate_hz=stream.rate_hz, per_cycle=per_cycle)
    if per_cycle < _LEAST_SAMPLES_PER_CYCLE and rig.signal == "waveform":
        yield _found("Rate", "note", rate, cause(Why.RATE_LOW))
    else:
        yield _found("Rate", "ok", rate)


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
        read = cause(
            Why.INPUT,
            value=value,
            unit=unit,
            offset_mv=1000 * offset_v,
            noise_mv=1000 * noise_v[index],
            clips_at=range_v * scale,
        )
        if np.abs(own).max() >= 0.999 * range_v:
            yield _found(name, "fail", read, cause(Why.INPUT_CLIPS))
        elif unit == "mA" and record["flags"][0, index] & Flag.STUCK.value:
            yield _found(name, "fail", cause(Why.INPUT_STUCK))
        elif abs(offset_v) > _WORST_OFFSET * range_v:
            yield _found(name, "note", read, cause(Why.INPUT_OFFSET))
        elif noise_v[index] > _WORST_NOISE * range_v:
            yield _found(name, "note", read, cause(Why.INPUT_NOISY))
        elif unit == "kV" and abs(value / rig.voltage_kv - 1) > 0.05:
            yield _found(name, "note", read, cause(Why.OTHER_VOLTAGE, test_kv=rig.voltage_kv))
        else:
            yield _found(name, "ok", read)


def _calibration(rig: Rig, calibration: Calibration) -> Iterator[Finding]:
    if rig.source == "simulated":
        return
    now = local_now()
    doubts = [channel.doubt(now, rig.calibration_days) for channel in calibration.channels]
    for doubt in sorted(set(doubts) - {""}):
        names = [name for name, own in zip(rig.input_names, doubts, strict=True) if own == doubt]
        why = cause(Why.CALIBRATION_IN_DOUBT, names=", ".join(names), doubt=doubt)
        yield _found("Calibration", "note", why)
    if not any(doubts):
        oldest = min(channel.gain.made for channel in calibration.channels if channel.gain)
        yield _found("Calibration", "ok", cause(Why.CALIBRATION, date=f"{oldest:%Y-%m-%d}"))


def _disks(rig: Rig, out: Path, duration_s: float | None) -> Iterator[Finding]:
    free, hours = free_bytes(out), duration_s / 3600 if duration_s else WARN_HOURS
    # Captures are kept beside the journal, and in the file twice during a rewrite.
    needed = hours * bytes_per_hour(rig) + 3e6 * min(rig.storage.captures_mb, 5 + 2 * hours)
    room = cause(Why.DISK, free_gb=free / 1e9, hours=hours, needed_gb=needed / 1e9)
    yield _found("Disk", "ok" if free > needed else "fail", room)
    folders = {"Second copy": rig.storage.copy_to, "Status page": rig.attention.status_folder}
    for subject, folder in folders.items():
        if folder and not Path(folder).is_dir():
            yield _found(subject, "fail", cause(Why.NO_COPY_FOLDER, folder=folder))


def _sound(rig: Rig) -> Iterator[Finding]:
    if rig.attention.sound and not sound.can_play():
        yield _found("Sound", "note", cause(Why.NO_SOUND))
