"""Rows, from a report or a query."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

Row = dict[str, Any]


class Table(list[Row]):
    """A list of rows, each a dict. Unknown values are None."""

    def __init__(
        self,
        rows: Iterable[Row] = (),
        columns: Sequence[str] = (),
        notes: Sequence[str] = (),
        totals: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(rows)
        self.columns = list(self[0] if self else columns)
        self.notes = list(notes)
        self.totals = dict(totals or {})

    def frame(self) -> pandas.DataFrame:
        """Returns a pandas DataFrame. Integer columns stay exact even if some values are missing."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("frame() needs pandas; pip install 'cupti-trace[pandas]'") from error

        def column(name: str) -> pandas.Series[Any]:
            values = [row[name] for row in self]
            has_gaps = {type(value) for value in values} == {int, type(None)}
            return pandas.Series(values, dtype="Int64" if has_gaps else None)

        return pandas.DataFrame({name: column(name) for name in self.columns})


def connect(file: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(file.as_uri() + "?mode=ro", uri=True))


def query(file: Path, sql: str, parameters: Sequence[object] = ()) -> Table:
    with connect(file) as database:
        cursor = database.execute(sql, parameters)
        columns = [column[0] for column in cursor.description or ()]
        twice = sorted({name for name in columns if columns.count(name) > 1})
        if twice:
            raise ValueError(f"the query has several columns called {', '.join(twice)}; name them with AS")
        return Table((dict(zip(columns, values)) for values in cursor), columns)


def table_names(file: Path) -> list[str]:
    return [row["name"] for row in query(file, "SELECT name FROM sqlite_master WHERE type != 'index'")]
