"""A stand-in for NI's C library, under the real `nidaqmx` package, fed by the simulated chamber.

It shows that labapp calls the package correctly. How it behaves is taken from NI's documents, so
it says nothing about a real device.
"""

import ctypes
import math
import time
import traceback
from ctypes import c_char_p, c_double, c_int32, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass, field

import numpy as np
from nidaqmx._lib import DaqFunctionImporter, lib_importer

from labapp_drivers.simulated import Chamber, Programme, SimulatedSource

UNSUPPORTED = -200452
RANGES_V = (0.2, 1.0, 5.0, 10.0)


@dataclass
class Device:
    product: str
    inputs: int
    convert_hz: float | None  # None if it samples all inputs at once
    simulated: bool = False


USB = {"Dev1": Device("USB-6210", 16, 1 / 14e-6)}
CDAQ = {f"cDAQ1Mod{n}": Device("NI 9239", 4, None) for n in (1, 2)}


@dataclass
class Task:
    inputs: dict = field(default_factory=dict)  # range by name, in scan order
    line: str = ""
    rate_hz: float = 0.0
    buffer: int = 0
    auto_start: bool = True
    running: bool = False
    terminals: set = field(default_factory=set)


class DriverError(Exception):
    pass


def exported(*argument_types):
    def mark(method):
        method.argument_types = argument_types
        return method

    return mark


def put(address, kind, value):
    kind.from_address(address).value = value


def put_text(address, size, text):
    """NI's getters are asked for the size first."""
    data = text.encode() + b"\0"
    if size == 0:
        return len(data)
    ctypes.memmove(address, data, min(len(data), size))
    return 0


