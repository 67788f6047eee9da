"""The hooks with which `pytest --cupti-trace` fails the test during which a graph went wrong."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from cupti_trace.command import Error
from cupti_trace.table import Row
from cupti_trace.tracing import News, Tracing

MARKER = "cupti_trace_expect"
# These findings are about a whole program. A test suite captures often, and may not launch what it captures.
OF_WHOLE_RUNS = {"capture-abandoned", "graph-cache-growth", "no-graph-launched", "recapture-churn"}
# Even as warnings, these say that a replay may compute the wrong result.
OF_WRONG_RESULTS = {
    "code-unloaded",
    "frozen-argument",
    "host-memory-captured",
    "memory-node-race",
    "stale-pointer",
    "update-ignored",
    "work-outside-capture",
}
FAILS: dict[str, Callable[[Row], bool]] = {
    "wrong-results": lambda finding: finding["severity"] == "error" or finding["id"] in OF_WRONG_RESULTS,
    "error": lambda finding: finding["severity"] == "error",
    "warning": lambda finding: True,
    "never": lambda finding: False,
}


class FindingWarning(UserWarning):
    """A finding that does not fail the test."""


def expected_ids(item: pytest.Item) -> set[str]:
    markers = list(item.iter_markers(MARKER))
    if any(marker.kwargs or not marker.args for marker in markers):
        raise Error(f'the marker takes the ids of findings, as in {MARKER}("stale-pointer")')
    return {str(one).strip().lower().replace("_", "-") for marker in markers for one in marker.args}


class Checker:
    def __init__(self, tracing: Tracing, fail_on: str, *, keep: bool) -> None:
        self.tracing = tracing
        self._fail_on = fail_on
        self._keep = keep
        self._carried = News()
        self._found_in_test: set[str] = set()
        self._is_in_call = False
        self._of_workers: list[dict[str, Any]] = []

    def close(self) -> None:
        self.tracing.close(keep=self._keep)

    def _summary(self) -> dict[str, Any]:
        is_kept = self._keep and self.tracing.folder.exists()
        return {"checked": self.tracing.checked(), "kept": str(self.tracing.folder) if is_kept else None}

    def _judge(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        news, earlier, self._carried = self.tracing.news(), self._carried, News()
        news = News(earlier.findings + news.findings, earlier.incomplete + news.incomplete)
        if call.when == "setup":
            self._found_in_test.clear()
            if call.excinfo is None:
                self._carried = news  # to the call, so that the test fails, and is not an error
                return
        self._found_in_test.update(one["id"] for one in news.findings)
        expected = expected_ids(item)
        unexpected = [one for one in news.findings if one["id"] not in expected | OF_WHOLE_RUNS]
        failures = [one["text"] for one in unexpected if FAILS[self._fail_on](one)]
        lesser = [one["text"] for one in unexpected if not FAILS[self._fail_on](one)]
        gaps = [f"cupti-trace cannot check this test: {why}" for why in news.incomplete]
        (lesser if self._fail_on == "never" else failures).extend(gaps)
        if call.when == "call" and call.excinfo is None and not self._is_in_call:
            got = ", ".join(sorted(self._found_in_test)) or "none"
            failures += [
                f"expected the finding {one}, but got {got}" for one in expected - self._found_in_test
            ]
        self._keep = self._keep or bool(failures)
        if call.excinfo is None and failures:
            pytest.fail("\n".join(failures + lesser).rstrip(), pytrace=False)
        if call.excinfo is not None and not call.excinfo.errisinstance(pytest.skip.Exception):
            item.add_report_section(call.when, "cupti-trace", "\n".join(failures + lesser))
            return
        file, line, _ = item.location
        for text in failures + lesser:
            warnings.warn_explicit(text.rstrip(), FindingWarning, file, (line or 0) + 1)

    # Any report that is made during the call belongs to a subtest.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        self._is_in_call = True
        yield
        self._is_in_call = False

    # Runs before pytest's own hook, which builds the report from `call`. Raising here would end the session.
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        try:
            self._judge(item, call)
        except (pytest.fail.Exception, Exception):
            call.excinfo = call.excinfo or pytest.ExceptionInfo.from_current()

    def pytest_collection_finish(self) -> None:
        try:
            news = self.tracing.news()
        except Error as error:
            raise pytest.UsageError(f"--cupti-trace: {error}") from error
        self._carried = News(incomplete=news.incomplete)
        try:
            for text in [one["text"] for one in news.findings if one["id"] not in OF_WHOLE_RUNS]:
                warnings.warn(f"before the first test: {text.rstrip()}", FindingWarning, stacklevel=1)
        except FindingWarning:  # warnings are errors, so charge this finding to the first test
            self._carried = news

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        getattr(session.config, "workeroutput", {})["cupti_trace"] = self._summary()

    @pytest.hookimpl(optionalhook=True)  # xdist's
    def pytest_testnodedown(self, node: Any) -> None:
        summary = getattr(node, "workeroutput", {}).get("cupti_trace")
        self._of_workers += [summary] if summary else []

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        summaries = [self._summary(), *self._of_workers]
        processes, graphs, launches = map(sum, zip(*(summary["checked"] for summary in summaries)))
        terminalreporter.write_line(
            f"cupti-trace: graphs checked: {graphs:,}, launches: {launches:,}"
            if processes
            else "cupti-trace: nothing was checked: no test used CUDA, or CUDA was initialised before pytest"
        )
        for summary in summaries:
            if summary["kept"]:
                terminalreporter.write_line(f"cupti-trace: the recording is {summary['kept']}")
