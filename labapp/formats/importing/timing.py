"""Which times a file's rows get: its own, or evenly spaced ones if it has none of any use."""

from datetime import datetime, timedelta

import numpy as np

from labapp.core import Floats, UserError
from labapp.formats.readers.pieces import Options, Piece

_MOST_DISORDER = 0.1  # a file with more steps than this not going forward has no real times


class Timing:
    """Decides on a file's first piece, and keeps to it."""

    def __init__(self, first: Piece, options: Options, start: datetime | None) -> None:
        self._interval_s, self._start = options.interval_s, start
        self._rows: dict[str, int] = {}
        self._last_s: dict[str, float] = {}
        self.remarks: list[str] = []
        own_s, time_s = first.interval_s, first.time_s
        self._first_s = 0.0 if time_s is None else float(np.nan_to_num(time_s[0]))
        stalls = np.empty(0) if time_s is None else ~(np.diff(time_s) > 0)
        useless = (
            time_s is None
            or options.ignore_times
            or stalls.sum() > max(_MOST_DISORDER * len(stalls), 1)
        )
        useless |= own_s is None and len(stalls) > 0
        self.evenly = self._interval_s is not None and (useless or first.implied)
        self.lacking = self._interval_s is None and (
            options.ignore_times or (useless and own_s is None)
        )
        if self.evenly and time_s is not None:
            self.remarks.append("The rows are spaced by --interval, not by the file's own times.")
        elif self._interval_s and own_s and abs(own_s / self._interval_s - 1) > 0.05:
            self.remarks.append(
                f"The file's own times are used, not --interval: a row every {own_s:g} s."
            )

    def zero(self, piece: Piece) -> datetime | None:
        """Return when a piece's time 0 was."""
        return self._start - timedelta(seconds=self._first_s) if self._start else piece.zero

    def times(self, piece: Piece) -> Floats:
        """Return the times of a piece's rows."""
        key, time_s = piece.columns[0].name, piece.time_s
        if time_s is not None and not self.evenly:
            return self._untied(piece, time_s, key)
        if self._interval_s is None:
            raise UserError(
                f"{piece.path} does not state the times of {key!r}. Give --interval, or leave it "
                "out with --column."
            )
        done = self._rows.get(key, 0)
        self._rows |= {column.name: done + len(piece.values) for column in piece.columns}
        return self._first_s + self._interval_s * np.arange(done, done + len(piece.values))

    def notes(self, piece: Piece, time_s: Floats) -> list[tuple[float, str]]:
        """Return a piece's notes at the times that their rows were given."""
        if piece.time_s is None:
            return [(float(time_s[int(row)]), text) for row, text in piece.notes]
        if self.evenly:
            own_s = piece.time_s
            return [
                (float(time_s[np.abs(own_s - at_s).argmin()]), text) for at_s, text in piece.notes
            ]
        return list(piece.notes)

    def _untied(self, piece: Piece, time_s: Floats, key: str) -> Floats:
        """A loop that runs a little fast stamps two rows with one second now and then."""
        tied = np.diff(time_s, prepend=self._last_s.get(key, -np.inf)) == 0
        self._last_s[key] = float(time_s[-1])
        if (
            not tied.any()
            or not (step_s := piece.interval_s)
            or step_s < 0.5
            or tied.mean() > max(_MOST_DISORDER, 1 / len(tied))
        ):
            return time_s
        self.remarks.append(
            "Where two rows share a time, the second is put half an interval later."
        )
        return np.asarray(time_s + tied * step_s / 2)
