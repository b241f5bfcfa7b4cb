"""From the pieces of a file to records in mA."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from labapp.core import Floats, Records, UserError
from labapp.formats.importing.joining import Contents, Converted, Part, join
from labapp.formats.importing.roles import Use, uses_of
from labapp.formats.importing.timing import Timing
from labapp.formats.importing.waveforms import LEAST_RATE_HZ, WaveformMeter, disorder
from labapp.formats.readers.pieces import Options, Piece, usual_step
from labapp.formats.readers.reading import read_file
from labapp.rig import MAX_INSULATORS, Rig

MAX_VALUES = 250 * 10**6  # rows times currents, held in memory: 2,000 h of 32 insulators


@dataclass
class _File:
    """One file, converted as it is read."""

    options: Options
    rig: Rig | None
    start: datetime | None
    contents: Contents = field(default_factory=Contents)
    numbers: dict[str, int] = field(default_factory=dict)
    _last_s: dict[str, float] = field(default_factory=dict)
    _meters: dict[tuple[str, ...], WaveformMeter] = field(default_factory=dict)
    _zeros: dict[tuple[str, ...], datetime | None] = field(default_factory=dict)
    _timing: Timing | None = None

    def add(self, piece: Piece) -> None:
        numbers = [self.numbers.setdefault(c.name, len(self.numbers) + 1) for c in piece.columns]
        lacking = []
        try:
            uses = uses_of(piece.columns, numbers, self.options, self.rig)
        except ValueError as error:
            raise UserError(str(error)) from None
        except UserError as error:
            uses, lacking = [], [str(error)]
        for n, use in enumerate(uses):
            if use.target == "time_s":
                piece = replace(
                    piece, time_s=piece.values[:, n] * use.factor, zero=None, implied=False
                )
        timing = self._timing = self._timing or Timing(piece, self.options, self.start)
        if timing.lacking:
            lacking.append("the time between rows: give it, as in --interval 1s")
        if lacking:
            raise UserError(f"{piece.path} does not state {'; nor '.join(lacking)}.")

        time_s, zero = timing.times(piece), timing.zero(piece)
        self.contents.notes += [(zero, *note) for note in timing.notes(piece, time_s)]
        self.contents.remarks += [*piece.remarks, *timing.remarks]
        if left_out := [
            c.name for c, use in zip(piece.columns, uses, strict=True) if not use.target
        ]:
            self.contents.remarks.append(f"Left out: {', '.join(left_out)}.")
        own = [n for n, use in enumerate(uses) if use.target == "rms_ma"]
        self.contents.currents |= {piece.columns[n].name: (piece.columns[n], uses[n]) for n in own}
        if len(self.contents.currents) > MAX_INSULATORS:
            raise UserError(
                f"{piece.path} has {len(self.contents.currents)} columns of current, and a "
                "session takes "
                f"up to {MAX_INSULATORS}. Leave some out with --column NAME=skip."
            )
        names = tuple(piece.columns[n].name for n in own)
        current_ma = piece.values.take(np.array(own, int), axis=1) * [uses[n].factor for n in own]
        chamber = {
            use.target: piece.values[:, n] * use.factor
            for n, use in enumerate(uses)
            if use.target not in ("", "rms_ma", "time_s")
        }
        for records in self._records(piece, time_s, names, current_ma, chamber, uses):
            self.contents.parts.append(Part(names, records, zero))
        self._zeros[names] = zero
        if sum(part.records["rms_ma"].size for part in self.contents.parts) > MAX_VALUES:
            raise UserError(f"{piece.path} has over {MAX_VALUES:,} readings. Import it in parts.")

    def finish(self) -> None:
        """Take what the waveforms' last seconds show, and their captures."""
        for names, meter in self._meters.items():
            zero = self._zeros[names]
            self.contents.parts += [Part(names, records, zero) for records in meter.finish()]
            self.contents.captures += [(names, zero, capture) for capture in meter.captures]

    def _records(
        self,
        piece: Piece,
        time_s: Floats,
        names: tuple[str, ...],
        current_ma: Floats,
        chamber: dict[str, Floats],
        uses: list[Use],
    ) -> list[Records]:
        key = piece.columns[0].name
        last_s, self._last_s[key] = self._last_s.get(key, -np.inf), float(time_s[-1])
        interval_s = usual_step(time_s)
        if names in self._meters or (names and interval_s and interval_s <= 1 / LEAST_RATE_HZ):
            if interval_s and interval_s < 1e-6:
                raise UserError(
                    f"{piece.path} has over a million samples a second. Is its time in seconds?"
                )
            voltage = [chamber.pop("voltage_kv")] if "voltage_kv" in chamber else []
            if names not in self._meters:
                currents = [use for use in uses if use.target == "rms_ma"]
                divider = next((use for use in reversed(uses) if use.target == "voltage_kv"), None)
                self._meters[names] = WaveformMeter(currents, divider, interval_s or 1, self.rig)
            found = self._meters[names].feed(piece, time_s, np.column_stack([current_ma, *voltage]))
            return [
                Records(
                    {**r.columns, **{n: np.interp(r.time_s, time_s, v) for n, v in chamber.items()}}
                )
                for r in found
            ]
        if (wrong := ~(np.diff(time_s, prepend=last_s) > 0)).any():
            raise disorder(piece, int(wrong.argmax()))
        flags = np.isnan(current_ma).view(np.uint8)  # Flag.MISSING
        return [Records({"time_s": time_s, "rms_ma": current_ma, "flags": flags, **chamber})]


def convert(
    paths: Sequence[Path], options: Options, rig: Rig | None, progress: Callable[[int, int], object]
) -> Converted:
    """Read files in any order, and join them by their times."""
    if options.starts and len(options.starts) != len(paths):
        raise UserError(f"Give --start once for each of the {len(paths)} files.")
    files = []
    for n, path in enumerate(paths):
        files.append(file := _File(options, rig, options.starts[n] if options.starts else None))
        for count, piece in enumerate(read_file(path, options)):
            progress(100 * n + 100 * count // (count + 10), 100 * len(paths))
            file.add(piece)
        file.finish()
        if unknown := {key.casefold() for key in options.columns} - _column_keys(file.numbers):
            raise UserError(
                f"{path} has no column {min(unknown)!r}. `labapp info` lists its columns."
            )
        if not file.contents.currents:
            raise UserError(
                f"{path} has no column of current. Say which is one, as in --column 1=mA."
            )
        if not file.contents.parts:
            raise UserError(
                f"{path} has under a second of waveform without a break, too little for a record."
            )
    return join(paths, [file.contents for file in files], options.interval_s)


def _column_keys(numbers: dict[str, int]) -> set[str]:
    return {
        key.casefold()
        for name, n in numbers.items()
        for key in (name, name.rpartition("/")[2], str(n))
    }
