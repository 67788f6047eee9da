"""Follows a traced process's memory and disk use through long runs. Needs a GPU and the dev build."""

import argparse
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build/dev"
FLOOR = {"CUDA_INJECTION64_PATH": str(BUILD / "tests/benchmarks/libfloor.so")}
LIGHT = {"CUPTI_TRACE_ENGINE": "light", "LD_PRELOAD": str(BUILD / "lib/libcupti_trace_preload.so")}
BY_NODE = {"CUPTI_TRACE_GRAPH_TRACE": "node"}
SMALL = {"CUPTI_TRACE_MAX_SIZE": "16M"}
RUNS = {
    "nodes": ("thirty_million_nodes", BY_NODE),
    "nodes-64M": ("thirty_million_nodes", BY_NODE | {"CUPTI_TRACE_MAX_SIZE": "64M"}),
    "graphs": ("hundred_thousand_graphs", {}),
    "graphs-floor": ("hundred_thousand_graphs", FLOOR | {"FLOOR_MODE": "node"}),
    "launches": ("ten_million_launches", {}),
    "launches-graph": ("ten_million_launches", {"CUPTI_TRACE_GRAPH_TRACE": "graph"}),
    "launches-light": ("ten_million_launches", LIGHT),
    "launches-floor": ("ten_million_launches", FLOOR),
    "rebuilds": ("rebuilds_for_long", SMALL),
    "allocations": ("allocates_for_long", SMALL),
    "grids": ("new_grid_at_every_launch", SMALL),
}


def disk_mib(folder: str) -> str:
    return f"{sum(file.stat().st_blocks for file in Path(folder).rglob('*.rec*')) / 2048:.1f}"


def run_command(words: list[str], folder: str) -> None:
    began = time.monotonic()
    child = subprocess.Popen([str(BUILD / "bin/cupti-trace"), *words, "out"], cwd=folder)
    _, _, usage = os.wait4(child.pid, 0)
    print(f"  {words[0]} took {time.monotonic() - began:.1f} s and {usage.ru_maxrss >> 10} MiB", flush=True)


def follow(scene: str, variables: dict[str, str]) -> None:
    library = {"CUDA_INJECTION64_PATH": str(BUILD / "lib/libcupti_trace.so"), "CUPTI_TRACE_FINISH": "off"}
    environment = os.environ | library | {"CUPTI_TRACE_OUTPUT": "out"} | variables
    facts: dict[str, list[str]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        command = [str(BUILD / "tests/gpu/scenes"), scene]
        with subprocess.Popen(
            command, env=environment, cwd=folder, stdout=subprocess.PIPE, text=True
        ) as program:
            for line in program.stdout or []:
                name, _, value = line.strip().partition(" ")
                facts[name].append(value)
                if name == "resident_mib":
                    facts["disk_mib"].append(disk_mib(folder))
        print(f"{scene} {variables}: status {program.returncode}")
        for name, values in facts.items():
            print(f"  {name}:", *values, flush=True)
        if any(Path(folder).iterdir()):
            for words in [["finish"], ["report", "--report=history", "--top=1"]]:
                run_command(words, folder)
            print(f"  finished: {disk_mib(folder)} MiB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", default=list(RUNS), choices=RUNS)
    for run in parser.parse_args().runs:
        follow(*RUNS[run])
