"""NI's errors in a technician's words."""

from collections.abc import Iterator
from contextlib import contextmanager

from nidaqmx import errors

from labapp_drivers.source import SourceError

_CAUSES = {
    (-200279, -200361, -200010): (
        "The device's buffer overflowed, and samples were lost. If this recurs, close other "
        "programs, leave out any USB hub, or lower sample_rate_hz."
    ),
    (-200284,): "The device stopped sending samples.",
    (-88709, -88710, -88708, -88705, -200045, -201003): (
        "The device was unplugged, reset or switched off. Check its cable and its power."
    ),
    (
        -50405,
    ): "The USB transfer broke. If it does not come back, unplug the device and plug it in.",
    (-50103,): "Another program is using the device. Close LabVIEW and any test panel in NI MAX.",
    (-200220,): "NI's driver knows no device of that name. Is it plugged in?",
    (-200170,): "The device has no channel of that name. Correct it in the rig file.",
    (-200081,): "The sample rate is too high for so many inputs. Lower sample_rate_hz.",
    (-200077,): (
        "The device does not support a setting. Check sample_rate_hz, range_v and the terminal "
        "mode in the rig file."
    ),
    (-200662,): "The device has no hardware watchdog. Use a heartbeat line instead.",
}


@contextmanager
def explained() -> Iterator[None]:
    """Turn whatever `nidaqmx` raises into a SourceError."""
    try:
        yield
    except errors.DaqNotFoundError as error:
        raise SourceError(
            "The NI-DAQmx driver is not installed on this computer. Install it from ni.com, "
            "then check that NI MAX shows the device."
        ) from error
    except errors.DaqError as error:
        causes = (text for codes, text in _CAUSES.items() if error.error_code in codes)
        detail = " ".join(str(error).split())[:400]
        cause = next(causes, "The device reported an error.")
        raise SourceError(f"{cause} (NI error {error.error_code}: {detail})") from error
    except errors.Error as error:  # an old driver, or a system that NI does not support
        raise SourceError(f"NI-DAQmx cannot be used here: {error}") from error
