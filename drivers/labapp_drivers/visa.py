"""Meters on VISA. Addresses come from the rig file: searching for them would broadcast."""

import math
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyvisa
from pyvisa.constants import BufferOperation

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_OVERLOAD = 9e37  # SCPI's infinity and not-a-number are both above this
_STALE_PERIODS = 3
_opening = threading.Lock()  # pyvisa shares one manager per backend


@dataclass(frozen=True)
class MeterSpec:
    """Where a meter is and how it speaks. docs/rig.md explains each field."""

    address: str
    query: str
    pattern: str = ""
    factor: float = 1.0
    backend: str = "@py"
    write_termination: str = "\n"
    read_termination: str = "\n"
    baud_rate: int | None = None
    timeout_s: float = 2.0
    period_s: float = 10.0


def parse_reply(reply: str, pattern: str = "") -> float:
    """Return the number in a reply. Without a pattern the reply must hold just one.

    >>> parse_reply("+1.25E+01\\r"), parse_reply("T=21,5 C 3", r"T=(\\S+)")
    (12.5, 21.5)
    """
    found = re.search(pattern or rf"^\s*({_NUMBER})\s*(?:[A-Za-z°µ%/]+\s*)?$", reply)
    if not (found and re.fullmatch(_NUMBER, found[1] or "")):
        raise ValueError(f"the reply {reply[:60]!r} has no number where one is expected")
    if abs(value := float(found[1].replace(",", "."))) >= _OVERLOAD:
        raise ValueError("the meter is over its range")
    return value


class Link:
    """One address. Quantities that share an instrument take turns at it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._resource: Any = None

    def ask(self, spec: MeterSpec) -> float:
        """Return one reading, or raise whatever the backend raises."""
        with self._lock:
            try:
                if self._resource is None:
                    self._open(spec)
                reply = self._resource.query(spec.query) if spec.query else self._resource.read()
                return parse_reply(reply, spec.pattern) * spec.factor
            except Exception:
                self.close()  # or a late reply would be taken for the next answer
                raise
            finally:
                if not spec.query:
                    self.close()  # or the next reading would be an old one from the buffer

    def close(self) -> None:
        """Close the resource, but not the shared manager."""
        resource, self._resource = self._resource, None
        if resource is not None:
            with suppress(Exception):
                resource.close()

    def _open(self, spec: MeterSpec) -> None:
        with _opening:
            manager = pyvisa.ResourceManager(spec.backend)
        timeout_ms = round(1000 * spec.timeout_s)
        resource: Any = manager.open_resource(spec.address, open_timeout=timeout_ms)
        self._resource = resource
        resource.timeout, resource.encoding = timeout_ms, "latin-1"
        resource.read_termination = spec.read_termination
        resource.write_termination = spec.write_termination
        if spec.baud_rate:
            resource.baud_rate = spec.baud_rate
        if spec.address.upper().startswith("ASRL"):
            with suppress(NotImplementedError):
                resource.flush(BufferOperation.discard_read_buffer)
        if not spec.query:
            resource.read()  # we may have come in halfway through a line


class PolledMeter(threading.Thread):
    """Reads a meter on a thread of its own, so that a slow or dead one delays nothing."""

    def __init__(self, spec: MeterSpec, link: Link) -> None:
        super().__init__(name=f"meter {spec.address}", daemon=True)
        self._spec, self._link = spec, link
        self._closing = threading.Event()
        self._reading = (math.nan, time.monotonic())
        self._good_at = time.monotonic()
        self._error = "it does not answer"
        self.tried = threading.Event()

    @property
    def _patience_s(self) -> float:
        return _STALE_PERIODS * self._spec.period_s + self._spec.timeout_s

    @property
    def value(self) -> float:
        """The latest reading; NaN if it failed or is stale."""
        value, read_at = self._reading
        return value if time.monotonic() - read_at <= self._patience_s else math.nan

    def trouble(self, patient: bool = True) -> str:
        """Return why there is no reading. A patient caller overlooks a few failures in a row."""
        overlooked = patient and time.monotonic() - self._good_at <= self._patience_s
        return self._error if math.isnan(self.value) and not overlooked else ""

    def close(self) -> None:
        """Stop reading. This does not wait: a vanished instrument can block for minutes."""
        self._closing.set()

    def run(self) -> None:
        while not self._closing.is_set():
            try:
                self._reading = (self._link.ask(self._spec), time.monotonic())
                self._good_at, self._error = time.monotonic(), "it does not answer"
            except Exception as error:  # backends raise all kinds, down to a bare Exception
                self._reading, self._error = (math.nan, time.monotonic()), str(error).rstrip(".")
            self.tried.set()
            self._closing.wait(self._spec.period_s)
        self._link.close()
