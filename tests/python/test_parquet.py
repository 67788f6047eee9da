"""`export -o NAME.parquet` and `--export=parquet`."""

import os
import shutil
import subprocess

import cupti_trace
import duckdb
import pyarrow.parquet
import pytest
from conftest import BUILD, RECORDINGS, blocks_in, command


@pytest.mark.filterwarnings("ignore::cupti_trace.IncompleteWarning")
def test_it_holds_the_sqlite_tables_with_times_from_1970(tmp_path):
    run = cupti_trace.load(RECORDINGS / "mistakes/torch_freed_input")
    (folder,) = run.export(tmp_path / "a.parquet").iterdir()
    epoch = run.table("TARGET_INFO_SESSION_START_TIME")[0]["utcEpochNs"]
    names = {row["name"] for row in run.sql("SELECT name FROM sqlite_master WHERE type != 'index'")}
    assert {file.stem for file in folder.iterdir()} == names
    for name in names - {"TARGET_INFO_SESSION_START_TIME", "ANALYSIS_DETAILS"}:
        expected = [{"process": folder.name, "rank": None, **row} for row in run.table(name)]
        for row in expected:
            row.update({key: row[key] + epoch for key in ("start", "end") if row.get(key) is not None})
        assert pyarrow.parquet.read_table(folder / f"{name}.parquet").to_pylist() == expected, name


def test_the_manuals_query_finds_the_slow_rank_among_512(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run([BUILD / "tests/python/write_job", "job.ctrace", "512", "337"], check=True)
    command("export", "job", "-o", "job.parquet", check=True)
    (statement,) = blocks_in("tables.md", "duckdb")
    first, second, *_ = duckdb.sql(statement).fetchall()
    assert first[0] == 337
    assert first[-1] > 1.08 > 1.02 > second[-1]
    assert duckdb.sql("SELECT count(DISTINCT globalPid) FROM 'job.parquet/*/steps.parquet'").fetchone() == (
        512,
    )


def test_each_rank_writes_its_own_folder(tmp_path):
    words = ["cupti-trace", "--engine=light", "--export=parquet", "-o", "job"]
    ranks = [
        subprocess.Popen(
            [*words, BUILD / "tests/wrappers/graph_program", "routes"],
            cwd=tmp_path,
            env={**os.environ, "SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": str(rank)},
        )
        for rank in range(3)
    ]
    assert [rank.wait() for rank in ranks] == [0, 0, 0]
    counts = duckdb.sql(
        f"SELECT rank, count(*) FROM '{tmp_path}/job.parquet/*/launches.parquet' GROUP BY rank"
    )
    assert sorted(counts.fetchall()) == [(0, 10), (1, 10), (2, 10)]


def test_a_folder_that_holds_another_run_is_pointed_out(tmp_path):
    first, other = (
        RECORDINGS / "example",
        shutil.copy(RECORDINGS / "decode.ctrace/0.rec", tmp_path / "other.rec"),
    )
    said = [command("export", path, "-o", f"{tmp_path}/a.parquet/").stderr for path in (first, first, other)]
    assert ["also holds other processes" in text for text in said] == [False, False, True]
    assert len(list((tmp_path / "a.parquet").iterdir())) == 2


def test_failures_are_explained_and_leave_nothing(tmp_path):
    done = command("export", RECORDINGS / "example", "-o", tmp_path / "a.parquet", "--step=no such range")
    assert (done.returncode, list((tmp_path / "a.parquet").iterdir())) == (2, [])
    assert "no such range" in done.stderr
    done = command("export", RECORDINGS / "example", RECORDINGS / "decode", "-o", tmp_path / "a.parquet")
    assert "2 processes' files are called 0.rec" in done.stderr
    done = command(
        "export", RECORDINGS / "example", "-o", tmp_path / "b.parquet", env={**os.environ, "PYTHONPATH": ""}
    )
    assert done.returncode == 2
    assert "pip install 'cupti-trace[parquet]'" in done.stderr


def test_the_manuals_queries_run_in_duckdb_and_sampling_is_pointed_out(tmp_path):
    done = command("export", RECORDINGS / "models/resnet", "-o", tmp_path / "a.parquet")
    assert "the tables omit the kernels of replays" in done.stderr
    database = duckdb.connect()
    for file in (tmp_path / "a.parquet/0").iterdir():
        database.execute(f"CREATE VIEW {file.stem} AS FROM '{file}'")
    answers = [database.sql(statement).fetchall() for statement in blocks_in("tables.md", "sql")]
    assert sum(map(bool, answers)) >= 8
