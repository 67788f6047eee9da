"""Measures a program's step time untraced, under a do-nothing CUPTI subscriber, and under cupti-trace.

Needs a GPU and the dev build. The program prints "replay_us N". The tools take turns, round after round.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/dev"


def step_time(program: list[str], variables: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        result = subprocess.run(
            program, env=os.environ | variables, cwd=folder, capture_output=True, text=True, check=False
        )
    match = re.search(r"replay(?:_us |=)([\d.]+)", result.stdout)
    if result.returncode != 0 or match is None:
        sys.exit(f"{program} with {variables} gave no time:\n{result.stdout}{result.stderr}")
    return float(match[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--modes", nargs="+", default=["sampled"], choices=["sampled", "node", "graph"])
    parser.add_argument("program", nargs="*", default=[sys.executable, str(ROOT / "examples/decode.py")])
    options = parser.parse_args()

    tools: dict[str, dict[str, str]] = {"untraced": {}}
    for mode in options.modes:
        tools[f"do-nothing subscriber, {mode}"] = {
            "CUDA_INJECTION64_PATH": str(BUILD / "tests/benchmarks/libfloor.so"),
            "FLOOR_MODE": mode,
        }
        tools[f"cupti-trace, {mode}"] = {
            "CUDA_INJECTION64_PATH": str(BUILD / "lib/libcupti_trace.so"),
            "CUPTI_TRACE_GRAPH_TRACE": mode,
            "CUPTI_TRACE_FINISH": "off",
        }
    times: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(options.rounds):
        for name, variables in tools.items():
            times[name].append(step_time(options.program, variables))

    untraced = statistics.median(times["untraced"])
    for name, values in times.items():
        median = statistics.median(values)
        print(
            f"{name:32}{median:9.1f} us  {median / untraced:.3f}x  ({min(values):.1f} to {max(values):.1f})"
        )


if __name__ == "__main__":
    main()
