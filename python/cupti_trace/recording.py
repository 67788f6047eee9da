"""A recording's findings, advice, reports and tables."""

from __future__ import annotations

import functools
import html
import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Iterable
from pathlib import Path

from cupti_trace.command import Error, flags, run, run_for_json
from cupti_trace.table import Table, query, table_names

# For tables without a row.
FINDING_COLUMNS = ("id", "severity", "message", "count", "evidence", "help", "text")
ADVICE_COLUMNS = ("id", "message", "file", "line", "evidence", "change", "gain")


class IncompleteWarning(UserWarning):
    """The result does not cover everything that the program did."""


class Recording:
    """A loaded recording. Use load() to get one."""

    def __init__(self, paths: Iterable[Path], user_code: str | Iterable[str], step: str | None) -> None:
        self.paths = list(paths)
        self._arguments = [*map(str, self.paths), *flags(user_code=user_code)]
        self._step = flags(step=step)
        self._check = run_for_json("check", *self._arguments)

    def __repr__(self) -> str:
        return f"cupti_trace.load({', '.join(repr(str(path)) for path in self.paths)})"

    def findings(self) -> Table:
        """The findings of `cupti-trace check` at load time. The table's `notes` say what was not checked."""
        for reason in self._check["incomplete"]:
            warnings.warn(f"findings may be missing: {reason}", IncompleteWarning, stacklevel=2)
        return Table(
            self._check["findings"],
            FINDING_COLUMNS,
            notes=self._check["incomplete"] + self._check["not checked"],
            totals=self._check["checked"],
        )

    def advice(self) -> Table:
        """The suggestions of `cupti-trace advise`, the largest gain first."""
        result = run_for_json("advise", *self._arguments, *self._step)
        return Table(result.pop("advice"), ADVICE_COLUMNS, notes=result.pop("not judged"), totals=result)

    def report(
        self,
        name: str = "summary",
        table: str | None = None,
        *,
        by: str | None = None,
        graph: str | int | None = None,
        sort: str | None = None,
        top: int | None = None,
        setup: bool = False,
    ) -> Table:
        """A table of `cupti-trace report`: the one named by `table`, or else the report's last."""
        options = flags(report=name, by=by, graph=graph, sort=sort, top=top, setup=setup)
        step = self._step if name.lower() in ("steps", "coverage", "origins", "kernels") else []
        result = run_for_json("report", *self._arguments, *options, *step)
        notes = result.pop("notes")
        tables = {key: result.pop(key) for key in list(result) if isinstance(result[key], list)}
        table = list(tables)[-1] if table is None else table.lower()
        if table not in tables:
            raise Error(f"the report {name} has no table {table}; it has {', '.join(tables)}")
        return Table(tables[table], notes=notes, totals=result)

    def sql(self, statement: str, *parameters: object) -> Table:
        """Runs a query on the tables of docs/tables.md."""
        return query(self._database, statement, parameters)

    def table(self, name: str) -> Table:
        """All rows of one of the tables of docs/tables.md."""
        names = table_names(self._database)
        if name.lower() not in map(str.lower, names):
            raise Error(f"there is no table {name}; there are {', '.join(names)}")
        return self.sql(f"SELECT * FROM {name}")

    def export(self, file: str | os.PathLike[str]) -> Path:
        """Runs `cupti-trace export`. The file's extension selects the format."""
        path = Path(file).expanduser()
        step = self._step if path.suffix.lower() in (".html", ".sqlite", ".parquet") else []
        run("export", *self._arguments, f"--output={path}", *step)
        return path

    def _repr_html_(self) -> str:
        page = html.escape(self.export(self._folder / "page.html").read_text(encoding="utf-8"))
        style = "width: 100%; height: 720px; border: 0"
        return (
            f'<iframe title="cupti-trace" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
        )

    @functools.cached_property
    def _folder(self) -> Path:
        folder = tempfile.mkdtemp(prefix="cupti-trace-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    @functools.cached_property
    def _database(self) -> Path:
        file = self.export(self._folder / "tables.sqlite")
        for row in query(file, "SELECT DISTINCT missing FROM coverage WHERE NOT complete"):
            warnings.warn(
                f"the tables omit {row['missing']}. For totals, sum weightedNs in the table work",
                IncompleteWarning,
                stacklevel=4,
            )
        return file


def load(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    user_code: str | Iterable[str] = (),
    step: str | None = None,
) -> Recording:
    """Reads NAME.ctrace, given its NAME or any path that the command accepts. Merges several recordings."""
    return Recording((Path(one).expanduser().absolute() for one in (path, *more)), user_code, step)
