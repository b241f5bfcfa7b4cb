"""Group method of data handling: Ivakhnenko's multilayer network of quadratic pairs.

Each neuron is a0 + a1·u + a2·v + a3·u² + a4·v² + a5·u·v of two outputs of the layer before.
It is fitted on the learning rows and ranked on the checking rows (the external criterion).
Layers are added while the best neuron improves.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from labapp.core import Floats, Ints

_POWERS = ((0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1))  # of u and v, per coefficient
_LEAST_GAIN = 1e-3  # a layer must cut the checking error by this share


@dataclass(frozen=True)
class Layer:
    """The neurons that survived selection, best first."""

    pairs: Ints  # (2, neurons): the two inputs of each
    coefficients: Floats  # (6, neurons, 1)

    def outputs(self, inputs: Floats) -> Floats:
        """Map (inputs, rows) to (neurons, rows)."""
        u, v = inputs[self.pairs[0]], inputs[self.pairs[1]]
        a = self.coefficients
        return np.asarray(a[0] + u * (a[1] + a[3] * u + a[5] * v) + v * (a[2] + a[4] * v))


@dataclass(frozen=True)
class Gmdh:
    """A fitted network."""

    x_mean: Floats
    x_spread: Floats
    y_mean: float
    y_spread: float
    limit: float  # of a standardised output: squares of squares run away outside the fitted range
    layers: list[Layer]

    def predict(self, x: Floats) -> Floats:
        """Map (rows, inputs) to (rows,)."""
        signal = ((x - self.x_mean) / self.x_spread).T
        for layer in self.layers:
            signal = layer.outputs(signal).clip(-self.limit, self.limit)
        return np.asarray(self.y_mean + self.y_spread * signal[0])


def fit_gmdh(
    x: Floats,
    y: Floats,
    weights: Floats | None = None,
    *,
    max_layers: int = 3,
    neurons: int = 8,
    checking_share: float = 0.3,
    ridge: float = 1e-9,
) -> Gmdh:
    """Fit `y` (rows,) to `x` (rows, two or more inputs) by weighted least squares.

    The last `checking_share` of the rows select the neurons, whose coefficients are then fitted
    again on all rows. `ridge` is a share of the total weight.
    """
    root_weight = np.ones(len(y)) if weights is None else np.sqrt(weights)
    signal = np.array(x.T, dtype=np.float64, order="C")
    x_mean, x_spread = signal.mean(axis=1), signal.std(axis=1)
    x_spread[x_spread == 0] = 1.0
    signal -= x_mean[:, None]
    signal /= x_spread[:, None]
    y_mean, y_spread = float(y.mean()), float(y.std()) or 1.0
    target = (y - y_mean) / y_spread
    limit = 2 * float(np.abs(target).max())
    split = round(len(y) * (1 - checking_share))

    layers: list[Layer] = []
    best_error = np.inf
    while len(signal) >= 2:
        layer, error = _select_layer(signal, target, root_weight, split, neurons, ridge)
        if layers and not error < best_error * (1 - _LEAST_GAIN):
            break
        layers.append(layer)
        best_error = error
        if len(layers) == max_layers:
            break
        signal = layer.outputs(signal).clip(-limit, limit)
    return Gmdh(x_mean, x_spread, y_mean, y_spread, limit, layers)


def _select_layer(
    signal: Floats, target: Floats, root_weight: Floats, split: int, neurons: int, ridge: float
) -> tuple[Layer, float]:
    """Fit every pair of inputs, and return the best neurons and the lowest checking error.

    All pairs' normal equations are made of the same few sums of powers, so one matrix product
    replaces a pass over the rows for each pair.
    """
    count = len(signal)
    stack = np.empty((4 * count + 2, len(target)))
    first, second, third, with_target = stack[1:-1].reshape(4, count, -1)
    stack[0] = root_weight
    np.multiply(signal, root_weight, out=first)
    np.multiply(signal, first, out=second)
    np.multiply(signal, second, out=third)
    np.multiply(target, first, out=with_target)
    np.multiply(target, root_weight, out=stack[-1])
    learning, checking = (part @ part.T for part in (stack[:, :split], stack[:, split:]))
    pairs, gram_at, right_at = _sum_positions(count)

    def solve(sums: Floats, which: slice | Ints) -> Floats:
        gram = sums.take(gram_at[which]) + ridge * sums[0, 0] * np.eye(6)
        return np.linalg.solve(gram, sums.take(right_at[which])[..., None])

    a = solve(learning, slice(None))
    misfit = checking.take(gram_at) @ a - 2 * checking.take(right_at)[..., None]
    errors = checking[-1, -1] + (a * misfit).sum(axis=(1, 2))
    best = np.argsort(errors, kind="stable")[:neurons]
    coefficients = solve(learning + checking, best).transpose(1, 0, 2)
    return Layer(pairs[:, best], coefficients), max(float(errors[best[0]]), 0.0)


@cache
def _sum_positions(count: int) -> tuple[Ints, Ints, Ints]:
    """Return all pairs, and where their normal equations lie in the flattened matrix of sums."""
    u, v = np.triu_indices(count, k=1)
    size = 4 * count + 2

    def row(which: Ints, power: int) -> Ints:
        return 1 + (power - 1) * count + which if power else np.zeros_like(which)

    def product(p: int, q: int) -> Ints:
        """Position of the sum of u**p * v**q."""
        if p and q:
            return row(u, p) * size + row(v, q)
        which, power = (u, p) if p else (v, q)
        return row(which, power - power // 2) * size + row(which, power // 2)

    def with_target(p: int, q: int) -> Ints:
        """Position of the sum of target * u**p * v**q."""
        if p and q:
            return (1 + 3 * count + u) * size + row(v, 1)
        return (size - 1) * size + (row(u, p) if p else row(v, q))

    gram = np.array([[product(p + r, q + s) for r, s in _POWERS] for p, q in _POWERS])
    right = np.array([with_target(p, q) for p, q in _POWERS])
    return np.array([u, v]), gram.transpose(2, 0, 1), right.T
