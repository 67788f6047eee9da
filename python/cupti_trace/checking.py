"""The hooks with which `pytest --cupti-trace` fails the test during which a graph went wrong."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import pytest

from cupti_trace.command import Error
from cupti_trace.table import Row
from cupti_trace.tracing import News, Tracing

MARKER = "cupti_trace_expect"
# These judge a whole program. A suite captures again and again, and need not launch what it captures.
OF_WHOLE_RUNS = {"capture-abandoned", "graph-cache-growth", "no-graph-launched", "recapture-churn"}
# Even as warnings, these say that a replay may compute something else than the program means.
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
    """A finding that fails no test."""


def expected_ids(item: pytest.Item) -> set[str]:
    given = (str(one) for marker in item.iter_markers(MARKER) for one in marker.args)
    return {one.strip().lower().replace("_", "-") for one in given}


def texts_of(findings: Iterable[Row], incomplete: Iterable[str] = ()) -> list[str]:
    return [finding["text"] for finding in findings] + [f"cannot be checked: {why}" for why in incomplete]


class Checker:
    def __init__(self, tracing: Tracing, fail_on: str, *, keep: bool) -> None:
        self.tracing = tracing
        self._fail_on = fail_on
        self._keep = keep
        self._of_setup = News()
        self._of_workers: list[dict[str, Any]] = []

    def close(self) -> None:
        self.tracing.close(keep=self._keep)

    def _summary(self) -> dict[str, Any]:
        is_kept = self._keep and self.tracing.folder.exists()
        return {"checked": self.tracing.checked(), "kept": str(self.tracing.folder) if is_kept else None}

    def _judge(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        news, earlier, self._of_setup = self.tracing.news(), self._of_setup, News()
        if call.when == "setup" and call.excinfo is None:
            # Kept for the call, so that the test fails, and is not an error.
            self._of_setup = News(news.findings, earlier.incomplete + news.incomplete)
            return
        found = earlier.findings + news.findings
        expected = expected_ids(item)
        unexpected = [one for one in found if one["id"] not in expected | OF_WHOLE_RUNS]
        incomplete = earlier.incomplete + news.incomplete
        failures = texts_of(one for one in unexpected if FAILS[self._fail_on](one))
        lesser = texts_of(one for one in unexpected if not FAILS[self._fail_on](one))
        (lesser if self._fail_on == "never" else failures).extend(texts_of((), incomplete))
        if call.when == "call" and call.excinfo is None:
            ids = sorted({one["id"] for one in found})
            failures += [
                f"expected the finding {one}, and got {', '.join(ids) or 'none'}"
                for one in sorted(expected.difference(ids))
            ]
        self._keep = self._keep or bool(failures)
        if call.excinfo is not None:
            item.add_report_section(call.when, "cupti-trace", "\n".join(failures + lesser))
        elif failures:
            pytest.fail("\n".join(failures + lesser).rstrip(), pytrace=False)
        else:
            for text in lesser:
                warnings.warn_explicit(
                    text.rstrip(), FindingWarning, item.location[0], (item.location[1] or 0) + 1
                )

    # It runs before pytest's own, which makes the report from `call`.
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        try:
            self._judge(item, call)
        except (pytest.fail.Exception, FindingWarning, Error):
            call.excinfo = call.excinfo or pytest.ExceptionInfo.from_current()

    def pytest_collection_finish(self) -> None:
        try:
            news = self.tracing.news()
        except Error as error:
            raise pytest.UsageError(f"--cupti-trace: {error}") from error
        # The first test reports why it cannot be checked.
        self._of_setup = News(incomplete=news.incomplete)
        for text in texts_of(one for one in news.findings if one["id"] not in OF_WHOLE_RUNS):
            warnings.warn(f"before the first test: {text.rstrip()}", FindingWarning, stacklevel=1)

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
            else "cupti-trace: nothing was checked: no test used CUDA, or it was started before pytest was"
        )
        for summary in summaries:
            if summary["kept"]:
                terminalreporter.write_line(f"cupti-trace: the recording is {summary['kept']}")
