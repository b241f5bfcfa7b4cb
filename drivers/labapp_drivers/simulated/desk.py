"""The simulated chamber's control desk, for a test that follows a procedure."""

import math
import threading
from queue import SimpleQueue

from labapp_drivers.simulated.chamber import Chamber, Order

_REACTION_S = 20  # from a flashover until the operator is at the desk
_POLL_S = 0.2


class Desk:
    """Is used from another thread. The chamber waits for a visit, so a seed gives one story."""

    def __init__(self, chamber: Chamber) -> None:
        self._chamber = chamber
        self._orders: SimpleQueue[Order] = SimpleQueue()
        self._released = threading.Event()
        self._visit_s, self._flashovers = math.inf, 0
        self.waiting = False
        self.real_time = False  # whatever the speed, as while a trainee is thinking

    def order(self, order: Order) -> None:
        """Set the voltage and the fog from the next second on."""
        self._orders.put(order)

    def come_back_in(self, seconds: float) -> None:
        """Let the chamber run for a time, or until just after a flashover, and then wait."""
        self._visit_s, self.waiting = self._chamber.time_s + seconds, False
        self._released.set()

    def may_run(self) -> bool:
        """For the chamber's own thread: wait a moment if a visit is due, and take the orders."""
        chamber = self._chamber
        if len(chamber.flashovers) > self._flashovers and self._visit_s < math.inf:
            self._flashovers = len(chamber.flashovers)
            self._visit_s = min(self._visit_s, chamber.time_s + _REACTION_S)
        if chamber.time_s >= self._visit_s:
            self.waiting = True
            self._released.wait(_POLL_S)
            self._released.clear()
            self.waiting = chamber.time_s >= self._visit_s
            return False
        self.waiting = False
        while not self._orders.empty():
            chamber.follow(self._orders.get())
        return True
