"""The NI devices on this computer."""

from contextlib import suppress
from dataclasses import dataclass

from nidaqmx.errors import DaqError
from nidaqmx.system import Device, System

from labapp_drivers.ni.errors import explained


@dataclass(frozen=True)
class DeviceInfo:
    """A device, or one module of a cDAQ chassis."""

    name: str
    product: str
    serial: str
    simulated: bool  # made up in NI MAX
    inputs: tuple[str, ...]

    @classmethod
    def of(cls, name: str) -> "DeviceInfo":
        """Ask the driver."""
        device = Device(name)
        serial = "unknown"
        inputs: tuple[str, ...] = ()
        with suppress(DaqError):  # not every kind of device has these
            serial = f"{device.serial_num:X}"
        with suppress(DaqError):
            inputs = tuple(device.ai_physical_chans.channel_names)
        return cls(name, device.product_type, serial, device.is_simulated, inputs)


def device_names() -> list[str]:
    """Return the names that NI MAX shows."""
    with explained():
        return list(System.local().devices.device_names)


def find_devices() -> list[DeviceInfo]:
    """Return every device that has analog inputs."""
    with explained():
        return [info for name in device_names() if (info := DeviceInfo.of(name)).inputs]
