"""The pytest plugin, on the stand-in driver under the light engine. It shows nothing about a GPU."""

import re
import time

import pytest
from conftest import BUILD, command

STANDIN = {"LD_LIBRARY_PATH": str(BUILD / "tests/wrappers")}
LIGHT = {**STANDIN, "LD_PRELOAD": str(BUILD / "lib/libcupti_trace_preload.so"), "CUPTI_TRACE_ENGINE": "light"}
BROKEN = {"test_capture[first]", "test_capture[again]", "test_setup", "test_teardown", "test_child"}
OTHERS = {"test_own_failure", "test_expected_in_vain", "test_wrong_stream"}


@pytest.mark.parametrize("workers", ["0", "2"])
def test_exactly_the_tests_with_a_wrong_graph_fail(run_suite, workers):
    run = run_suite("mistakes.py", "--cupti-trace", "-n", workers, **LIGHT)
    assert run.status == 1
    assert set(run.failed) == BROKEN | OTHERS
    for name in BROKEN:
        kind = "error" if name == "test_teardown" else "failure"
        assert run.failed[name].startswith(f"{kind}: error[capture-broken]")
        assert "cuda.cuStreamSynchronize(stream)" in run.failed[name]
    assert "pytest_pyfunc_call" not in run.failed["test_child"] + run.failed["test_capture[first]"]
    assert "the test's own" in run.failed["test_own_failure"]
    assert re.search(r"Captured cupti-trace call -+\nerror\[capture-broken\]", run.output)
    assert "expected the finding stale-pointer, but got none" in run.failed["test_expected_in_vain"]
    assert "FindingWarning: warning[update-failed]" in run.output
    kept = re.findall("the recording is (.*)", run.output)
    assert "capture-broken" in command("check", *kept).stdout


def test_without_its_flag_it_only_skips_what_needs_it(run_suite):
    assert set(run_suite("mistakes.py", "--strict-markers", **STANDIN).failed) == {"test_own_failure"}
    assert len(run_suite("own_graphs.py", **STANDIN).skipped) == 6


@pytest.mark.parametrize(
    ("options", "failing"),
    [
        (["--cupti-trace-fail-on=Warning"], BROKEN | OTHERS | {"test_warning"}),
        (["-W", "error"], BROKEN | OTHERS | {"test_warning"}),
        (["--cupti-trace-fail-on=error"], BROKEN | OTHERS - {"test_wrong_stream"}),
        (["--cupti-trace-fail-on=never"], OTHERS - {"test_wrong_stream"}),
        (["--cupti-trace-ignore=capture-broken@driver.py"], OTHERS | {"test_expected"}),
    ],
)
def test_options_choose_what_fails(run_suite, options, failing):
    assert set(run_suite("mistakes.py", "--cupti-trace", *options, **LIGHT).failed) == failing


def test_fixture_tells_a_test_of_its_own_graphs_and_nothing_is_left_behind(run_suite, tmp_path):
    run = run_suite("own_graphs.py", "--cupti-trace", **LIGHT)
    assert (run.status, len(run.passed)) == (0, 6)
    assert "cupti-trace: graphs checked: " in run.output
    deadline = time.monotonic() + 60
    while list((tmp_path / "tmp").glob("cupti-trace-*")):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert run.output.rstrip().endswith("="), "the library has nothing to say at exit"


def test_recordings_are_kept_where_asked(run_suite, tmp_path):
    run_suite("mistakes.py", "--cupti-trace", "--cupti-trace-keep", "100% kept", "-k", "test_before", **LIGHT)
    (kept,) = (tmp_path / "100% kept").glob("*/tests.ctrace")
    assert "checked: 1 graph and 1 launch" in command("check", kept).stdout


def test_under_the_wrapper_its_recording_is_used(run_suite, tmp_path):
    wrapper = ["cupti-trace", "--engine=light", "-o", "run"]
    assert set(run_suite("mistakes.py", "--cupti-trace", before=wrapper, **STANDIN).failed) == BROKEN | OTHERS
    assert command("check", tmp_path / "run").returncode == 1


def test_a_run_that_checked_nothing_says_so(run_suite):
    # This stand-in loads no injected library.
    assert (
        "nothing was checked" in run_suite("mistakes.py", "--cupti-trace", "-k", "before", **STANDIN).output
    )


def test_another_injected_tool_is_refused(run_suite):
    run = run_suite("mistakes.py", "--cupti-trace", CUDA_INJECTION64_PATH="/opt/other.so", **STANDIN)
    assert run.status == pytest.ExitCode.USAGE_ERROR
    assert "CUDA_INJECTION64_PATH is set to /opt/other.so" in run.output


def test_skips_mocks_subtests_and_a_full_recording(run_suite):
    run = run_suite("unusual.py", "--cupti-trace", CUPTI_TRACE_MAX_SIZE="4MB", **LIGHT)
    assert set(run.failed) == {"test_malformed", "test_outgrows_the_recording"}
    assert "raise CUPTI_TRACE_MAX_SIZE" in run.failed["test_outgrows_the_recording"]
    assert "FindingWarning: before the first test: error[capture-broken]" in run.output
    assert re.search(r"::test_skips\n.*FindingWarning: error\[capture-broken\]", run.output)


def test_where_warnings_are_errors_a_finding_at_import_fails_the_first_test(run_suite):
    run = run_suite("unusual.py", "--cupti-trace", "-W", "error", "-k", "first or mocks", **LIGHT)
    assert set(run.failed) == {"test_first"}
