"""The voltage and the salinity, under the currents and on their time axis."""

import numpy as np

from labapp.core import Bools, Floats
from labapp.gui.plots.panel import Marks, Panel
from labapp.gui.theme import Theme
from labapp.testlog import TestState

_VOLTAGE, _SALINITY = 0, 1
_SALT_COLOUR = "#009e73"
_HEIGHT_PX = (58, 110)


class ChamberPanel(Panel):
    """The voltage has the left scale, and the salinity the right."""

    def __init__(self, theme: Theme) -> None:
        super().__init__({_VOLTAGE: theme.text, _SALINITY: _SALT_COLOUR}, theme)
        self._theme = theme
        self.curves[_SALINITY].setPen(_SALT_COLOUR, width=2)
        self.backdrop.setZValue(1)
        right = self.getAxis("right")
        right.setStyle(showValues=True, maxTickLevel=0)
        right.setTextPen(_SALT_COLOUR)
        self.setMinimumHeight(_HEIGHT_PX[0])
        self.setPreferredHeight(_HEIGHT_PX[0])
        self.setMaximumHeight(_HEIGHT_PX[1])

    def draw(
        self,
        time_s: Floats,
        kv: Floats,
        joined: Bools,
        test: TestState,
        view_s: tuple[float, float],
        marks: Marks,
    ) -> None:
        """Draw a line of voltages, and the salinity steps up to the test's present."""
        top_kv = 1.25 * float(np.nanmax(kv, initial=test.set_kv or 0) or 1)
        self.curves[_VOLTAGE].setData(time_s, kv, connect=joined)
        steps = [step for step in test.salinity_steps if step.time_s <= min(view_s[1], test.end_s)]
        steps = steps[max(sum(step.time_s <= view_s[0] for step in steps) - 1, 0) :]
        kg_m3 = np.array([step.salinity_kg_m3 for step in steps])
        top_kg_m3 = 1.6 * float(kg_m3.max(initial=0) or 1)
        edges_s = np.clip([*(step.time_s for step in steps), test.end_s], *view_s)
        line = np.repeat(kg_m3 * top_kv / top_kg_m3, 2)
        self.curves[_SALINITY].setData(np.repeat(edges_s, 2)[1:-1], line)

        has_kv = bool(np.isfinite(kv).any())
        marks.legend = [
            ("kV" if has_kv else "kV not measured", self._theme.text),
            ("kg/m³" if steps else "salinity not logged", _SALT_COLOUR),
        ]
        marks.legend_below = True
        self._label("left", float(np.nanmax(kv)) if has_kv else None, 1.0)
        self._label("right", float(kg_m3.max()) if steps else None, top_kv / top_kg_m3)
        self.backdrop.marks = marks
        self.backdrop.update()
        self.vb.setRange(xRange=view_s, yRange=(-0.06 * top_kv, top_kv), padding=0)

    def _label(self, side: str, highest: float | None, scale: float) -> None:
        """So low a plot has room for one figure."""
        ticks = [] if highest is None else [(float(f"{highest:.3g}") * scale, f"{highest:.3g}")]
        if self.getAxis(side)._tickLevels != [ticks]:
            self.getAxis(side).setTicks([ticks])
