"""The forecasters of the comparison. Each is fitted to standardised changes."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from labapp.core import Floats
from labapp.monitor.forecast import fit_anfis, fit_gmdh
from labapp.research import neural

Settings = Mapping[str, Any]
Predict = Callable[[Floats], Floats]

ENSEMBLES = ("bagging", "boosting", "subspace", "stacking")
# Each model's settings, with the default first and then every other allowed value.
CHOICES: dict[str, dict[str, tuple[Any, ...]]] = {
    "persistence": {},
    "linear": {},
    "gmdh": {"layers": (2, *range(1, 9)), "neurons": (80, *range(2, 101))},
    "anfis": {
        "partition": ("subtractive", "grid", "fcm"),
        "training": ("hybrid", "backpropagation"),
        "radius": (0.2, *(n / 20 for n in range(1, 41))),
    },
    "lstm": {
        "layers": (1, 2, 3, 4),
        "units": (50, *range(1, 201)),
        "optimiser": ("sgdm", "adam", "rmsprop"),
    },
    **{name: {"kernel": ("linear", "rbf", "polynomial")} for name in ENSEMBLES},
}
# What the causal protocol tries when it is not told.
CANDIDATES: dict[str, dict[str, tuple[Any, ...]]] = {
    "gmdh": {"layers": (1, 2, 3, 4), "neurons": (10, 80)},
    "anfis": {"radius": (0.2, 0.6, 1.0)},
}
_MEMBERS = 10
_KERNEL_ROWS = 3000  # a kernel machine's cost grows faster than the square of its rows


def least_rows(family: str) -> int:
    """Return how many training rows a model needs."""
    return {"persistence": 1, "linear": 20, "lstm": 200}.get(family, 100)


def fit(family: str, settings: Settings, x: Floats, y: Floats, seed: int) -> Predict:
    """Return a function from (rows, lags), oldest first, to the change that follows."""
    if family == "persistence":
        return lambda new: np.zeros(len(new))
    spread = float(y.std()) or 1.0
    x, y = x / spread, y / spread
    inner = _fit_standardised(family, settings, x, y, seed)
    if family == "linear":
        return lambda new: spread * inner(new / spread)
    # Like the live models, none is asked about inputs beyond those it was fitted on.
    return lambda new: spread * inner((new / spread).clip(x.min(axis=0), x.max(axis=0)))


def _fit_standardised(family: str, settings: Settings, x: Floats, y: Floats, seed: int) -> Predict:
    if family == "linear":
        solution = np.linalg.lstsq(np.c_[x, np.ones(len(x))], y)[0]
        return lambda new: np.asarray(new @ solution[:-1] + solution[-1])
    if family == "gmdh":
        return fit_gmdh(
            x, y, max_layers=settings["layers"], neurons=settings["neurons"], ridge=1e-4
        ).predict
    if family == "anfis":
        return fit_anfis(
            x,
            y,
            partition=settings["partition"],
            training=settings["training"],
            radius=settings["radius"],
            max_rules=8,
            epochs=10 if settings["training"] == "hybrid" else 300,
            seed=seed,
        ).predict
    if family == "lstm":
        network = neural.Network(
            neural.Shape("lstm", settings["layers"], settings["units"]), x.shape[1], 1, 0, seed
        )
        network.fit(x[..., None], y, 30, settings["optimiser"])
        return lambda new: network.predict(new[..., None])[:, 0]
    return _fit_ensemble(family, settings["kernel"], x, y, seed)


def _fit_ensemble(family: str, kernel: str, x: Floats, y: Floats, seed: int) -> Predict:
    from sklearn import ensemble, linear_model, svm
    from sklearn.exceptions import ConvergenceWarning

    def machine(cost: float = 1.0) -> Any:
        if kernel == "linear":
            return svm.LinearSVR(
                C=cost, epsilon=0.1, loss="squared_epsilon_insensitive", dual=False
            )
        return svm.SVR(
            kernel={"polynomial": "poly"}.get(kernel, kernel),
            degree=2,
            coef0=1,
            C=cost,
            max_iter=200_000,
        )

    if kernel != "linear" and len(x) > _KERNEL_ROWS:
        rows = np.sort(np.random.default_rng(seed).choice(len(x), _KERNEL_ROWS, replace=False))
        x, y = x[rows], y[rows]
    members = [(f"cost {cost}", machine(cost)) for cost in (0.01, 0.1, 1.0)]
    model = {
        "bagging": ensemble.BaggingRegressor(machine(), _MEMBERS, random_state=seed),
        "boosting": ensemble.AdaBoostRegressor(
            machine(), n_estimators=_MEMBERS, learning_rate=0.1, random_state=seed
        ),
        "subspace": ensemble.BaggingRegressor(
            machine(), _MEMBERS, max_features=0.75, bootstrap=False, random_state=seed
        ),
        "stacking": ensemble.StackingRegressor(members, linear_model.Ridge(), cv=3),
    }[family]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # at max_iter
        model.fit(x, y)
    return lambda new: np.asarray(model.predict(new))
