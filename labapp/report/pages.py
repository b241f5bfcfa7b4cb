"""How the report looks. All text is set as typed, never as markup."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import matplotlib
from matplotlib.figure import Figure
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import CondPageBreak, Image, Paragraph, SimpleDocTemplate, Table

_MARGIN = 18 * mm
_WIDTH = A4[0] - 2 * _MARGIN - 12
_PLAIN, _BOLD = "DejaVuSans", "DejaVuSans-Bold"  # the built-in fonts lack most accents


class Document:
    """Collects headings, text, tables and figures, and lays them out on A4 pages."""

    def __init__(self, title: str, footer: str, mark: str) -> None:
        """`mark` stands at the top of every page."""
        for font in (_PLAIN, _BOLD):
            pdfmetrics.registerFont(
                TTFont(font, Path(matplotlib.get_data_path(), f"fonts/ttf/{font}.ttf"))
            )
        self._title, self._footer, self._mark = title, footer, mark
        self._parts: list[Any] = [_paragraph(title, 18, _BOLD, spaceAfter=8)]

    def heading(self, text: str) -> None:
        """Begin a section."""
        self._parts += [
            CondPageBreak(35 * mm),
            _paragraph(text, 11.5, _BOLD, spaceBefore=13, spaceAfter=5),
        ]

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self._parts.append(_paragraph(text, 8.5, spaceBefore=6, spaceAfter=3))

    def table(
        self, widths: dict[str, float], rows: Sequence[Sequence[str]], empty: str = "None."
    ) -> None:
        """Add a table with these headings and relative widths. Blank headings give no top row."""
        if not rows:
            self.text(empty)
            return
        cells = [[_paragraph(cell, 8) for cell in row] for row in rows]
        style: list[tuple[object, ...]] = [
            ("VALIGN", (0, 0), (-1, -1), "TOP"),
            ("LINEBELOW", (0, 0), (-1, -1), 0.25, "#bbbbbb"),
            ("LEFTPADDING", (0, 0), (-1, -1), 2),
        ]
        if headed := any(heading.strip() for heading in widths):
            cells.insert(0, [_paragraph(heading, 8, _BOLD) for heading in widths])
            style.append(("LINEBELOW", (0, 0), (-1, 0), 0.8, "black"))
        columns = [_WIDTH * width / sum(widths.values()) for width in widths.values()]
        self._parts.append(Table(cells, columns, style=style, repeatRows=int(headed), splitInRow=1))

    def figure(self, figure: Figure) -> None:
        """Add a figure across the page."""
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=200)
        self._parts.append(
            Image(picture, _WIDTH, _WIDTH * figure.get_figheight() / figure.get_figwidth())
        )

    def pdf(self) -> bytes:
        """Return the finished document."""

        def frame(canvas: Any, document: Any) -> None:
            canvas.setFont(_BOLD, 11)
            canvas.drawCentredString(A4[0] / 2, A4[1] - 12 * mm, self._mark)
            canvas.setFont(_PLAIN, 7)
            canvas.drawString(_MARGIN + 6, 10 * mm, self._footer[:120])
            canvas.drawRightString(A4[0] - _MARGIN - 6, 10 * mm, f"Page {document.page}")

        content = io.BytesIO()
        margins = {f"{side}Margin": _MARGIN for side in ("left", "right", "top", "bottom")}
        document = SimpleDocTemplate(
            content, pagesize=A4, title=self._title, author="labapp", **margins
        )
        document.build(self._parts, onFirstPage=frame, onLaterPages=frame)
        return content.getvalue()


def _paragraph(text: str, size: float, font: str = _PLAIN, **spacing: float) -> Any:
    style = ParagraphStyle("", fontName=font, fontSize=size, leading=1.3 * size, **spacing)
    return Paragraph(escape(text).replace("\n", "<br/>"), style)
