"""What `labapp info` says of each insulator's values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labapp.core import Floats, Ints, nans


@dataclass(frozen=True)
class Summary:
    """Per insulator, of the values present. Stored, so that `labapp info` reads no records."""

    samples: Ints
    first_ma: Floats
    last_ma: Floats

    @classmethod
    def none(cls, insulators: int) -> Self:
        """Return the summary of no records."""
        return cls(np.zeros(insulators, np.int64), nans(insulators), nans(insulators))

    def after(self, values: Floats) -> Self:
        """Return the summary after more values (rows, channels)."""
        if not len(values):
            return self
        present = ~np.isnan(values)
        ends = [present.argmax(axis=0), len(values) - 1 - present[::-1].argmax(axis=0)]
        # Through text, so that a float32 0.054 does not become 0.05400000140070915.
        first, last = np.take_along_axis(values, np.array(ends), 0).astype(str).astype(float)
        return type(self)(
            self.samples + present.sum(axis=0),
            np.where(self.samples > 0, self.first_ma, first),
            np.where(np.isnan(last), self.last_ma, last),
        )
