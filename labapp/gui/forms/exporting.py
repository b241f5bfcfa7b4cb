"""Choosing what to export."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from labapp.core import QUANTITIES, UserError
from labapp.formats.units import parse_test_time
from labapp.formats.writers import exporting
from labapp.gui import dialogs
from labapp.gui.forms.form import Form
from labapp.gui.jobs import Job
from labapp.gui.widgets import choice, row
from labapp.workflows import files
from labapp.workflows.viewing.timeline import Timeline


class ExportForm(Form):
    """A stretch of time, some insulators and some quantities."""

    def __init__(self, parent: QWidget, timeline: Timeline, say: Callable[[str], object]) -> None:
        super().__init__(parent, "Export", "Export…")
        self._path, self._say = timeline.path, say
        kinds = {"CSV": ".csv", "Excel": ".xlsx", "TDMS": ".tdms", "MATLAB": ".mat"}
        self.kind = choice(kinds, "Format")
        self.comma = QCheckBox("Decimal comma")
        self.fields.addRow("Format", row(self.kind, self.comma, None))
        self.first = self.field("From", hint="the start, or a test time such as 2:30")
        self.last = self.field("To", hint="the end")
        self.positions = _ticks(
            {name: n for n, name in enumerate(timeline.header.names, 1)}, len(timeline.header.names)
        )
        names = [name for name in QUANTITIES if name in timeline.series.quantities]
        self.quantities = _ticks({QUANTITIES[name].title: name for name in names}, 1)
        self.body.addLayout(row(self.positions, self.quantities))
        self.kind.currentIndexChanged.connect(lambda index: self.comma.setEnabled(index == 0))

    def submit(self) -> None:
        last = self.last.text().strip()
        selection = exporting.Selection(
            parse_test_time(self.first.text().strip() or "0", "From:"),
            parse_test_time(last, "To:") if last else math.inf,
            _ticked(self.positions),
            _ticked(self.quantities),
            self.comma.isChecked(),
        )
        if not (selection.positions and selection.quantities):
            raise UserError("Tick at least one insulator and one quantity.")
        path, say, suffix = self._path, self._say, self.kind.currentData()
        if out := dialogs.save_as(
            self, path.with_suffix(suffix), f"{self.kind.currentText()} (*{suffix})"
        ):
            Job(
                self.parentWidget() or self,
                "Exporting…",
                lambda progress: files.export(path, out, selection, progress),
                lambda _: say(f"Wrote {out}"),
            )


def _ticks(options: Mapping[str, object], ticked: int) -> QListWidget:
    ticks = QListWidget()
    for n, (text, value) in enumerate(options.items()):
        item = QListWidgetItem(text, ticks)
        item.setData(Qt.ItemDataRole.UserRole, value)
        item.setCheckState(Qt.CheckState.Checked if n < ticked else Qt.CheckState.Unchecked)
    return ticks


def _ticked(ticks: QListWidget) -> list[Any]:
    items = map(ticks.item, range(ticks.count()))
    return [
        i.data(Qt.ItemDataRole.UserRole) for i in items if i.checkState() is Qt.CheckState.Checked
    ]
