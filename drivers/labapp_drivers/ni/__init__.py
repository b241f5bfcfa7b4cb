"""NI devices, through the `nidaqmx` package and NI's driver."""

from labapp_drivers.ni.devices import DeviceInfo, find_devices
from labapp_drivers.ni.outputs import DigitalOutputs
from labapp_drivers.ni.source import DaqSource

__all__ = ["DaqSource", "DeviceInfo", "DigitalOutputs", "find_devices"]
