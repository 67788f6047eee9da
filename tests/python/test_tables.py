"""`export -o NAME.sqlite`, against the reports and docs/tables.md."""

import functools
import json
import re
import subprocess

import cupti_trace
import pytest
from conftest import BUILD, RECORDINGS, ROOT, blocks_in, command
from cupti_trace.table import query

pytestmark = pytest.mark.filterwarnings("ignore::cupti_trace.IncompleteWarning")
QUERIES = blocks_in("tables.md", "sql")


@functools.cache
def load(name):
    return cupti_trace.load(RECORDINGS / name)


def one(name, statement):
    (row,) = load(name).sql(statement)
    return next(iter(row.values()))


@pytest.mark.parametrize("statement", QUERIES, ids=lambda text: text.splitlines()[0])
def test_each_query_of_the_manual_has_an_answer(statement):
    assert len(QUERIES) >= 10
    name = "mistakes/torch_freed_input" if "FROM findings" in statement else "models/server"
    rows = load(name).sql(statement)
    assert [column for column in rows.columns if all(row[column] is None for row in rows)] == []


def test_the_manual_names_every_table_and_column():
    words = set(re.findall(r"\w+", (ROOT / "docs/tables.md").read_text()))
    names = load("example").sql(
        "SELECT t.name AS tbl, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type != 'index'"
    )
    assert {name for row in names for name in row.values()} - words == set()


def test_kernel_totals_are_the_reports_when_every_replay_is_timed_by_node():
    name = "example-by-node"
    ours = load(name).sql(
        "SELECT value, sum(end - start) AS total FROM CUPTI_ACTIVITY_KIND_KERNEL "
        "JOIN StringIds ON id = labelId WHERE graphId IS NOT NULL GROUP BY value"
    )
    reported = {row["kernel"]: row["total ns"] for row in load(name).report("kernels")}
    assert ours
    for row in ours:
        assert row["total"] == pytest.approx(reported[row["value"]], rel=1e-3)
    assert one(name, "SELECT complete FROM coverage") == 1


def test_sampled_tables_say_so_and_weights_make_up_for_it(tmp_path):
    done = command("export", RECORDINGS / "models/resnet", "-o", tmp_path / "a.SQLite")
    assert "the tables omit the kernels of replays that were timed only at graph level" in done.stderr
    assert (
        one("models/resnet", "SELECT value FROM META_DATA_EXPORT WHERE name = 'EXPORT_COMPLETE'") == "false"
    )
    reported = sum(row["total ns"] or 0 for row in load("models/resnet").report("nodes"))
    weighted = one("models/resnet", "SELECT sum(weightedNs) FROM work WHERE graphId IS NOT NULL")
    assert weighted == pytest.approx(reported, rel=0.02)


def test_steps_nodes_and_edges_are_the_reports():
    assert load("models/server").sql("SELECT count(*) AS steps, sum(launches > 0) AS graphed FROM steps") == [
        {"steps": 100, "graphed": 86}
    ]
    nodes = load("models/resnet").report("nodes")
    rows = load("models/resnet").sql(
        "SELECT node, path FROM nodes LEFT JOIN origins USING (globalPid, originId) "
        "LEFT JOIN modules USING (globalPid, moduleId)"
    )
    assert {row["node"]: row["path"] for row in rows} == {node["node"]: node["module"] for node in nodes}
    assert one("models/resnet", "SELECT count(*) FROM edges") == len(nodes) - 1


def test_processes_share_a_clock_and_stay_apart():
    both = cupti_trace.load(RECORDINGS / "example", RECORDINGS / "decode")
    rows = both.sql("SELECT globalPid, pid FROM PROCESSES")
    assert len({row["globalPid"] for row in rows}) == len(rows) > 1
    assert all(row["globalPid"] >> 24 & 0xFFFFFF == row["pid"] for row in rows)
    starts = (
        "SELECT min(start) + utcEpochNs AS t FROM work, TARGET_INFO_SESSION_START_TIME GROUP BY globalPid"
    )
    assert sorted(row["t"] for row in both.sql(starts)) == sorted(
        one(name, starts) for name in ("example", "decode")
    )


def test_a_period_holds_only_its_own_rows(tmp_path):
    middle = one(
        "example",
        "SELECT c.start FROM launches JOIN CUPTI_ACTIVITY_KIND_RUNTIME c USING (correlationId) "
        "ORDER BY c.start LIMIT 1 OFFSET 5",
    )
    command("export", RECORDINGS / "example", "-o", tmp_path / "a.sqlite", f"--from={middle}ns", check=True)
    assert (
        len(query(tmp_path / "a.sqlite", "SELECT * FROM launches"))
        == len(load("example").table("launches")) - 5
    )
    assert "--from" in query(tmp_path / "a.sqlite", "SELECT missing FROM coverage")[0]["missing"]


def test_a_failed_export_leaves_the_older_file(tmp_path):
    (tmp_path / "a.sqlite").write_text("older")
    done = command("export", RECORDINGS / "example", "-o", tmp_path / "a.sqlite", "--step=no such range")
    assert done.returncode == 2
    assert "no such range" in done.stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.sqlite", "older")]


@pytest.mark.parametrize(
    "name", ["format-1", "format-2", "format-2-unfinished", "killed", "vulkan", "light/known-times"]
)
def test_other_kinds_of_recording_export(name):
    assert one(name, "PRAGMA integrity_check") == "ok"
    assert one(name, "SELECT count(*) FROM work") > 0


def test_the_json_of_one_rank_names_it_as_holistic_trace_analysis_expects(tmp_path):
    subprocess.run([BUILD / "tests/python/write_job", tmp_path / "job.ctrace", "3", "0"], check=True)
    one_rank = cupti_trace.load(tmp_path / "job.ctrace/2.rec").export(tmp_path / "rank.json").read_text()
    assert re.search(r'"rank":\s+(\d+)', one_rank)[1] == "2"
    assert json.loads(one_rank)["distributedInfo"] == {"rank": 2}
    assert (
        "distributedInfo" not in cupti_trace.load(tmp_path / "job").export(tmp_path / "job.json").read_text()
    )
