"""What `labapp backtest` says."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from labapp.backtest import Backtest, InsulatorResult, fixed_limits
from labapp.backtest.episodes import AlarmScore
from labapp.backtest.skill import Skill
from labapp.cli.output import print_table
from labapp.core import HORIZONS_S, Forecasts, hms


def as_json(results: Mapping[str, Backtest]) -> dict[str, Any]:
    """Return every session's insulators in one list, with the totals and the baselines."""
    insulators = [
        {
            "session": path,
            "origin": result.header.origin,
            "position": position,
            "name": insulator.name,
            "flashover_s": next(iter(insulator.flashovers_s), None),
            "flashovers_s": insulator.flashovers_s,
            "alarms": [asdict(episode) for episode in insulator.episodes],
            "watch": asdict(insulator.watch),
            "warning": asdict(insulator.warning),
            "forecast": [asdict(skill) for skill in insulator.skills],
        }
        for path, result in results.items()
        for position, insulator in enumerate(result.insulators, start=1)
    ]
    every = [insulator for result in results.values() for insulator in result.insulators]
    return {
        "insulators": insulators,
        "watch": asdict(AlarmScore.total([insulator.watch for insulator in every])),
        "warning": asdict(AlarmScore.total([insulator.warning for insulator in every])),
        "fixed_limits": [asdict(limit) for limit in fixed_limits(list(results.values()))],
    }


def show(results: Mapping[str, Backtest]) -> None:
    """Print the scores for people."""
    named: list[tuple[str, InsulatorResult]] = [
        (f"{Path(path).name}: {insulator.name}" if len(results) > 1 else insulator.name, insulator)
        for path, result in results.items()
        for insulator in result.insulators
    ]
    simulated = any(result.header.origin == "simulated" for result in results.values())
    mark = " (SIMULATED data)" if simulated else ""

    rows = [
        [
            name,
            ", ".join(map(hms, i.flashovers_s)) or "none",
            *i.warning.cells(),
            *i.watch.cells(),
        ]
        for name, i in named
    ]
    totals = [
        AlarmScore.total([getattr(i, level) for _, i in named]) for level in ("warning", "watch")
    ]
    rows.append(["All", "", *(cell for total in totals for cell in total.cells(shortest=True))])
    headings = [
        f"{level}\n{what}" for level in ("Warning", "Watch") for what in ("lead", "false", "count")
    ]
    print_table(f"Alarms{mark}", ["Insulator", "Flashover", *headings], rows)

    if limits := fixed_limits(list(results.values())):
        print_table(
            "Baseline: the best fixed current limit, chosen with hindsight",
            ["For a lead of", "Limit", "False", "Count"],
            [
                [
                    f"{x.lead_s:g} s",
                    f"{x.limit_ma:.4g} mA",
                    f"{x.false_s / 60:,.0f} min",
                    str(x.episodes),
                ]
                for x in limits
            ],
        )

    rows = [
        [name if skill is insulator.skills[0] else "", *skill.cells()]
        for name, insulator in named
        for skill in insulator.skills
    ]
    if not rows:
        print("Forecasts are scored from 30 min on, and there are none so late.")
        return
    title = f"Forecasts{mark}: a ratio under 1 beats persistence"
    print_table(title, ["Insulator", *Skill.HEADINGS], rows)


def write_forecasts(forecasts: Forecasts, path: Path) -> None:
    """Write one line for each forecast that was issued, in mA."""
    with path.open("w", encoding="ascii", newline="") as file:
        file.write("insulator,issued_s,horizon_s,lower,median,upper\n")
        for index in range(forecasts["median_ma"].shape[1]):
            row, horizon = np.nonzero(~np.isnan(forecasts["median_ma"][:, index]))
            columns = [forecasts.time_s[row], np.array(HORIZONS_S)[horizon]]
            columns += [forecasts[name][row, index, horizon] for name in Forecasts.COLUMNS[:3]]
            line = f"{index + 1},%.12g,%d,%.8g,%.8g,%.8g\n"
            file.writelines(map(line.__mod__, zip(*(c.tolist() for c in columns), strict=True)))
