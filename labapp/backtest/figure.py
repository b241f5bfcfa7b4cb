"""The figure of a backtest: currents, alarms and flashovers."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from labapp.backtest.run import Backtest, InsulatorResult
from labapp.core import UserError
from labapp.core.envelope import outline
from labapp.testlog import State

_COLOURS = {State.WATCH: "#ffe08a", State.WARNING: "#f08a7c"}
_COLUMNS = 3000  # of the envelope, more than the figure has pixels
_MAX_PANELS = 200


def draw_backtests(results: Mapping[str, Backtest]) -> Figure:
    """Return a panel for each insulator of each named session."""
    panels = [(name, r, i) for name, r in results.items() for i in r.insulators]
    if len(panels) > _MAX_PANELS:
        raise UserError(f"--plot draws up to {_MAX_PANELS} insulators. Give fewer sessions.")
    figure = Figure(figsize=(12, 0.8 + 2.0 * len(panels)), layout="constrained")
    for axes, (name, result, insulator) in zip(
        figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True
    ):
        mark = " (SIMULATED)" if result.header.origin == "simulated" else ""
        axes.set_title(f"{name}{mark}: {insulator.name}", loc="left", fontsize=10, parse_math=False)
        draw_insulator(axes, result, insulator)
    figure.supxlabel("Test time (h)", fontsize=10)
    legend = [Patch(color=colour, label=level.value) for level, colour in _COLOURS.items()]
    flashover = Line2D([], [], color="black", linestyle="--", label="flashover")
    figure.legend(handles=[*legend, flashover], loc="outside upper right", ncols=3, frameon=False)
    return figure


def draw_insulator(
    axes: Axes,
    result: Backtest,
    insulator: InsulatorResult,
    colours: Mapping[State, str] = _COLOURS,
) -> None:
    """Draw an insulator's current over its alarms, with its flashovers."""
    last_h = result.time_s[-1] / 3600
    time_s, line = outline(result.time_s, insulator.current_ma, result.header.interval_s, _COLUMNS)
    axes.plot(time_s / 3600, line, color="black", linewidth=0.5)
    for episode in sorted(insulator.episodes, key=lambda episode: episode.level is State.WARNING):
        end_h = last_h if episode.end_s is None else episode.end_s / 3600
        axes.axvspan(episode.start_s / 3600, end_h, color=colours[episode.level], linewidth=0.5)
    for flashover_s in insulator.flashovers_s:
        axes.axvline(flashover_s / 3600, color="black", linestyle="--", linewidth=1)
    axes.margins(y=0.15)
    axes.set(ylabel="mA", xlim=(0, max(last_h, 1 / 60)), ylim=(0, None))