class FakeDaqmx:
    """`wiring` lists the inputs that the simulated shunts, and then the divider, are wired to."""

    def __init__(self, wiring, devices=USB, divider=True, speed=math.inf, seed=4, **programme):
        self.wiring, self.devices, self.divider, self.speed = (
            list(wiring),
            dict(devices),
            divider,
            speed,
        )
        self.seed = seed
        programme = {"salinity_kg_m3": [5, 14, 56], "step_s": 400, "mishaps": False} | programme
        self.chamber = Chamber(Programme(8.66, 50, **programme), len(wiring) - divider, seed)
        self.signal = None  # a function of the input's name and time, to replace the chamber
        self.tasks, self.handles = {}, 0
        self.errors = {}  # by function: codes to return, one per call
        self.unplugged = False
        self.levels = {}  # every value written to each line
        self.watchdog = None
        self.before_call = lambda: None
        self._source, self._waiting = None, None
        self._samples = 0

    def __enter__(self):
        class Function(ctypes._CFuncPtr):  # has no argtypes, so nidaqmx installs its own checks
            _flags_, _restype_ = ctypes._FUNCFLAG_CDECL, c_int32

        library = type("Library", (), {})()
        self._callbacks = []
        for name, method in vars(FakeDaqmx).items():
            if types := getattr(method, "argument_types", None):
                callback = ctypes.CFUNCTYPE(c_int32, *types)(self._guarded(name))
                self._callbacks.append(callback)
                setattr(library, f"DAQmx{name}", Function(ctypes.cast(callback, c_void_p).value))
        lib_importer._windll = lib_importer._cdll = DaqFunctionImporter(library)
        lib_importer._encoding = "utf-8"
        return self

    def __exit__(self, *_):
        lib_importer._windll = lib_importer._cdll = lib_importer._encoding = None

    def _guarded(self, name):
        def call(*arguments):
            try:
                self.before_call()
                if self.errors.get(name) and name != "ClearTask":
                    return self.errors[name].pop(0)
                texts = (a.decode() if isinstance(a, bytes) else a for a in arguments)
                return getattr(self, name)(*texts) or 0
            except DriverError as error:
                return error.args[0]
            except Exception:  # ctypes would swallow it
                traceback.print_exc()
                return -1

        return call

    def _device(self, channel):
        device = None if self.unplugged else self.devices.get(channel.partition("/")[0])
        if device is None:
            raise DriverError(-200220)
        return device

    @exported(c_void_p, c_uint32)
    def GetExtendedErrorInfo(self, out, size):
        return put_text(out, size, "The driver's own words.")

    @exported(c_int32, c_void_p, c_uint32)
    def GetErrorString(self, _code, out, size):
        return put_text(out, size, "The driver's own warning.")

    @exported(c_int32, c_void_p, c_uint32)
    def GetSystemInfoAttribute(self, attribute, out, size):
        if attribute == 0x193B:
            return put_text(out, size, "" if self.unplugged else ", ".join(self.devices))
        return put(out, c_uint32, 24)

    @exported(c_char_p, c_int32, c_void_p, c_uint32)
    def GetDeviceAttribute(self, name, attribute, out, size):
        device = self._device(name)
        inputs = ", ".join(f"{name}/ai{n}" for n in range(device.inputs))
        if text := {0x631: device.product, 0x231E: inputs}.get(attribute):
            return put_text(out, size, text)
        values = {0x632: 0x1A2B3C, 0x22CA: device.simulated, 0x298F: device.convert_hz is None}
        return put(out, c_uint32, values[attribute])

    @exported(c_char_p, c_void_p)
    def CreateTask(self, _name, out):
        self.handles += 1
        self.tasks[self.handles] = Task()
        put(out, c_void_p, self.handles)

    @exported(c_void_p)
    def ClearTask(self, handle):
        del self.tasks[handle]
        return self.errors["ClearTask"].pop(0) if self.errors.get("ClearTask") else 0

    @exported(c_void_p, c_int32, c_void_p, c_uint32)
    def GetTaskAttribute(self, handle, attribute, out, size):
        task = self.tasks[handle]
        channels = task.line or ", ".join(task.inputs)
        return put_text(out, size, {0x1276: f"_unnamedTask<{handle}>", 0x1273: channels}[attribute])

    @exported(c_void_p, c_char_p, c_char_p, c_int32, c_double, c_double)
    def CreateAIVoltageChan(self, handle, channel, _name, terminal, low_v, high_v):
        if int(channel.rpartition("ai")[2]) >= self._device(channel).inputs:
            return -200170
        if max(high_v, -low_v) > RANGES_V[-1]:
            return -200077
        self.tasks[handle].inputs[channel] = min(r for r in RANGES_V if r >= max(high_v, -low_v))
        self.tasks[handle].terminals.add(terminal)
        return 0

    @exported(c_void_p, c_char_p, c_int32, c_void_p)
    def GetChanAttribute(self, handle, channel, attribute, out):
        if attribute == 0x187F:
            return put(out, c_int32, 10153)
        if attribute not in (0x1815, 0x1816):
            return UNSUPPORTED
        return put(
            out, c_double, self.tasks[handle].inputs[channel] * (1 if attribute == 0x1815 else -1)
        )

    @exported(c_void_p, c_char_p, c_double, c_int32, c_int32, c_uint64)
    def CfgSampClkTiming(self, handle, _source, rate_hz, _edge, mode, buffer):
        task = self.tasks[handle]
        assert mode == 10123  # continuous
        multiplexed = self._device(next(iter(task.inputs))).convert_hz
        if rate_hz * (len(task.inputs) if multiplexed else 5) > 250_000:
            return -200081
        base_hz = 20e6 if multiplexed else 50e3
        task.rate_hz, task.buffer = base_hz / math.floor(base_hz / rate_hz), buffer
        return 0

    @exported(c_void_p, c_int32, c_void_p)
    def GetTimingAttribute(self, handle, attribute, out):
        task = self.tasks[handle]
        convert_hz = self._device(next(iter(task.inputs))).convert_hz
        return put(out, c_double, {0x1344: task.rate_hz, 0x1848: convert_hz}[attribute])

    @exported(c_void_p, c_int32, c_uint32)
    def SetReadAttribute(self, handle, attribute, value):
        assert attribute == 0x1826
        self.tasks[handle].auto_start = bool(value)

    @exported(c_void_p, c_int32, c_void_p)
    def GetReadAttribute(self, handle, attribute, out):
        put(out, c_uint32, {0x217B: len(self.tasks[handle].inputs), 0x1223: 0}[attribute])

    @exported(c_void_p)
    def StartTask(self, handle):
        task = self.tasks[handle]
        if task.inputs and any(other.running and other.inputs for other in self.tasks.values()):
            return -50103
        task.running = True
        self._waiting = np.empty((len(self.wiring), 0))
        return 0

    @exported(c_void_p)
    def StopTask(self, handle):
        self.tasks[handle].running = False

    @exported(c_void_p, c_int32, c_double, c_int32, c_void_p, c_uint32, c_void_p)
    def ReadAnalogF64(self, handle, count, _timeout, _layout, out, size, read):
        task = self.tasks[handle]
        if self.unplugged or not task.running:
            return -88709
        volts = np.ctypeslib.as_array((c_double * size).from_address(out)).reshape(-1, count)
        wired = None if self.signal else self._chamber(task.rate_hz, count)
        time_s = (self._samples + np.arange(count)) / task.rate_hz
        for turn, (name, range_v) in enumerate(task.inputs.items()):
            late_s = turn / (self._device(name).convert_hz or math.inf)
            true_v = (
                self.signal(name, time_s + late_s)
                if self.signal
                else wired[self.wiring.index(name)]
            )
            volts[turn] = true_v.clip(-range_v, range_v)
        self._samples += count
        time.sleep(count / task.rate_hz / self.speed)
        return put(read, c_int32, count)

    def _chamber(self, rate_hz, count):
        shunts_ohm = [1000] * (len(self.wiring) - self.divider)
        ratio = 2000 if self.divider else None
        self._source = self._source or SimulatedSource(
            self.chamber, shunts_ohm, ratio, rate_hz, self.seed, math.inf
        )
        if self._waiting.shape[1] < count:
            self._waiting = np.hstack([self._waiting, self._source.read()])
        block, self._waiting = np.split(self._waiting, [count], axis=1)
        return block

    @exported(c_void_p, c_char_p)
    def CreateDOChan(self, handle, line):
        self._device(line)
        self.tasks[handle].line = line

    @exported(c_void_p, c_int32, c_void_p)
    def GetWriteAttribute(self, _handle, _attribute, out):
        put(out, c_uint32, 1)

    @exported(c_void_p, c_int32, c_uint32, c_double, c_int32, c_void_p, c_void_p)
    def WriteDigitalLines(self, handle, count, _start, _timeout, _layout, values, written):
        if self.unplugged:
            return -88709
        level = ctypes.c_bool.from_address(values).value
        self.levels.setdefault(self.tasks[handle].line, []).append(level)
        return put(written, c_int32, count)

    @exported(c_char_p, c_char_p, c_void_p, c_double)
    def CreateWatchdogTimerTaskEx(self, device, name, out, timeout_s):
        self._device(device)
        self.watchdog = {"timeout_s": timeout_s, "resets": 0, "first": not self.tasks}
        self.CreateTask(name, out)

    @exported(c_void_p, c_char_p, c_void_p, c_uint32)
    def CfgWatchdogDOExpirStates(self, _handle, lines, states, count):
        self.watchdog["on_expiry"] = (lines, list((c_int32 * count).from_address(states)))

    @exported(c_void_p, c_char_p, c_int32, c_void_p)
    def GetWatchdogAttribute(self, _handle, _lines, _attribute, out):
        put(out, c_uint32, 0)

    @exported(c_void_p, c_int32)
    def ControlWatchdogTask(self, _handle, _action):
        self.watchdog["resets"] += 1


