"""From a rig file to its drivers. NI's and VISA's packages are loaded only for a real rig."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from labapp.core import CONDITIONS, UserError
from labapp.rig import Rig
from labapp.rig.hardware import Meter
from labapp_drivers import Source, SourceError, Stream
from labapp_drivers.simulated import Chamber, Programme, SimulatedSource

if TYPE_CHECKING:
    from labapp_drivers.ni import DigitalOutputs
    from labapp_drivers.visa import MeterSpec, PolledMeter


def simulated_chamber(rig: Rig, seed: int) -> Chamber:
    """Return the chamber that a simulated rig describes."""
    programme = Programme(rig.voltage_kv, rig.mains_hz, **rig.simulator.model_dump())
    return Chamber(programme, len(rig.insulators), seed)


def make_source(
    rig: Rig, seed: int, speed: float, seconds_done: int = 0, attended: bool = False
) -> Source:
    """Return the rig's source, not yet open. A simulated test carries on after `seconds_done`.

    If an operator has `attended` it, its past is not the programme's, so its surfaces start afresh.
    """
    if rig.source == "ni-daq":
        from labapp_drivers.ni import DaqSource

        assert rig.daq is not None
        inputs, range_v = [i.input for i in rig.inputs], [i.range_v for i in rig.inputs]
        return DaqSource(inputs, range_v, rig.daq.terminal, rig.sample_rate_hz, rig.daq.scan_order)
    chamber = simulated_chamber(rig, seed)
    if attended:
        chamber.leap_to(seconds_done)
    else:
        chamber.skip(seconds_done)
    shunts_ohm = [insulator.shunt_ohm for insulator in rig.insulators]
    ratio = rig.divider.ratio if rig.divider else None
    return SimulatedSource(chamber, shunts_ohm, ratio, rig.sample_rate_hz, seed, speed)


@contextmanager
def devices_held(rig: Rig) -> Iterator[None]:
    """Keep every other labapp off the rig's devices, and report their errors as the user's."""
    with ExitStack() as stack:
        for device in {i.input.partition("/")[0] for i in rig.inputs if rig.source == "ni-daq"}:
            name = re.sub(r"\W", "_", device.lower())
            lock = FileLock(Path(tempfile.gettempdir()) / f"labapp-{name}.lock", mode=0o666)
            try:
                stack.enter_context(lock.acquire(timeout=1))
            except (Timeout, PermissionError):
                raise UserError(
                    f"Another labapp is using {device}. Pause or end its test first."
                ) from None
        try:
            yield
        except SourceError as error:
            raise UserError(str(error)) from error


@contextmanager
def sampling(rig: Rig, speed: float = float("inf")) -> Iterator[tuple[Source, Stream]]:
    """Open the rig's source for a look, without recording."""
    # A look at the simulated chamber is no test, and so has no mishaps.
    calm = rig.model_copy(update={"simulator": rig.simulator.model_copy(update={"mishaps": False})})
    with devices_held(rig), closing(make_source(calm, 0, speed)) as source:
        yield source, source.open()


def open_outputs(
    rig: Rig, stack: ExitStack, active: Mapping[str, bool] | None = None, wait: bool = False
) -> "DigitalOutputs | None":
    """Take the rig's digital lines, if it has any. `wait` keeps trying if they are not there."""
    if not rig.outputs.lines:
        return None
    from labapp_drivers.ni import DigitalOutputs

    lines = {name: (each.line, each.active == "high") for name, each in rig.outputs.lines.items()}
    outputs = DigitalOutputs(lines, rig.outputs.watchdog_device, rig.outputs.watchdog_s)
    outputs.open(active or {}, wait)
    return stack.enter_context(closing(outputs))


def meter_spec(meter: Meter) -> "MeterSpec":
    """Return the driver's description of a meter."""
    from labapp_drivers.visa import MeterSpec

    return MeterSpec(**meter.model_dump(include=set(Meter.model_fields)))


class Instruments:
    """The chamber's conditions, from the rig's meters or from the simulated chamber."""

    def __init__(self, rig: Rig, source: Source | None = None) -> None:
        self._rig = rig
        self._simulated = source if isinstance(source, SimulatedSource) else None
        self.meters: dict[str, PolledMeter] = {}
        if rig.instruments:
            from labapp_drivers import visa

            links = {instrument.address: visa.Link() for instrument in rig.instruments}
            for each in rig.instruments:
                self.meters[each.quantity] = visa.PolledMeter(meter_spec(each), links[each.address])
                self.meters[each.quantity].start()

    def read(self) -> Mapping[str, float]:
        """Return every condition at once, NaN where there is no fresh reading."""
        if self._simulated:
            return self._simulated.conditions()
        fresh = {i.column: i.convert(self.meters[i.quantity].value) for i in self._rig.instruments}
        return dict.fromkeys(CONDITIONS, float("nan")) | fresh

    def close(self) -> None:
        """Stop the meters."""
        for meter in self.meters.values():
            meter.close()
