"""A seeded salt-fog chamber. docs/simulator.md describes the model."""

from labapp_drivers.simulated.chamber import Chamber, Flashover, Order, Programme
from labapp_drivers.simulated.mishaps import Kind, Mishap
from labapp_drivers.simulated.source import SimulatedSource

__all__ = ["Chamber", "Flashover", "Kind", "Mishap", "Order", "Programme", "SimulatedSource"]
