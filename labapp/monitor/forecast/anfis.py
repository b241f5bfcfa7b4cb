"""Adaptive neuro-fuzzy inference: first-order Sugeno rules with Gaussian memberships.

Subtractive clustering (Chiu) places the rules. Hybrid learning (Jang) then alternates least
squares for the rules' linear outputs with a gradient step for their centres and widths.
"""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from labapp.core import Floats

# Chiu's constants: the reach of a chosen centre's suppression, and the shares of the first
# centre's potential above which a point is always taken and below which the search ends.
_SQUASH, _ACCEPT, _REJECT = 1.25, 0.5, 0.15
Partition = Literal["subtractive", "grid", "fcm"]

_FIRST_STEP = 0.05  # length of a gradient step, with inputs scaled to a range of 1


@dataclass(frozen=True)
class Rules:
    """The fuzzy sets of each rule, over inputs scaled to a range of 1."""

    centres: Floats  # (rules, inputs)
    widths: Floats  # (rules, inputs): standard deviations

    def firing(self, inputs: Floats) -> Floats:
        """Map (inputs, rows) to firing strengths (rules, rows) that sum to 1 on each row."""
        sharpness = 0.5 / self.widths**2
        pull = sharpness * self.centres
        log = 2 * pull @ inputs - sharpness @ inputs**2
        log -= (pull * self.centres).sum(axis=1, keepdims=True)
        # Relative to the strongest rule, so that a row far from all of them is not 0 / 0.
        # The lower limit keeps out denormal numbers, which are very slow.
        strength = np.exp(np.maximum(log - log.max(axis=0), -50.0))
        return np.asarray(strength / strength.sum(axis=0))


@dataclass(frozen=True)
class Anfis:
    """A fitted rule base."""

    x_mean: Floats
    x_range: Floats
    rules: Rules
    consequents: Floats  # (rules, inputs + 1): slopes, then the constant

    def predict(self, x: Floats) -> Floats:
        """Map (rows, inputs) to (rows,)."""
        inputs = ((x - self.x_mean) / self.x_range).T
        outputs = self.consequents[:, :-1] @ inputs + self.consequents[:, -1:]
        return np.asarray((self.rules.firing(inputs) * outputs).sum(axis=0))


