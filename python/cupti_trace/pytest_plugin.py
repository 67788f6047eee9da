"""The entry point for pytest. Every run in the environment loads it, so it does nothing without its flag."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

from cupti_trace.checking import FAILS, MARKER, Checker
from cupti_trace.command import Error
from cupti_trace.graphs import CudaGraphs
from cupti_trace.tracing import Tracing

CHECKER = "cupti-trace-checker"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cupti-trace")
    group.addoption(
        "--cupti-trace",
        action="store_true",
        help="Trace CUDA graphs, and fail any test in which one goes wrong",
    )
    group.addoption(
        "--cupti-trace-fail-on",
        type=str.lower,
        choices=list(FAILS),
        default="wrong-results",
        help="Which findings fail a test. The default, wrong-results, means all errors "
        "and the warnings that a replay may compute the wrong result",
    )
    group.addoption(
        "--cupti-trace-ignore",
        action="append",
        default=[],
        metavar="ID[@LOCATION]",
        help="Ignore the finding with this id, everywhere or only at one source location, "
        "as in stale-pointer@model.py:41; may be repeated",
    )
    group.addoption(
        "--cupti-trace-keep",
        type=Path,
        metavar="FOLDER",
        help="Keep the recordings in this folder. By default they go to a temporary folder, "
        "which is kept only if a finding fails a test",
    )


# A conftest.py may start CUDA as it is imported.
@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    if not options.cupti_trace:
        return
    try:
        # Each of xdist's workers records separately, so that a child process is blamed on the right test.
        may_join = "PYTEST_XDIST_WORKER" not in os.environ
        tracing = Tracing(options.cupti_trace_keep, options.cupti_trace_ignore, may_join=may_join)
    except (Error, OSError) as error:
        raise pytest.UsageError(f"--cupti-trace: {error}") from error
    checker = Checker(tracing, options.cupti_trace_fail_on, keep=options.cupti_trace_keep is not None)
    early_config.pluginmanager.register(checker, CHECKER)
    early_config.add_cleanup(checker.close)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"{MARKER}(id, ...): under --cupti-trace, the test fails unless it produces these findings"
    )


@pytest.fixture
def cuda_graphs(request: pytest.FixtureRequest) -> CudaGraphs:
    """The test's own captures, graphs and steps. Without --cupti-trace, the test is skipped."""
    checker = request.config.pluginmanager.get_plugin(CHECKER)
    if not isinstance(checker, Checker):
        pytest.skip("needs --cupti-trace")
    return CudaGraphs(checker.tracing, request.getfixturevalue("tmp_path_factory").mktemp("cuda_graphs"))
