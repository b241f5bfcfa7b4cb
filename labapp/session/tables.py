"""Records and forecasts as the journal holds them: one string of bytes to a row."""

import json
from collections.abc import Mapping, Sequence
from typing import Literal, Self

import numpy as np

from labapp.core import Table

TableName = Literal["records", "forecasts"]
TABLES: tuple[TableName, ...] = ("records", "forecasts")
Column = tuple[str, str, Sequence[int]]  # its name, its NumPy type, and the shape of one row


class Layout:
    """The columns of both tables."""

    def __init__(self, columns: Mapping[str, Sequence[Column]]) -> None:
        self._columns = columns
        self._row_types = {
            table: np.dtype([(name, kind, tuple(shape)) for name, kind, shape in own])
            for table, own in columns.items()
        }

    @classmethod
    def of(cls, examples: Mapping[str, Table]) -> Self:
        """Return that of tables like these."""
        return cls({table: _columns_of(example) for table, example in examples.items()})

    @property
    def text(self) -> str:
        """As it is stored."""
        return json.dumps(self._columns)

    def names(self, table: str) -> tuple[str, ...]:
        """Return the names of a table's columns."""
        return self._row_types[table].names or ()

    def widened(self, records: Table) -> Self:
        """Return one that takes records like these. New columns go at the end of a row."""
        new = [column for column in _columns_of(records) if column[0] not in self.names("records")]
        return type(self)({**self._columns, "records": [*self._columns["records"], *new]})

    def missing(self, table: str, count: int) -> Table:
        """Return rows in which nothing was measured."""
        return self.unpack(table, [b""] * count)

    def pack(self, table: str, content: Table) -> list[bytes]:
        """Return each row's bytes."""
        rows = np.empty(len(content), self._row_types[table])
        for name, column in content.columns.items():
            rows[name] = column
        return [row.tobytes() for row in rows]

    def unpack(self, table: str, stored: Sequence[bytes]) -> Table:
        """Return stored rows. One from before its table was widened lacks the new values."""
        row_type = self._row_types[table]
        if sum(map(len, stored)) < len(stored) * row_type.itemsize:
            missing = np.zeros(1, row_type)
            for name in self.names(table):
                missing[name] = np.nan if row_type[name].base.kind == "f" else 0
            stored = [row + missing.tobytes()[len(row) :] for row in stored]
        rows = np.frombuffer(bytearray().join(stored), row_type)
        return Table({name: rows[name] for name in self.names(table)})


def _columns_of(example: Table) -> list[Column]:
    return [(name, column.dtype.str, column.shape[1:]) for name, column in example.columns.items()]
