"""The strip above the tiles: what the recorder and the whole chamber are doing."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy, QVBoxLayout, QWidget

from labapp.gui.fitting import FittedLabel
from labapp.gui.theme import Theme
from labapp.gui.widgets import column, label, row
from labapp.workflows.viewing.chamber import RECORDING, ChamberView, Figure
from labapp.workflows.viewing.timeline import Timeline

_BADGE = "background: {}; color: {}; border-radius: 4px; padding: 2px 8px"


class Cell(QWidget):
    """A large value under a small caption."""

    def __init__(self) -> None:
        super().__init__()
        self.caption, self.value = label("", 0.9), label("", 1.7, bold=True)
        self._style = ""
        lines = QVBoxLayout(self)
        lines.setContentsMargins(0, 0, 0, 0)
        lines.setSpacing(0)
        lines.addWidget(self.caption)
        lines.addWidget(self.value)

    def display(self, figure: Figure | None, theme: Theme) -> None:
        """Show a figure, or nothing."""
        self.setVisible(figure is not None)
        if figure:
            self.caption.setText(figure.caption)
            self.value.setText(figure.value)
            style = "background: {}; color: {}".format(*theme.colours("fault"))
            _restyle(self.value, style if figure.wrong else "")


class Strip(QWidget):
    """The badge, the voltage, the salinity, the clocks and the conditions."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        marks = [] if timeline.live else ["REPLAY"]
        marks += ["SIMULATED"] if timeline.header.origin == "simulated" else []
        self.badge = label("", 1.1 if marks else 1.5, bold=True)
        self.mark = label(" · ".join(marks), 1.1 if timeline.live else 1.4, bold=True)
        self.mark.setStyleSheet(_BADGE.format("#1f6fb5", "white"))
        self.voltage, self.salinity, self.energised, self.left = (Cell() for _ in range(4))
        self.energised.setToolTip(
            "The time recorded under voltage, and that since the first record"
        )
        self.conditions = FittedLabel(0.95, lines=2)
        sheet, other = (
            timeline.header.sheet,
            "other alarm settings" if timeline.other_alarms else "",
        )
        names = (sheet.name or timeline.path.name, sheet.customer, other)
        self.title, self.health = FittedLabel(1.1, bold=True), FittedLabel(0.95)
        self.title.setText(", ".join(filter(None, names)))
        for each in (self.badge, self.mark):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for text in (self.title, self.health):
            text.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)

        cells = (self.voltage, self.salinity, self.energised, self.left)
        line = row(column(self.badge, self.mark), *cells)
        line.addWidget(self.conditions, 1)
        line.addWidget(column(self.title, self.health), 1)
        line.setSpacing(16)
        self.setLayout(line)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.badge.setVisible(timeline.live)
        self.mark.setVisible(bool(marks))

    def display(self, view: ChamberView, theme: Theme) -> None:
        """Show the latest of everything."""
        self.badge.setText(view.badge)
        colours = {RECORDING: ("#1b7f3b", "white"), "ENDED": (theme.line, theme.text)}
        _restyle(self.badge, _BADGE.format(*colours.get(view.badge, theme.colours("fault"))))
        self.voltage.display(view.voltage, theme)
        self.salinity.display(view.salinity, theme)
        self.energised.display(view.energised, theme)
        self.left.display(view.left, theme)
        self.conditions.setText(view.conditions)


def _restyle(text: QLabel, style: str) -> None:
    if style != text.styleSheet():  # setting it is slow
        text.setStyleSheet(style)