def playing(volts, rig):
    """Return a device that plays recorded (inputs, samples) to the test after the start check.

    Set `lost` to (from_s, to_s) to break the USB transfer in the block that holds `from_s`.
    """
    names = [each.input for each in rig.inputs]
    fake = FakeDaqmx(names, divider=rig.divider is not None)
    fake.lost, played = None, dict.fromkeys(names, 0)

    def signal(name, time_s):
        start = played[name] if fake.handles > 1 else 0  # the first task is the check's
        if fake.lost and start + len(time_s) > fake.lost[0] * rig.sample_rate_hz:
            played.update(dict.fromkeys(names, round(fake.lost[1] * rig.sample_rate_hz)))
            fake.lost = None
            raise DriverError(-50405)
        played[name] = start + len(time_s) if fake.handles > 1 else 0
        # Past the end, the last second goes round.
        at = np.arange(start, start + len(time_s))
        last = volts.shape[1] - round(rig.sample_rate_hz)
        return volts[
            names.index(name),
            np.where(at < last, at, last + (at - last) % round(rig.sample_rate_hz)),
        ]

    fake.signal = signal
    return fake


def on_the_device(rig):
    """Return a simulated rig wired to the fake device instead."""
    wired = rig.model_dump() | {"source": "ni-daq", "daq": {"terminal": "rse"}}
    inputs = [*wired["insulators"], *filter(None, [wired["divider"]])]
    for number, each in enumerate(inputs):
        each["input"] = f"Dev1/ai{number}"
    return type(rig).model_validate(wired)
