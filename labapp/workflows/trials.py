"""The test buttons: trying an output, a meter or a folder. Each returns what it found."""

import time
from contextlib import ExitStack, closing
from pathlib import Path

from labapp.core import UserError
from labapp.core.files import write_whole
from labapp.rig import Rig
from labapp.rig.hardware import Instrument

_PULSE_S = 1.5


def try_output(rig: Rig, purpose: str) -> str:
    """Make one line active for a moment. A running test keeps its device, so this is refused."""
    from labapp.recorder.acquisition.sources import devices_held, open_outputs

    if purpose not in rig.outputs.lines:
        raise UserError(f"Give the {purpose} a line first.")
    with ExitStack() as stack:
        stack.enter_context(devices_held(rig))
        outputs = open_outputs(rig, stack, {purpose: True})
        assert outputs is not None
        outputs.stay_on_closing = False
        time.sleep(_PULSE_S)
    return f"The {purpose} was active for {_PULSE_S:g} s. If nothing happened, check its polarity."


def try_meter(rig: Rig, instrument: Instrument) -> str:
    """Read a meter once."""
    from labapp.recorder.acquisition.sources import devices_held, meter_spec
    from labapp_drivers.visa import Link

    with devices_held(rig), closing(Link()) as link:
        try:
            value = link.ask(meter_spec(instrument))
        except Exception as error:  # backends raise all kinds
            raise UserError(f"{instrument.address} gives no reading: {error}") from error
    return f"{instrument.address} reads {value:g} {instrument.unit}."


def try_folder(folder: str) -> str:
    """Write a file there, read it back and remove it."""
    if not (folder and Path(folder).is_dir()):
        raise UserError(f"The folder {folder} is not there." if folder else "Give a folder first.")
    probe = Path(folder) / ".labapp-test"
    try:
        write_whole(probe, "test")
        probe.read_bytes()
        probe.unlink()
    except OSError as error:
        raise UserError(f"labapp cannot write in {folder}: {error.strerror}.") from error
    return f"labapp can write in {folder}."
