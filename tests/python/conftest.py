"""Tests the installed wheel if there is one, and otherwise python/ with the build in CTRACE_TEST_BUILD."""

import importlib.metadata
import os
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("CTRACE_TEST_BUILD", ROOT / "build/dev"))
RECORDINGS = ROOT / "tests/recordings"
SUITES = Path(__file__).parent / "suites"
INSTALLED = any(importlib.metadata.distributions(name="cupti-trace"))

collect_ignore = ["suites"]
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
if not INSTALLED:
    sys.path.insert(0, str(ROOT / "python"))
    os.environ["PYTHONPATH"] = str(ROOT / "python")
    os.environ["PATH"] = f"{BUILD / 'bin'}:{os.environ['PATH']}"
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"


def command(*words, **options):
    return subprocess.run(["cupti-trace", *map(str, words)], capture_output=True, text=True, **options)


def blocks_in(page, language):
    parts = (ROOT / "docs" / page).read_text().split("```")[1::2]
    return [part.removeprefix(language + "\n") for part in parts if part.startswith(language + "\n")]


@dataclass
class Run:
    status: int
    output: str
    passed: set
    skipped: set
    failed: dict  # each test's message


@pytest.fixture
def run_suite(tmp_path):
    """Runs pytest on a file of suites/."""

    def run(name, *options, before=(), **variables):
        results = tmp_path / "results.xml"
        (tmp_path / "tmp").mkdir(exist_ok=True)
        plugin = [] if INSTALLED else ["-p", "cupti_trace.pytest_plugin"]
        words = [sys.executable, "-m", "pytest", *plugin, "-p", "no:cacheprovider", f"--junitxml={results}"]
        done = subprocess.run(
            [*before, *words, f"--confcutdir={SUITES}", SUITES / name, *options],
            cwd=tmp_path,
            env={**os.environ, "TMPDIR": str(tmp_path / "tmp"), "COLUMNS": "200", **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(done.stdout)
        outcome = Run(done.returncode, done.stdout, set(), set(), {})
        for case in ElementTree.parse(results).iter("testcase") if results.exists() else []:
            if (
                failure := next((part for part in case if part.tag in ("failure", "error")), None)
            ) is not None:
                outcome.failed[case.get("name")] = f"{failure.tag}: {failure.text}"
            else:
                (outcome.passed if case.find("skipped") is None else outcome.skipped).add(case.get("name"))
        return outcome

    return run
