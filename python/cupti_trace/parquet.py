"""Turns each process's SQLite tables into a folder of Parquet files. The cupti-trace command runs this."""

from __future__ import annotations

import argparse
import importlib.util
import os
import shutil
import sqlite3
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cupti_trace.command import Error, flags, run
from cupti_trace.table import connect, table_names

BAD_INPUT = 2
MOST_WORKERS = 4
ROWS_AT_ONCE = 16_384
ARROW_TYPES = {"INTEGER": "int64", "REAL": "float64", "TEXT": "string", "BLOB": "binary"}
# SQLite declares no type for what a view computes.
TYPES_IN_WORK = {
    "REAL": ("weight", "weightedNs"),
    "TEXT": ("kind", "name", "module", "class", "phase", "file", "graph"),
}
TIMES = ("start", "end", "startTime", "stopTime")


def columns_of(database: sqlite3.Connection, table: str) -> dict[str, str]:
    declared = dict(database.execute("SELECT name, type FROM pragma_table_info(?)", (table,)))
    if table != "work":
        return declared
    known = {name: kind for kind, names in TYPES_IN_WORK.items() for name in names}
    return {name: known.get(name, "INTEGER") for name in declared}


def write_table(database: sqlite3.Connection, table: str, process: str, file: Path) -> None:
    """Adds the process and its rank to each row, and counts times from 1970, so that processes compare."""
    import pyarrow
    import pyarrow.parquet

    (epoch,) = database.execute("SELECT utcEpochNs FROM TARGET_INFO_SESSION_START_TIME").fetchone()
    (rank,) = database.execute("SELECT rank FROM PROCESSES").fetchone()
    columns = {"process": "TEXT", "rank": "INTEGER", **columns_of(database, table)}
    changed = {"process": ":process", "rank": ":rank", "utcEpochNs": "0"}
    changed.update({name: f'"{name}" + :epoch' for name in TIMES})
    selected = ", ".join(changed.get(name, f'"{name}"') for name in columns)
    cursor = database.execute(
        f"SELECT {selected} FROM {table}", {"process": process, "rank": rank, "epoch": epoch}
    )
    schema = pyarrow.schema((name, ARROW_TYPES[kind]) for name, kind in columns.items())
    with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        while rows := cursor.fetchmany(ROWS_AT_ONCE):
            writer.write_batch(pyarrow.record_batch(list(zip(*rows)), schema=schema))


def write_process(recording: Path, output: Path, command: Path, options: list[str]) -> str | None:
    """Returns what the tables lack. No `*/TABLE.parquet` matches their files until all are written."""
    with tempfile.TemporaryDirectory(prefix=".part-", dir=output.absolute()) as scratch:
        tables, folder = Path(scratch, "tables.sqlite"), Path(scratch, "new")
        run("export", recording.absolute(), f"--output={tables}", *options, command=command)
        folder.mkdir()
        with connect(tables) as database:
            missing: str | None = database.execute("SELECT missing FROM coverage").fetchone()[0]
            for table in table_names(tables):
                write_table(database, table, recording.stem, folder / f"{table}.parquet")
        target = output / recording.stem
        if target.exists():
            target.rename(Path(scratch, "old"))
        shutil.move(folder, target)
    return missing


def say(message: object) -> None:
    print(f"cupti-trace: {message}", file=sys.stderr)


def write_all(request: argparse.Namespace) -> int:
    output: Path = request.output
    output.mkdir(exist_ok=True)
    files = [file for file in request.files if not (request.skip_existing and (output / file.stem).exists())]
    workers = max(1, min(MOST_WORKERS, len(os.sched_getaffinity(0)), len(files)))
    # The other half is for pyarrow.
    memory = request.max_memory // 2 // workers if request.max_memory else None
    options = flags(step=request.step, user_code=request.user_code, max_memory=memory)
    pool = ThreadPoolExecutor(workers)
    try:
        tasks = {file: pool.submit(write_process, file, output, request.command, options) for file in files}
        failures = {file: error for file, task in tasks.items() if (error := task.exception())}
    finally:
        pool.shutdown(cancel_futures=True)
    for file, error in failures.items():
        if not isinstance(error, (Error, OSError)):
            raise error
        say(f"{file.name} was skipped: {error}")
    for missing in sorted(
        {task.result() or "" for file, task in tasks.items() if file not in failures} - {""}
    ):
        say(f"the tables omit {missing}. For totals, sum `weightedNs` in the table `work`")
    others = {folder.name for folder in output.glob("[!.]*")} - {file.stem for file in request.files}
    if others and not request.skip_existing:
        say(f"{output} also holds other processes, such as {min(others)}; queries will include them too")
    return BAD_INPUT if failures else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--skip-existing", action="store_true")
    parser.add_argument("--step")
    parser.add_argument("--user-code", action="append")
    parser.add_argument("--max-memory", type=int)
    parser.add_argument("files", type=Path, nargs="+")
    request = parser.parse_args()
    if importlib.util.find_spec("pyarrow") is None:
        say(f"{sys.executable} has no pyarrow; pip install 'cupti-trace[parquet]'")
        return BAD_INPUT
    name, count = Counter(file.name for file in request.files).most_common(1)[0]
    if count > 1:
        say(f"{count} processes' files are called {name}, and would share a folder; rename them")
        return BAD_INPUT
    try:
        return write_all(request)
    except OSError as error:
        say(error)
        return BAD_INPUT


if __name__ == "__main__":
    sys.exit(main())
