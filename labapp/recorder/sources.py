"""From a rig file to its source of waveforms."""

from labapp.rig import Rig
from labapp_drivers import Source
from labapp_drivers.simulated import Chamber, Programme, SimulatedSource


def simulated_chamber(rig: Rig, seed: int) -> Chamber:
    """Return the chamber that a simulated rig describes."""
    programme = Programme(rig.voltage_kv, rig.mains_hz, **rig.simulator.model_dump())
    return Chamber(programme, len(rig.insulators), seed)


def make_source(rig: Rig, seed: int, speed: float, seconds_done: int = 0) -> Source:
    """Return the rig's source, not yet open. A simulated test carries on after `seconds_done`."""
    chamber = simulated_chamber(rig, seed)
    for _ in range(seconds_done):
        chamber.step()
    shunts_ohm = [insulator.shunt_ohm for insulator in rig.insulators]
    ratio = rig.divider.ratio if rig.divider else None
    return SimulatedSource(chamber, shunts_ohm, ratio, rig.sample_rate_hz, seed, speed)
