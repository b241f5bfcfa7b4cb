"""A trained network with its features and scaling, saved as plain arrays and JSON."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from labapp.core import UserError
from labapp.research import neural
from labapp.research.surges.evaluation import Candidate, labelled_windows
from labapp.research.surges.features import Scaling, whole_windows
from labapp.research.surges.hours import LEVELS, Hours

_UNEXPLAINED = 0.05  # a level that the model gives less chance than this of being reached
_MAX_BYTES = 200 * 10**6


class _Description(BaseModel):
    format_version: Literal[1] = 1
    shape: neural.Shape
    window: int
    scaling: Scaling
    simulated: bool


@dataclass(frozen=True)
class Classifier:
    """Gives each hour's level from the weather of the hours up to it."""

    about: _Description
    network: neural.Network

    @classmethod
    def train(cls, hours: Hours, candidate: Candidate, epochs: int, seed: int) -> Self:
        """Train on every hour."""
        assert candidate.shape is not None
        features, ends = labelled_windows(hours, candidate.window)
        scaling = Scaling.fit(hours.table, features, ends, candidate.window)
        network = neural.Network(
            candidate.shape, candidate.window, len(scaling.names), LEVELS, seed
        )
        level = hours.table["level"].to_numpy()[ends].astype(int)
        network.fit(scaling.windows(hours.table, ends, candidate.window), level, epochs)
        return cls(
            _Description(
                shape=candidate.shape,
                window=candidate.window,
                scaling=scaling,
                simulated=hours.simulated,
            ),
            network,
        )

    def save(self, path: Path) -> None:
        """Write a NumPy .npz file. Loading it runs no code."""
        with path.open("wb") as file:
            np.savez(file, *self.network.weights, about=self.about.model_dump_json())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        try:
            with zipfile.ZipFile(path) as packed:
                if sum(member.file_size for member in packed.infolist()) > _MAX_BYTES:
                    raise ValueError("it is too large")
            with np.load(path, allow_pickle=False) as stored:
                about = _Description.model_validate_json(str(stored["about"]))
                weights = [stored[f"arr_{n}"] for n in range(len(stored.files) - 1)]
            network = neural.Network(about.shape, about.window, len(about.scaling.names), LEVELS, 0)
            network.weights = weights
        except (ValueError, KeyError, zipfile.BadZipFile) as error:
            raise UserError(
                f"{path} is not a surge model of this version of labapp, or is damaged."
            ) from error
        return cls(about, network)

    def classify(self, hours: Hours) -> Hours:
        """Return each hour's expected level and probabilities, beside any observed level."""
        table, scaling, window = hours.table, self.about.scaling, self.about.window
        if missing := [name for name in scaling.names if name not in table]:
            raise UserError(
                f"The model needs the column {missing[0]!r}, and this has: "
                f"{', '.join(hours.features) or 'no weather'}."
            )
        if not len(ends := whole_windows(table, scaling.names, window)):
            raise UserError(f"Too few hours: the model needs {window} in a row with no gap.")
        chances = self.network.predict(scaling.windows(table, ends, window))
        result = pd.DataFrame(chances, table.index[ends], [f"p{level}" for level in range(LEVELS)])
        result.insert(0, "expected", chances.argmax(axis=1))
        if "level" in table:
            level = table["level"].to_numpy()[ends]
            at_least = (chances * ~(np.arange(LEVELS) < level[:, None])).sum(axis=1)
            result = result.assign(level=level, unexplained=(at_least < _UNEXPLAINED).astype(int))
        return Hours(result, hours.simulated or self.about.simulated)
