"""Runs the cupti-trace command, which does all the analysis."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import json
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any


class Error(RuntimeError):
    """The command refused, or could not be found. The message names the cause."""


@functools.cache
def program() -> Path:
    """The command that was installed with this package, or else the one on the PATH."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("cupti-trace") or []:
            if file.parts[-2:] == ("bin", "cupti-trace") and Path(file.locate()).exists():
                return Path(file.locate()).resolve()
    found = shutil.which("cupti-trace")
    if found is None:
        raise Error("cannot find the cupti-trace command; install its wheel, or put it on the PATH")
    return Path(found).resolve()


def flags(**options: str | int | bool | Iterable[str] | None) -> list[str]:
    """flags(user_code=["a", "b"], setup=True, top=None) is --user-code=a --user-code=b --setup."""
    words = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        if given is True:
            words.append(flag)
        elif given is not None and given is not False:
            words += [f"{flag}={value}" for value in ([given] if isinstance(given, (str, int)) else given)]
    return words


def run(*words: str | Path, command: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Raises Error if it fails without a result. `check` has one whatever its status."""
    done = subprocess.run(
        [command or program(), *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode < 0:
        raise Error(f"cupti-trace {words[0]} was ended by signal {-done.returncode}")
    if done.returncode != 0 and not done.stdout:
        raise Error(done.stderr.strip().removeprefix("cupti-trace: "))
    return done


def run_for_json(*words: str | Path) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(run(*words, "--format=json").stdout)
    return result
