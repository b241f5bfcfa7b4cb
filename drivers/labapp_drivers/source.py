"""The one interface between labapp and whatever samples the chamber."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Volts = NDArray[np.float64]


class SourceError(Exception):
    """The source cannot deliver samples. The message is in a technician's words."""


@dataclass(frozen=True)
class Stream:
    """What an opened source delivers. Inputs are the shunts, then the divider if there is one."""

    rate_hz: float  # as the device runs, which may differ from what was asked
    range_v: tuple[float, ...]  # each input clips at plus and minus this
    delay_s: tuple[float, ...]  # how long after the sample clock each input is converted
    identity: Mapping[str, str]
    simulated: bool


class Source(Protocol):
    """Samples on the device's own clock. Between `open` and `close` none is skipped."""

    def open(self) -> Stream:
        """Start sampling, or raise SourceError. A closed source can be opened again."""

    def read(self) -> Volts:
        """Wait for the next block (inputs, samples), at most a second long.

        After a SourceError the stream is lost: close the source and open it again.
        """

    def close(self) -> None:
        """Release the device. Never raises, and may be called twice."""
