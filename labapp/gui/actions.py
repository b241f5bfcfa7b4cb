"""The menus and the tool bar."""

from collections.abc import Callable

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QToolBar

# Menu, text, shortcut and explanation, by name.
_ACTIONS = {
    "home": ("&File", "Sessions", "Ctrl+H", "Go back to the list of sessions."),
    "open": (
        "&File",
        "Open…",
        "Ctrl+O",
        "Replay a session, or import other programs' files. Or drop them here.",
    ),
    "export": ("&File", "Export…", "Ctrl+E", "Write records and events for other programs."),
    "report": ("&File", "Report…", "Ctrl+P", "Write this test's report as a PDF."),
    "verify": ("&File", "Verify", "", "Read this session against its checksums."),
    "picture": ("&File", "Save picture…", "Ctrl+Shift+S", "Save the plots as they are on screen."),
    "quit": ("&File", "Quit", "Ctrl+Q", "Close the window. Recording goes on."),
    "demo": (
        "&Test",
        "Run a demo",
        "",
        "A simulated test, sped up: a flashover within two minutes.",
    ),
    "start": ("&Test", "New test…", "Ctrl+N", "Enter the specimens, check the rig and record."),
    "switch_off": ("&Test", "Switch off…", "F6", "Announce that the voltage is switched off."),
    "pause": ("&Test", "Pause…", "", "Stop recording for now."),
    "resume": ("&Test", "Resume", "Ctrl+R", "Carry this test on."),
    "end": ("&Test", "End test…", "", "Stop for good, and seal the session."),
    "note": ("&Test", "Note…", "F2", "Write a note in the logbook."),
    "salinity": ("&Test", "Salinity…", "F3", "Log a salinity step."),
    "limits": (
        "&Test",
        "Alarm settings…",
        "F4",
        "Change them for this test, or try others on a replay.",
    ),
    "replay": ("&Test", "Replay", "", "Replay this test."),
    "setup": ("&Rig", "Set up a rig…", "", "Choose the NI device, its inputs and the shunts."),
    "calibrate": ("&Rig", "Calibrate…", "", "Zero the inputs and measure their gain."),
    "equipment": ("&Rig", "Outputs, meters and folders…", "", "Set them up, and try each."),
    "procedures": ("&Rig", "Procedures…", "", "Check a procedure's figures, or make your own."),
    "messages": ("&Rig", "Messages…", "", "Send alarms to phones and inboxes."),
    "study": ("&Analyse", "Model study…", "", "Compare forecasters on this test."),
    "surges": (
        "&Analyse",
        "Surge levels…",
        "",
        "Train a classifier of hourly surge levels from weather.",
    ),
    "dark": ("&View", "Light or dark", "Ctrl+D", "Change the colours."),
    "full": ("&View", "Full screen", "F11", "Fill the screen, or stop doing so."),
    "manual": ("&Help", "Manual", "F1", "Read the manual. It needs no internet."),
    "about": ("&Help", "About", "", "Show the version."),
}
_ON_THE_BAR = (
    "home",
    "switch_off",
    "pause",
    "resume",
    "end",
    "note",
    "salinity",
    "limits",
    "replay",
    "report",
)
_ALWAYS_USABLE = (
    "open",
    "quit",
    "equipment",
    "procedures",
    "messages",
    "surges",
    "dark",
    "full",
    "manual",
    "about",
)

_BAR_STYLE = (
    "QToolBar {border: none; padding: 0; spacing: 4px}"
    "QToolButton {background: palette(base); border: 1px solid palette(placeholder-text); "
    "border-radius: 4px; padding: 1px 6px; margin: 1px 0}"
    "QToolButton:hover {border-color: palette(highlight)}"
    "QToolButton:pressed {background: palette(mid)}"
)


class Actions(dict[str, QAction]):
    """Every action, by name. The tool bar shows only those that can be used."""

    def __init__(self, window: QMainWindow, **slots: Callable[[], object]) -> None:
        menus = {
            title: window.menuBar().addMenu(title)
            for title in dict.fromkeys(a[0] for a in _ACTIONS.values())
        }
        for name, (menu, text, key, tip) in _ACTIONS.items():
            action = self[name] = QAction(text, window)
            menus[menu].addAction(action)
            action.setShortcut(key)
            action.setStatusTip(tip)
            action.triggered.connect(lambda _=False, slot=slots[name]: slot())
        # In the menu bar's free corner, because a small screen has no height to spare.
        self._bar = QToolBar(window)
        self._bar.setStyleSheet(_BAR_STYLE)
        window.menuBar().setCornerWidget(self._bar)
        self._menu_bar = window.menuBar()

    def enable(self, usable: set[str]) -> None:
        """Switch these actions on, and off the others that depend on the test."""
        for name, action in self.items():
            action.setEnabled(name in usable or name in _ALWAYS_USABLE)
        for name in _ON_THE_BAR:
            self._bar.removeAction(self[name])
        self._bar.addActions([self[name] for name in _ON_THE_BAR if self[name].isEnabled()])
        self._menu_bar.setCornerWidget(self._bar)
        self._menu_bar.adjustSize()
