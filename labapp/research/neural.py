"""The optional networks, on Keras and JAX. The recorder never imports this."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from labapp.core import Floats, Ints, UserError

HOW_TO_INSTALL = (
    "Neural networks need the neural extra. In labapp's folder run `uv sync --extra neural`, or "
    '`pip install ".[neural]"`.'
)
KINDS = ("cnn-gru", "rnn", "lstm", "gru", "bi-lstm", "bi-gru")


def is_installed() -> bool:
    """Whether the extra is there."""
    return bool(find_spec("keras") and find_spec("jax"))


def _keras() -> Any:
    if not is_installed():
        raise UserError(HOW_TO_INSTALL)
    os.environ["KERAS_BACKEND"] = "jax"
    os.environ.setdefault("JAX_PLATFORMS", "cpu")
    import keras

    return keras


@dataclass(frozen=True)
class Shape:
    """A network's architecture."""

    kind: str = "cnn-gru"
    layers: int = 2  # recurrent ones
    units: int = 32
    convolutions: int = 1
    filters: int = 32


class Network:
    """Maps sequences (rows, steps, inputs) to class probabilities or, with no classes, a number."""

    def __init__(self, shape: Shape, steps: int, inputs: int, classes: int, seed: int) -> None:
        keras = _keras()
        keras.utils.set_random_seed(seed)
        layers, stack = keras.layers, [keras.Input((steps, inputs))]
        if shape.kind == "cnn-gru":
            stack += [
                layers.Conv1D(shape.filters, 3, padding="causal", activation="relu")
                for _ in range(shape.convolutions)
            ]
            stack.append(layers.MaxPooling1D(2, padding="same"))
        cell = {"rnn": layers.SimpleRNN, "lstm": layers.LSTM, "gru": layers.GRU}[
            shape.kind.split("-")[-1]
        ]
        for n in range(shape.layers):
            layer = cell(shape.units, return_sequences=n < shape.layers - 1)
            stack.append(layers.Bidirectional(layer) if shape.kind.startswith("bi-") else layer)
        if classes:
            stack += [layers.Dense(64, activation="relu") for _ in range(2)]
        stack.append(layers.Dense(classes or 1, activation="softmax" if classes else None))
        self._model, self._classes = keras.Sequential(stack), classes

    def fit(self, x: Floats, y: Floats | Ints, epochs: int, optimiser: str = "adam") -> None:
        """Train on the first nine tenths, and keep the epoch that does best on the last tenth."""
        keras = _keras()
        step = {
            "adam": lambda: keras.optimizers.Adam(1e-3),
            "rmsprop": lambda: keras.optimizers.RMSprop(1e-3),
            "sgdm": lambda: keras.optimizers.SGD(1e-2, momentum=0.9, global_clipnorm=1.0),
        }[optimiser]()
        self._model.compile(step, "sparse_categorical_crossentropy" if self._classes else "mse")
        batch = int(np.clip(len(x) // 40, 16, 128))
        # Whole batches only, since JAX compiles anew for each size.
        held = max(len(x) // 10 // batch, 1) * batch
        learnt = slice((len(x) - held) % batch, len(x) - held)
        stop = keras.callbacks.EarlyStopping(patience=6, restore_best_weights=True)
        self._model.fit(
            x[learnt], y[learnt], batch, epochs,
            verbose=0, callbacks=[stop], validation_data=(x[-held:], y[-held:]),
        )  # fmt: skip

    def predict(self, x: Floats) -> Floats:
        """Return (rows, classes), or (rows, 1)."""
        return np.asarray(
            self._model.predict(x, batch_size=min(len(x), 4096), verbose=0), np.float64
        )

    @property
    def weights(self) -> list[Floats]:
        """Every parameter, as plain arrays."""
        return list(self._model.get_weights())

    @weights.setter
    def weights(self, arrays: list[Floats]) -> None:
        self._model.set_weights(arrays)
