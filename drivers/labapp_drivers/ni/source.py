"""One continuous, hardware-timed task for all inputs."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import nidaqmx
import numpy as np
from nidaqmx.constants import AcquisitionType, DigitalWidthUnits, TerminalConfiguration
from nidaqmx.errors import DaqError
from nidaqmx.stream_readers import AnalogMultiChannelReader
from nidaqmx.system import Device

from labapp_drivers.ni.devices import DeviceInfo, device_names
from labapp_drivers.ni.errors import explained
from labapp_drivers.source import SourceError, Stream, Volts

_TERMINALS = {
    "rse": TerminalConfiguration.RSE,
    "nrse": TerminalConfiguration.NRSE,
    "differential": TerminalConfiguration.DIFF,
    "pseudo-differential": TerminalConfiguration.PSEUDO_DIFF,
}
_BUFFER_S = 60  # the driver's own choice can be as little as a second
_BLOCK_S = 0.1
_TIMEOUT_S = 2.0
_WORRYING_BACKLOG_S = 5.0

log = logging.getLogger(__name__)


class DaqSource:
    """A USB multifunction device, or the modules of one cDAQ chassis."""

    def __init__(
        self,
        inputs: Sequence[str],
        range_v: Sequence[float],
        terminal: str,
        rate_hz: float,
        scan_order: Sequence[str] = (),
    ) -> None:
        self._range_v = dict(zip(inputs, range_v, strict=True))
        self._scan = list(scan_order or inputs)
        self._rows = [self._scan.index(name) for name in inputs]
        self._terminal, self._asked_hz = _TERMINALS[terminal], rate_hz
        self._task: Any = None
        self._reader: Any = None
        self._rate_hz = rate_hz
        self._behind = False

    def open(self) -> Stream:
        """Build a new task and start it."""
        self.close()
        try:
            with explained():
                return self._start()
        except BaseException:
            self.close()
            raise

    def read(self) -> Volts:
        """Wait for the next tenth of a second."""
        samples = round(self._rate_hz * _BLOCK_S)
        volts = np.empty((len(self._scan), samples))
        with explained():
            if self._reader.read_many_sample(volts, samples, _TIMEOUT_S) != samples:
                raise SourceError("The device delivered fewer samples than it was asked for.")
            backlog_s = self._task.in_stream.avail_samp_per_chan / self._rate_hz
        if backlog_s > _WORRYING_BACKLOG_S and not self._behind:
            log.warning("Reading is %.0f s behind the device", backlog_s)
        self._behind = backlog_s > _WORRYING_BACKLOG_S
        return volts[self._rows]

    def close(self) -> None:
        """Clear the task. Garbage collection would not, and the device would stay reserved."""
        task, self._task, self._reader = self._task, None, None
        if task is not None:
            try:
                task.close()
            except nidaqmx.errors.Error as error:  # as when the device has gone
                log.warning("Closing the task failed: %s", error)

    def _start(self) -> Stream:
        found = device_names()
        names = list(dict.fromkeys(_device_of(name) for name in self._scan))
        for name in names:
            if name.lower() not in map(str.lower, found):
                raise SourceError(
                    f"There is no NI device named {name}. Found: {', '.join(found) or 'none'}. "
                    "Plug it in, or correct the inputs in the rig file."
                )
        task = self._task = nidaqmx.Task()
        channels = {
            name: task.ai_channels.add_ai_voltage_chan(
                name,
                terminal_config=self._terminal,
                min_val=-self._range_v[name],
                max_val=self._range_v[name],
            )
            for name in self._scan
        }
        task.timing.cfg_samp_clk_timing(
            self._asked_hz,
            sample_mode=AcquisitionType.CONTINUOUS,
            samps_per_chan=round(_BUFFER_S * self._asked_hz),
        )
        task.in_stream.auto_start = False  # or a read would restart a stopped task, hiding the gap
        self._rate_hz = float(task.timing.samp_clk_rate)
        # The limits only choose among the hardware's ranges; it clips at the one it chose.
        range_v = [min(channels[n].ai_rng_high, -channels[n].ai_rng_low) for n in self._range_v]
        delay_s = [self._scan_delay_s(n) - self._filter_delay_s(channels[n]) for n in self._range_v]
        devices = [DeviceInfo.of(name) for name in names]
        self._reader = AnalogMultiChannelReader(task.in_stream)
        task.start()

        version = nidaqmx.system.System.local().driver_version
        identity = {
            "device": "; ".join(f"{d.name}: {d.product}, serial {d.serial}" for d in devices),
            "driver": "NI-DAQmx " + ".".join(map(str, version)),
            "delay_us": ", ".join(f"{1e6 * each_s:.1f}" for each_s in delay_s),
        }
        simulated = any(device.simulated for device in devices)
        return Stream(self._rate_hz, tuple(range_v), tuple(delay_s), identity, simulated)

    def _scan_delay_s(self, name: str) -> float:
        """Return how long an input waits for its turn at a multiplexed converter."""
        device = _device_of(name)
        if Device(device).ai_simultaneous_sampling_supported:
            return 0.0
        shared = [other for other in self._scan if _device_of(other) == device]
        timing = self._task.timing
        try:  # each module of a chassis has a convert clock of its own
            clock_hz = (timing if len(shared) == len(self._scan) else timing[device]).ai_conv_rate
        except DaqError:  # the simplest devices do not say; they spread over the sample period
            clock_hz = self._rate_hz * len(shared)
        return shared.index(name) / float(clock_hz)

    def _filter_delay_s(self, channel: Any) -> float:
        """Return the lag of a delta-sigma module, which matters beside a module of another kind."""
        with suppress(DaqError):
            in_samples = channel.ai_filter_delay_units is DigitalWidthUnits.SAMPLE_CLOCK_PERIODS
            return float(channel.ai_filter_delay) / (self._rate_hz if in_samples else 1.0)
        return 0.0


def _device_of(name: str) -> str:
    return name.partition("/")[0]
