"""cupti_trace.load()."""

import gc
import html
import json
import shutil
import tempfile
import warnings

import cupti_trace
import pytest
from conftest import RECORDINGS, blocks_in, command

SERVER = RECORDINGS / "models/server"


def printed(*words):
    return json.loads(command(*words, "--format=json").stdout)


def test_findings_are_those_of_check():
    path = RECORDINGS / "mistakes/torch_freed_input"
    findings = cupti_trace.load(path).findings()
    assert findings == printed("check", path)["findings"]
    assert findings[0]["id"] == "stale-pointer"
    assert command("check", path).stdout.startswith(findings[0]["text"])


def test_reports_and_advice_are_those_of_the_command():
    run = cupti_trace.load(SERVER)
    by_module = run.report("origins", by="module", top=4)
    assert by_module == printed("report", SERVER, "-r", "origins", "--by=module", "--top=4")["origins"]
    kinds = run.report("coverage", "kinds")
    assert (kinds[0]["kind"], kinds[0]["steps"], kinds.totals["graph steps"]) == ("eager", 14, 86)
    assert [item["id"] for item in run.advice()] == ["graph-break", "eager-fallback"]


def test_frames_keep_large_numbers_exact_beside_missing_ones():
    frame = cupti_trace.Table([{"id": 2**60 + 1, "name": "a"}, {"id": None, "name": None}]).frame()
    assert frame["id"][0] == 2**60 + 1
    assert frame["id"].isna().tolist() == [False, True]


@pytest.mark.filterwarnings("ignore::cupti_trace.IncompleteWarning")
def test_an_empty_table_keeps_its_columns():
    assert "severity" in cupti_trace.load(SERVER).table("Findings").frame().columns


def test_only_sampled_tables_warn_and_only_once():
    sampled = cupti_trace.load(RECORDINGS / "example")
    with pytest.warns(cupti_trace.IncompleteWarning, match="replays that were timed only at graph level"):
        sampled.table("nodes")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert sampled.table("nodes")
        assert cupti_trace.load(RECORDINGS / "example-by-node").table("nodes")


def test_a_notebook_shows_the_page_and_no_file_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    run = cupti_trace.load(RECORDINGS / "example")
    shown = run._repr_html_()
    del run
    gc.collect()
    assert not list(tmp_path.iterdir())
    command("export", RECORDINGS / "example", "-o", tmp_path / "page.html")
    assert html.unescape(shown.split('srcdoc="')[1].split('"')[0]) == (tmp_path / "page.html").read_text()


def test_a_relative_name_outlasts_a_change_of_folder(tmp_path, monkeypatch):
    shutil.copytree(RECORDINGS / "example.ctrace", tmp_path / "-my run.ctrace")
    monkeypatch.chdir(tmp_path)
    run = cupti_trace.load("-my run")
    monkeypatch.chdir("/")
    assert run.report("graphs")[0]["launches"] > 0


@pytest.mark.filterwarnings("ignore::cupti_trace.IncompleteWarning")
def test_mistakes_are_named():
    with pytest.raises(cupti_trace.Error, match="no-such-run"):
        cupti_trace.load("no-such-run")
    run = cupti_trace.load(SERVER)
    with pytest.raises(cupti_trace.Error, match="critical-path"):
        run.report("path")
    with pytest.raises(cupti_trace.Error, match="it has processes, kinds, graphs"):
        run.report("coverage", "kind")
    with pytest.raises(cupti_trace.Error, match="CUPTI_ACTIVITY_KIND_KERNEL"):
        run.table("kernels")
    with pytest.raises(ValueError, match="several columns called end, globalPid"):
        run.sql("SELECT * FROM graphs, captures")


@pytest.mark.filterwarnings("ignore::cupti_trace.IncompleteWarning")
def test_the_manuals_example_runs(tmp_path, monkeypatch):
    shutil.copytree(SERVER.with_suffix(".ctrace"), tmp_path / "run.ctrace")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks_in("python.md", "python")[0], names)
    assert len(names["layers"]) > 4
    assert names["slowest"][0]["timeNs"] > 50_000_000


def test_a_clean_runs_findings_have_their_columns():
    assert cupti_trace.load(SERVER, user_code=SERVER).findings().frame()["id"].empty
