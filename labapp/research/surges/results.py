"""Surge results as tables and figures."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labapp.core import Floats
from labapp.research.surges.evaluation import labelled_windows, time_folds
from labapp.research.surges.hours import COUNTS, LEVELS, Hours

_LEVEL_COLOURS = ("#c6dbef", "#6baed6", "#2171b5", "#f16913", "#a50f15")
HEADINGS = (
    "Model",
    "Settings",
    "Accuracy",
    "Macro F1",
    "Cross-entropy",
    "Cosine",
    "MAE",
    "MSE",
    "Time (s)",
)
_SCORES = ("accuracy", "macro_f1", "cross_entropy", "cosine_proximity", "mae", "mse")


def mark(hours: Hours) -> str:
    """Return the label of simulated figures, or nothing."""
    return " (SIMULATED data)" if hours.simulated else ""


def cells(row: dict[str, Any]) -> list[str]:
    """Return a result under `HEADINGS`."""
    settings = row["settings"]
    text = "{window} h, {layers} x {units} units".format(**settings) if "units" in settings else ""
    text += (
        ", {convolutions} x {filters} filters".format(**settings)
        if row["model"] == "cnn-gru"
        else ""
    )
    return [row["model"], text, *(f"{row[key]:.3f}" for key in _SCORES), f"{row['fit_s']:.1f}"]


def training_figure(hours: Hours, results: list[dict[str, Any]]) -> Figure:
    """Return the Pearson matrix of a training part, and the confusion matrix of the best model."""
    window = max(row["settings"]["window"] for row in results)
    features, ends = labelled_windows(hours, window)
    pearson = hours.table.iloc[time_folds(ends, 1, window)[0][0]][["level", *features]].corr()
    best = max(
        (row for row in results if row["model"] != "last-hour"), key=lambda row: row["macro_f1"]
    )
    figure = Figure(figsize=(13, 5.5 + len(pearson) / 12), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(1.4, 1))
    names = [str(name).replace("$", r"\$") for name in pearson.columns]
    _matrix(left, pearson.to_numpy(), pearson.to_numpy(), names, "{:.2f}", "RdBu_r", -1)
    left.tick_params(axis="x", labelrotation=90)
    left.set_title("Pearson correlation, in the first four fifths of the hours")
    confusion = np.array(best["confusion"])
    shares = confusion / confusion.sum(axis=1, keepdims=True).clip(min=1)
    _matrix(right, shares, confusion, list(map(str, range(LEVELS))), "{:,}", "Blues", 0)
    right.set(
        title=f"{best['model']}, on unseen hours", xlabel="Predicted level", ylabel="Observed level"
    )
    figure.suptitle(f"Surge levels{mark(hours)}")
    return figure


def _matrix(
    axes: Axes,
    shade: Floats,
    values: Floats,
    names: list[str],
    form: str,
    colours: str,
    least: float,
) -> None:
    axes.figure.colorbar(axes.imshow(shade, colours, vmin=least, vmax=1), ax=axes, shrink=0.7)
    axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(len(names)), names)
    for (row, column), value in np.ndenumerate(values) if len(names) <= 14 else ():
        colour = "white" if abs(shade[row, column]) > 0.6 else "black"
        axes.text(
            column, row, form.format(value), ha="center", va="center", fontsize=8, color=colour
        )


def levels_figure(classified: Hours) -> Figure:
    """Return expected against observed levels by the hour."""
    table = classified.table.asfreq("h")  # so that a gap breaks the lines
    figure = Figure(figsize=(12, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(
        table.index,
        table["expected"],
        step="post",
        color="#9cc3e6",
        label="expected from the weather",
    )
    if "level" in table:
        axes.step(
            table.index, table["level"], "black", where="post", linewidth=0.7, label="observed"
        )
        worse = table[table["unexplained"] == 1]
        axes.plot(
            worse.index,
            worse["level"],
            "^",
            color="#d32f2f",
            label="worse than the weather explains",
        )
    axes.set(ylim=(-0.2, LEVELS - 0.6), ylabel="Level")
    axes.set_title(f"Hourly surge level{mark(classified)}", loc="left")
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def counts_figure(hours: Hours, edges_ma: Sequence[float], dated: bool) -> Figure:
    """Return how many records of each hour reached each level, by the clock if that is known."""
    table = hours.table[list(COUNTS)].asfreq("h")  # so that a gap stays empty
    clock = [*table.index, table.index[-1] + timedelta(hours=1)]
    edges = np.array(clock) if dated else np.arange(len(clock))
    figure = Figure(figsize=(12, 2.2), layout="constrained")
    axes, below = figure.subplots(), np.zeros(len(table))
    for name, edge_ma, colour in zip(COUNTS, edges_ma, _LEVEL_COLOURS, strict=True):
        above = below + table[name].to_numpy(float)
        label = f"from {edge_ma:g} mA"
        axes.stairs(above, edges, baseline=below, fill=True, color=colour, label=label)
        below = above
    axes.set(ylabel="Records with a surge", ylim=(0, 1.05 * np.nanmax(below, initial=1)))
    axes.set_xlabel("" if dated else "Test time (h)")
    none = "" if np.nansum(below) else ": none so far"
    axes.set_title(f"Surges in each hour, by their peak{mark(hours)}{none}", loc="left")
    figure.legend(loc="outside right upper", frameon=False)
    return figure
