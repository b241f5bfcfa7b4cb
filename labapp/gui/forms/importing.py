"""Importing, with a preview in which the columns are mapped."""

import math
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QTableWidgetItem,
    QWidget,
)

from labapp.core import local_now
from labapp.formats.importing.roles import ROLES, role_of
from labapp.formats.readers.pieces import Options, Piece
from labapp.formats.units import parse_duration, parse_moment
from labapp.gui.forms.form import Form
from labapp.gui.jobs import Job
from labapp.gui.widgets import choice, grid, label, row
from labapp.rig import Workspace
from labapp.workflows import files

_PREVIEW_ROWS = 8


class ImportForm(Form):
    """Shows the first rows as they are read. `done` is given the new session and any remarks."""

    closes_itself = True

    def __init__(
        self,
        parent: QWidget,
        paths: list[Path],
        workspace: Workspace,
        done: Callable[[Path, list[str]], object],
    ) -> None:
        super().__init__(parent, "Import " + ", ".join(path.name for path in paths[:3]), "Import")
        self._paths, self._workspace, self._done = paths, workspace, done
        self.roles: dict[str, QComboBox] = {}
        self.decimal = choice(
            {"Decimal mark: as found": None, "1.5": "point", "1,5": "comma"}, "Decimal mark"
        )
        self.dates = choice(
            {"Dates: as found": None, "Day first": "day-first", "Month first": "month-first"},
            "Dates",
        )
        self.unit = choice(
            {"Unit: as stated": None}
            | {f"{ROLES[u]}, if not stated": u for u in ("mA", "µA", "A", "V")},
            "Unit",
        )
        self.rig = choice(
            {"No rig": None} | {path.name: path for path in workspace.rigs()},
            "The rig whose shunts turn volts into currents",
        )
        self.fields.addRow("Read with", row(self.decimal, self.dates, self.unit, self.rig, None))
        self.interval = self.field(
            "Time between rows", hint="only if the file has no times, such as 1 s"
        )
        self.ignore_times = QCheckBox("Ignore the file's own times")
        self.fields.addRow("", self.ignore_times)
        self.starts = self.field("Began", hint="optional: 2022-04-18 08:00, with ; between files")
        self.sheet = self.field("Sheet", hint="only if a spreadsheet has several tables")
        self.fields.setRowVisible(self.sheet, paths[0].suffix.lower() == ".xlsx")
        self.found = label(wrap=True)
        self.preview = grid([])
        self.preview.setEditTriggers(self.preview.EditTrigger.NoEditTriggers)
        self.preview.horizontalHeader().setMinimumSectionSize(150)
        self.body.addWidget(self.found)
        self.body.addWidget(self.preview, 1)
        self.resize(980, 540)
        for changed in (
            self.decimal.activated,
            self.dates.activated,
            self.unit.activated,
            self.sheet.editingFinished,
        ):
            changed.connect(self._read)
        self._read()

    def _options(self, mapped: bool) -> Options:
        interval, starts = self.interval.text().strip(), self.starts.text().split(";")
        return Options(
            self.unit.currentData(),
            parse_duration(interval, "Time between rows:") if interval and mapped else None,
            {
                n: box.currentData()
                for n, box in self.roles.items()
                if mapped and box.currentIndex() != box.property("found")
            },
            self.decimal.currentData(),
            self.dates.currentData(),
            self.sheet.text().strip() or None,
            self.ignore_times.isChecked(),
            [parse_moment(text, "Began:") for text in starts if text.strip() and mapped],
        )

    def _read(self) -> None:
        options = self._options(mapped=False)

        Job(
            self,
            "Reading…",
            lambda _: files.preview(self._paths[0], options),
            lambda pieces: self._show(pieces, options),
            self.message.setText,
        )

    def _show(self, pieces: list[Piece], options: Options) -> None:
        self.message.clear()
        columns = {
            c.name: (c, v)
            for p in reversed(pieces)
            for c, v in zip(p.columns, p.values.T, strict=True)
        }
        names = list(dict.fromkeys(column.name for piece in pieces for column in piece.columns))
        self.preview.clear()
        self.preview.setColumnCount(len(names))
        self.preview.setRowCount(1 + _PREVIEW_ROWS)
        self.roles = {}
        for n, (column, values) in enumerate(columns[name] for name in names):
            self.preview.setHorizontalHeaderItem(
                n, QTableWidgetItem(f"{column.name}\n{column.unit or 'no unit'}")
            )
            box = self.roles[column.name] = choice(
                {"What is this?": None} | {v: k for k, v in ROLES.items()}, column.name
            )
            box.setCurrentIndex(max(box.findData(role_of(column, n + 1, options)[0]), 0))
            box.setProperty("found", box.currentIndex())
            self.preview.setCellWidget(0, n, box)
            for line, value in enumerate(values[:_PREVIEW_ROWS], 1):
                self.preview.setItem(
                    line, n, QTableWidgetItem("" if math.isnan(value) else f"{value:g}")
                )
        interval_s = pieces[0].interval_s
        timing = (
            f"The file has a row every {interval_s:g} s."
            if interval_s
            else "The file has no times."
        )
        self.found.setText(" ".join([timing, *pieces[0].remarks]))

    def submit(self) -> None:
        options = self._options(mapped=True)
        rig = self.rig.currentData()
        out = self._workspace.new_session(self._paths[0].stem, local_now())

        def finished(remarks: list[str]) -> None:
            self._done(out, remarks)
            self.accept()

        Job(
            self,
            "Importing…",
            lambda progress: files.import_files(self._paths, out, options, rig, progress),
            finished,
            self.message.setText,
        )
