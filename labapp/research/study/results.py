"""A study as a table, a file and a figure."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from labapp.research.study.run import Study

HEADINGS = ("Model", "Settings", "RMSE (mA)", "MAE (mA)", "MAPE", "R²", "Time (s)", "Remark")
_MOST_PANELS = 8
_CLOSE_UP = 120


def title(study: Study) -> str:
    """Return what was studied, and how."""
    mark = " (SIMULATED data)" if study.series.simulated else ""
    return f"{study.series.name}{mark}, {study.protocol} protocol, {study.horizon_s:g} s ahead"


def cells(row: dict[str, Any]) -> list[str]:
    """Return a result under `HEADINGS`."""
    remarks = ["LOOKS AHEAD"] if row["looks_ahead"] else []
    if verdict := row["against_persistence"]:
        remarks.append(f"{verdict} (p = {row['p_value']:.2g})")
    if row["runs"] > 1:
        remarks.append(
            f"{row['runs']} runs: median {row['rmse_median']:.2e}, deviation "
            f"{row['rmse_deviation']:.1e}, variance {row['rmse_variance']:.1e}"
        )
    numbers = [
        f"{row['rmse']:.2e}",
        f"{row['mae']:.2e}",
        f"{100 * row['mape']:.2f} %",
        f"{row['r2']:.4f}",
        f"{row['fit_s']:.2f}",
    ]
    return [row["model"], _settings(row), *numbers, "; ".join(remarks)]


def _settings(row: dict[str, Any]) -> str:
    return ", ".join(
        value if isinstance(value, str) else f"{key} {value:g}"
        for key, value in row["settings"].items()
    )


def write_csv(study: Study, path: Path) -> None:
    """Write a line per result."""
    about = {
        "protocol": study.protocol,
        "horizon_s": study.horizon_s,
        "simulated": study.series.simulated,
    }
    pd.DataFrame([row | {"settings": _settings(row)} | about for row in study.results]).to_csv(
        path, index=False
    )


def _persistence(study: Study, row: dict[str, Any]) -> float:
    """Return the RMSE of persistence on the series that a row was scored against."""
    settings = {"depth": row["settings"]["depth"]} if row["looks_ahead"] else {}
    return next(
        float(each["rmse"])
        for each in study.results
        if "persistence" in each["model"] and each["settings"] == settings
    )


def figure(study: Study) -> Figure:
    """Return observed against predicted, for the best settings of each model."""
    best: dict[str, int] = {}
    for n in sorted(range(len(study.results)), key=lambda n: study.results[n]["rmse"]):
        best.setdefault(study.results[n]["model"], n)
    shown = sorted(best.values(), key=lambda n: ("persistence" in study.results[n]["model"], n))[
        :_MOST_PANELS
    ]
    drawing = Figure(figsize=(11, 0.7 + 1.7 * len(shown)), layout="constrained")
    for panels, n in zip(
        drawing.subplots(len(shown), 2, squeeze=False, width_ratios=(2, 1)), shown, strict=True
    ):
        row, curve = study.results[n], study.curves[n]
        time_h = study.series.time_s[curve["target"]] / 3600
        for axes, part in zip(panels, (slice(None), slice(-_CLOSE_UP, None)), strict=True):
            for key, colour in (("observed", "black"), ("predicted", "#d55e00")):
                axes.plot(
                    time_h[part], np.array(curve[key])[part], colour, linewidth=0.6, label=key
                )
        mark = "; LOOKS AHEAD, against the filtered series" if row["looks_ahead"] else ""
        scores = f"RMSE {row['rmse']:.2e} mA, persistence {_persistence(study, row):.2e}"
        panels[0].set_title(f"{row['model']}: {scores}{mark}", loc="left", fontsize=9)
        panels[0].set_ylabel("mA")
        panels[1].set_title("The last steps", loc="left", fontsize=9)
    drawing.suptitle(title(study), parse_math=False)
    drawing.supxlabel("Test time (h)", fontsize=10)
    drawing.legend(
        *drawing.axes[0].get_legend_handles_labels(),
        loc="outside lower right",
        ncols=2,
        frameon=False,
    )
    return drawing
