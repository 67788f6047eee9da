"""Traces this Python process and those that it starts, and reads their recording while they run."""

from __future__ import annotations

import ctypes
import dataclasses
import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from cupti_trace.command import Error, flags, program, run_for_json
from cupti_trace.table import Row

# Bounds the time of each check. The structure of graphs is kept even after the limit is reached.
MAX_SIZE = "32MB"


@dataclasses.dataclass(frozen=True)
class Position:
    sequence: int  # rises with everything that a finding can be about
    time: int  # nanoseconds, on the clock of this process's tables


@dataclasses.dataclass
class News:
    findings: list[Row] = dataclasses.field(default_factory=list)
    incomplete: list[str] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Seen:
    """What the last check of a process's file found."""

    sequence: int | None = None
    has_ended: bool = False
    counts: dict[str, int] = dataclasses.field(default_factory=dict)
    incomplete: set[str] = dataclasses.field(default_factory=set)
    graphs: int = 0
    launches: int = 0


def pid_of(file: Path) -> int:
    return int(file.stem.split("-")[-2])  # HOST-PID-TIME.rec


def loaded_library(name: str) -> ctypes.CDLL | None:
    """The copy that this process has loaded, which may belong to another installation of cupti-trace."""
    for line in os.fsdecode(Path("/proc/self/maps").read_bytes()).split("\n"):
        if line.endswith("/" + name):
            return ctypes.CDLL(line.split(maxsplit=5)[5], mode=os.RTLD_NOLOAD)
    return None


def wrappers_folder() -> Path | None:
    """The recording of `cupti-trace pytest ...`, which has prepared everything."""
    folder = Path(os.environ.get("CUPTI_TRACE_OUTPUT", "").replace("%%", "%"))
    is_prepared = os.environ.get("CUPTI_TRACE_FINISH") == "off" and folder.suffix == ".ctrace"
    return folder if is_prepared and folder.is_dir() else None


class Tracing:
    """Must be created before CUDA is initialised."""

    def __init__(self, parent: Path | None, ignore: Sequence[str], *, may_join: bool) -> None:
        self._library = program().parent.parent / "lib" / "libcupti_trace.so"
        self._loaded: ctypes.CDLL | None = None
        self._ignore = flags(ignore=ignore)
        self._seen: dict[Path, Seen] = {}
        self._before: dict[str, str | None] = {}
        self._scratch: Path | None = None
        joined = wrappers_folder() if may_join and parent is None else None
        self.folder = joined or self._prepare(parent)
        self._earlier = set(self.folder.glob("*.rec"))

    def _prepare(self, parent: Path | None) -> Path:
        if not self._library.exists():
            raise Error(
                f"cannot find {self._library}; install the command and the library together "
                "(with pip, use --prefix, not --target)"
            )
        variables = {"CUPTI_TRACE_RUN_ID": uuid.uuid4().hex, "CUPTI_TRACE_FINISH": "off"}
        if "libcupti_trace_preload" not in os.environ.get("LD_PRELOAD", ""):
            injected = Path(os.environ.get("CUDA_INJECTION64_PATH") or self._library)
            if injected.name != self._library.name:
                raise Error(
                    f"CUDA_INJECTION64_PATH is set to {injected}, and CUDA can load only one tool; "
                    "unset the variable, or run `cupti-trace --engine=light pytest --cupti-trace`"
                )
            variables["CUDA_INJECTION64_PATH"] = str(self._library)
        if parent is not None:
            parent.mkdir(parents=True, exist_ok=True)
        self._scratch = Path(tempfile.mkdtemp(prefix="cupti-trace-", dir=parent)).absolute()
        variables["CUPTI_TRACE_OUTPUT"] = str(self._scratch / "tests").replace("%", "%%")
        for name, usual in ("NVTX_INJECTION64_PATH", str(self._library)), ("CUPTI_TRACE_MAX_SIZE", MAX_SIZE):
            variables[name] = os.environ.get(name, usual)
        self._before = {name: os.environ.get(name) for name in variables}
        os.environ.update(variables)
        return self._scratch / "tests.ctrace"

    def close(self, *, keep: bool) -> None:
        for name, value in self._before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
        if self._scratch is None or (keep and self.folder.exists()):
            return
        if self.position() is None:
            shutil.rmtree(self._scratch, ignore_errors=True)
            return
        # The library writes there until this process exits, which also closes the pipe.
        ended, _ = os.pipe()
        remove = 'exec 3<&0; (read -r _ <&3; rm -rf -- "$0") >/dev/null 2>&1 &'
        subprocess.run(["/bin/sh", "-c", remove, self._scratch], stdin=ended)
        os.close(ended)

    def position(self) -> Position | None:
        """Flushes the records of finished GPU work. Returns None until this process is traced."""
        self._loaded = self._loaded or loaded_library(self._library.name)
        ask = getattr(self._loaded, "CuptiTracePosition", None)
        if ask is None:
            return None
        ask.restype = ctypes.c_bool
        sequence, time = ctypes.c_uint64(), ctypes.c_int64()
        return (
            Position(sequence.value, time.value) if ask(ctypes.byref(sequence), ctypes.byref(time)) else None
        )

    def own_files(self) -> list[Path]:
        return [file for file in self.folder.glob("*.rec") if pid_of(file) == os.getpid()]

    def checked(self) -> tuple[int, int, int]:
        """How many processes, graphs and launches."""
        every = self._seen.values()
        return len(every), sum(seen.graphs for seen in every), sum(seen.launches for seen in every)

    def news(self) -> News:
        """What has gone wrong since the last call."""
        news = News()
        for file, seen in self._changed_files():
            result = run_for_json("check", file, *self._ignore)
            counts: dict[str, int] = {}
            for finding in result["findings"]:
                key = repr([finding["id"], *(finding["culprit"][part] for part in ("call", "stack"))])
                counts[key] = counts.get(key, 0) + finding["count"]
                if counts[key] > seen.counts.get(key, 0):
                    if key in seen.counts:
                        finding["text"] += (
                            "  this happened again in this test; the details above are from an earlier time\n"
                        )
                    news.findings.append(finding)
            news.incomplete += [reason for reason in result["incomplete"] if reason not in seen.incomplete]
            seen.counts, seen.incomplete = counts, set(result["incomplete"])
            seen.graphs, seen.launches = result["checked"]["graphs"], result["checked"]["launches"]
        return news

    def _changed_files(self) -> Iterator[tuple[Path, Seen]]:
        files = sorted(set(self.folder.glob("*.rec")) - self._earlier)
        position = self.position() if files else None
        sequence = position.sequence if position else None
        for file in files:
            seen = self._seen.setdefault(file, Seen())
            is_own = pid_of(file) == os.getpid()
            if seen.has_ended or (is_own and position is not None and seen.sequence == sequence):
                continue
            seen.sequence, seen.has_ended = sequence, not Path(f"/proc/{pid_of(file)}").exists()
            yield file, seen
