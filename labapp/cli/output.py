"""What commands print."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def print_json(content: object) -> None:
    """Print one line of JSON, with null for NaN."""

    def plain(value: object) -> object:
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [plain(each) for each in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(plain(content)), flush=True)


def print_table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: bool = True
) -> None:
    """Print a table. Its text is never taken for markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(
            heading, justify="right" if number and numbers else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 200
    console = Console(markup=False, highlight=False, emoji=False, width=width)
    console.print(title, style="bold", soft_wrap=True)
    console.print(table)


def refuse_sessions(*outputs: Path | None) -> None:
    """Raise if a command was asked to write over a session."""
    from labapp.core import UserError
    from labapp.session import is_session

    for output in filter(None, outputs):
        if is_session(output):
            raise UserError(f"{output} is a session's name, and labapp never overwrites a session.")


def save_figure(figure: "Figure", path: Path) -> None:
    """Write a figure in the format that its name asks for."""
    from labapp.core import UserError

    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"Cannot draw {path}. Give a name that ends in .png, .pdf or .svg.")
    figure.savefig(path, dpi=120)


def remark(text: str) -> None:
    """Tell the user something, away from any JSON."""
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], object]]:
    """Give a function of the work done and its total, which moves a bar on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _done, _total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(escape(label), total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
