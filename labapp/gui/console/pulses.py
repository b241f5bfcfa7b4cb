"""Each mounted specimen's pulse counts, as they grow."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTreeWidgetItem, QVBoxLayout, QWidget

from labapp.gui.widgets import label, table
from labapp.workflows.viewing.tiles import TileView, charge_text, peak_text
from labapp.workflows.viewing.timeline import Timeline

_MEANING = (
    "Half-cycles by their peak, since each specimen was mounted. ≥ means that an input clipped."
)


class Pulses(QWidget):
    """A line for each position, and a column for each bin."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        bins = {f"{name} (mA)": 16 for name in timeline.header.pulse_bin_names}
        self.lines = table({"Position": 22, "Serial": 14, "Highest peak": 14, "Charge": 12, **bins})
        self.lines.header().setStretchLastSection(False)
        self._items = [QTreeWidgetItem(self.lines, [name]) for name in timeline.header.names]
        for item in (self.lines.headerItem(), *self._items):
            for place in range(2, self.lines.columnCount()):
                item.setTextAlignment(place, Qt.AlignmentFlag.AlignRight)
        page = QVBoxLayout(self)
        page.setContentsMargins(6, 6, 6, 2)
        page.addWidget(self.lines)
        page.addWidget(label(_MEANING))

    def refresh(self, views: list[TileView]) -> None:
        """Show the totals at the cursor."""
        for item, view in zip(self._items, views, strict=True):
            cells = [view.serial]
            if (totals := view.totals) and totals.pulses is not None:
                cells += [
                    peak_text(totals),
                    charge_text(totals),
                    *(f"{n:,}" for n in totals.pulses),
                ]
            for place in range(1, self.lines.columnCount()):
                item.setText(place, cells[place - 1] if place <= len(cells) else "")
