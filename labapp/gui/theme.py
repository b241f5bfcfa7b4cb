"""Colours and signs. Colour is kept for what is abnormal, and always comes with a word."""

from collections.abc import Mapping
from dataclasses import dataclass

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from labapp.testlog import Kind, State
from labapp.workflows.viewing.tiles import ENDED, NOT_MEASURED, VOLTAGE_OFF

_SIGNS: Mapping[str, str] = {
    State.NORMAL: "Normal",
    NOT_MEASURED: "Not measured",
    ENDED: "Ended",
    VOLTAGE_OFF: "○ Voltage off",
    State.WATCH: "◆ WATCH",
    State.WARNING: "▲ WARNING",
    State.FLASHED_OVER: "✖ FLASHED OVER",
    State.DISCONNECTED: "○ Disconnected",
    Kind.POSSIBLE_FLASHOVER: "◇ POSSIBLE FLASHOVER",
}
# Background and text, by an alarm's name. Any other name is a fault.
_ALARM_COLOURS: Mapping[str, tuple[str, str]] = {
    State.WATCH: ("#ffc83d", "#1b1b1b"),
    State.WARNING: ("#d32f2f", "#ffffff"),
    State.FLASHED_OVER: ("#5b1a6e", "#ffffff"),
    Kind.POSSIBLE_FLASHOVER: ("#d9b3e6", "#1b1b1b"),
}
_FAULT_COLOURS = ("#f57c00", "#1b1b1b")
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#888888", "#b8a800")


@dataclass(frozen=True)
class Theme:
    """The neutral colours."""

    window: str
    panel: str
    text: str
    faint: str
    line: str
    forecast: str

    def colours(self, name: str) -> tuple[str, str]:
        """Return the background and the text colour of a state or a fault."""
        if name == State.NORMAL:
            return self.panel, self.text
        if name in (State.DISCONNECTED, NOT_MEASURED, ENDED, VOLTAGE_OFF):
            return self.window, self.faint
        return _ALARM_COLOURS.get(name, _FAULT_COLOURS)

    def apply(self) -> None:
        """Colour the whole application."""
        palette = QPalette(QColor(self.panel), QColor(self.window))
        role = QPalette.ColorRole
        for roles, colour in (
            ((role.Base, role.ToolTipBase), self.panel),
            ((role.AlternateBase,), self.window),
            ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText), self.text),
            ((role.PlaceholderText,), self.faint),
            ((role.Mid,), self.line),
            ((role.Highlight, role.Accent), self.forecast),
            ((role.HighlightedText,), self.panel),
        ):
            for each in roles:
                palette.setColor(each, QColor(colour))
        for each in (role.Text, role.WindowText, role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(self.faint).lighter(115))
        if QApplication.style().name() != "fusion":
            QApplication.setStyle("fusion")
        QApplication.setPalette(palette)
        for widget in QApplication.allWidgets():
            if sheet := widget.styleSheet():  # such a widget would keep the colours it had
                widget.setStyleSheet(sheet)


LIGHT = Theme("#eceef0", "#ffffff", "#1c2127", "#68717b", "#cfd4d9", "#1f6fb5")
DARK = Theme("#181b1f", "#23272d", "#e6e9ec", "#939ca6", "#3b424a", "#6cb2f0")


def sign(name: str) -> str:
    """Return a state or an alarm's name as it is shown."""
    return _SIGNS.get(name, f"■ {name.upper()}")


def series_colour(index: int) -> str:
    """Return an insulator's colour where several share a plot."""
    return _SERIES[index % len(_SERIES)]
