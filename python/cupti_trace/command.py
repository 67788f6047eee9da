"""Runs the cupti-trace command, which does all the analysis."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen  # by name, since tests often replace those of the module
from typing import Any


class Error(RuntimeError):
    """The cupti-trace command failed or was not found. The message gives the cause."""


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


def flags(**options: str | int | bool | Path | Iterable[str | Path] | None) -> list[str]:
    """flags(user_code=["a", "b"], setup=True, top=None) is --user-code=a --user-code=b --setup."""
    words = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        if given is True:
            words.append(flag)
        elif given is not None and given is not False:
            words += [
                f"{flag}={value}" for value in ([given] if isinstance(given, (str, int, Path)) else given)
            ]
    return words


def run(*words: str | Path, command: Path | None = None) -> str:
    """Returns the command's output. Raises Error if it fails without output; `check` always has output."""
    arguments = [command or program(), *words]
    with Popen(
        arguments, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, encoding="utf-8", errors="replace"
    ) as child:
        output, complaint = child.communicate()
    if child.returncode < 0:
        raise Error(f"cupti-trace {words[0]} was ended by signal {-child.returncode}")
    if child.returncode != 0 and not output:
        raise Error(complaint.strip().removeprefix("cupti-trace: "))
    return output


def run_for_json(*words: str | Path) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(run(*words, "--format=json"))
    return result