def subtractive_centres(
    points: Floats, radius: float, max_rules: int, max_points: int = 256
) -> Floats:
    """Return cluster centres among `points` (rows, inputs), densest first.

    The cost grows with the square of the rows, so at most `max_points` evenly spaced ones count.
    """
    points = points[:: -(-len(points) // max_points)]
    square = (points**2).sum(axis=1)
    distance2 = np.maximum(square[:, None] + square - 2 * points @ points.T, 0) / radius**2
    potential = np.exp(-4 * np.minimum(distance2, 10.0)).sum(axis=1)
    first = potential.max()
    chosen: list[int] = []
    while len(chosen) < max_rules:
        best = int(potential.argmax())
        share = potential[best] / first
        if share < _REJECT:
            break
        if share > _ACCEPT or np.sqrt(distance2[best, chosen].min()) + share >= 1:
            chosen.append(best)
            potential -= potential[best] * np.exp(-4 * distance2[best] / _SQUASH**2)
        else:
            potential[best] = 0
    return points[chosen]


def fuzzy_c_means(points: Floats, clusters: int, seed: int) -> Rules:
    """Return Bezdek's fuzzy clusters of `points` (rows, inputs), with their spreads as widths."""
    membership = np.random.default_rng(seed).dirichlet(np.ones(clusters), len(points)).T
    for _ in range(100):
        share = membership**2 / (membership**2).sum(axis=1, keepdims=True)
        centres = share @ points
        distance2 = (
            (points**2).sum(axis=1) - 2 * centres @ points.T + (centres**2).sum(axis=1)[:, None]
        )
        nearness = 1 / np.maximum(distance2, 1e-12)
        membership = nearness / nearness.sum(axis=0)
    return Rules(centres, np.sqrt(np.maximum(share @ points**2 - centres**2, 0.05**2)))


def _first_rules(
    inputs: Floats, partition: Partition, radius: float, max_rules: int, seed: int
) -> Rules:
    if partition == "fcm":
        return fuzzy_c_means(inputs.T, max_rules, seed)
    if partition == "grid":  # a low and a high set for each input, which cross at one half
        centres = np.array(list(product(*zip(inputs.min(axis=1), inputs.max(axis=1), strict=True))))
        return Rules(centres, np.full_like(centres, 0.5 / np.sqrt(2 * np.log(2))))
    found = subtractive_centres(inputs.T, radius, max_rules)
    return Rules(found, np.full_like(found, radius / np.sqrt(8)))


def _backpropagate(
    rules: Rules, extended: Floats, y: Floats, weights: Floats, epochs: int
) -> tuple[Rules, Floats]:
    """Descend the gradient in all parameters at once, with Adam's step sizes."""
    inputs, count = extended[:-1], len(extended) - 1
    # Each row is a rule: its centres, log widths and consequents.
    point = np.hstack(
        [rules.centres, np.log(rules.widths), np.zeros((len(rules.centres), count + 1))]
    )
    rate = np.r_[
        np.full(2 * count, 0.003),
        0.02 * y.std() / inputs.std(axis=1).clip(min=0.01),
        0.003 * y.std(),
    ]
    mean, square = np.zeros_like(point), np.zeros_like(point)
    for epoch in range(1, epochs + 1):
        rules = Rules(point[:, :count], np.exp(point[:, count : 2 * count]))
        firing, outputs = rules.firing(inputs), point[:, 2 * count :] @ extended
        error = weights * ((firing * outputs).sum(axis=0) - y)
        gradient = np.hstack(
            [
                *premise_gradient(rules, inputs, firing, outputs, error),
                (firing * error) @ extended.T,
            ]
        )
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        point = point - rate * mean / (1 - 0.9**epoch) / (
            np.sqrt(square / (1 - 0.999**epoch)) + 1e-12
        )
    return Rules(point[:, :count], np.exp(point[:, count : 2 * count])), point[:, 2 * count :]


def premise_gradient(
    rules: Rules, inputs: Floats, firing: Floats, outputs: Floats, weighted_error: Floats
) -> tuple[Floats, Floats]:
    """Return the gradient of half the weighted squared error by centres and by log widths.

    `outputs` (rules, rows) are the rules' own answers; the error is prediction minus target.
    """
    blame = firing * (outputs - (firing * outputs).sum(axis=0)) * weighted_error
    total = blame.sum(axis=1, keepdims=True)
    first, second = blame @ inputs.T, blame @ (inputs**2).T
    c = rules.centres
    return (
        (first - c * total) / rules.widths**2,
        (second - 2 * c * first + c**2 * total) / rules.widths**2,
    )


def fit_anfis(
    x: Floats,
    y: Floats,
    weights: Floats | None = None,
    *,
    partition: Partition = "subtractive",
    training: Literal["hybrid", "backpropagation"] = "hybrid",
    seed: int = 0,
    radius: float = 0.5,
    max_rules: int = 16,
    epochs: int = 10,
    ridge: float = 1e-6,
) -> Anfis:
    """Fit `y` (rows,) to `x` (rows, inputs), keeping the epoch with the lowest weighted error.

    `radius` is a cluster's reach as a share of each input's range. `ridge`, a share of the total
    weight, keeps a rule that few rows fire from taking wild slopes.
    """
    weights = np.ones(len(y)) if weights is None else weights
    root_weight = np.sqrt(weights)
    extended = np.ones((x.shape[1] + 1, len(y)))
    inputs = extended[:-1]
    inputs[:] = x.T
    x_mean, x_range = inputs.mean(axis=1), np.ptp(inputs, axis=1)
    x_range[x_range == 0] = 1.0
    inputs -= x_mean[:, None]
    inputs /= x_range[:, None]
    weighted = extended * root_weight

    rules = _first_rules(inputs, partition, radius, max_rules, seed)
    centres = rules.centres
    if training == "backpropagation":
        return Anfis(x_mean, x_range, *_backpropagate(rules, extended, y, weights, epochs))
    penalty = ridge * weights.sum() * np.eye(len(centres) * len(extended))
    step = _FIRST_STEP
    fits: list[tuple[float, Anfis]] = []
    while True:
        firing = rules.firing(inputs)
        design = (firing[:, None] * weighted).reshape(-1, len(y))
        solution = np.linalg.solve(design @ design.T + penalty, design @ (y * root_weight))
        consequents = solution.reshape(len(centres), -1)
        outputs = consequents @ extended
        error = (firing * outputs).sum(axis=0) - y
        fits.append((float(weights @ error**2), Anfis(x_mean, x_range, rules, consequents)))
        if len(fits) >= epochs or len(centres) == 1:  # one rule always fires fully
            break
        if len(fits) > 1:
            step *= 1.1 if fits[-1][0] < fits[-2][0] else 0.5
        by_centre, by_width = premise_gradient(rules, inputs, firing, outputs, weights * error)
        length = np.sqrt((by_centre**2).sum() + (by_width**2).sum())
        if length == 0:
            break
        rules = Rules(
            rules.centres - step * by_centre / length,
            rules.widths * np.exp(-step * by_width / length),
        )
    return min(fits, key=lambda fit: fit[0])[1]
