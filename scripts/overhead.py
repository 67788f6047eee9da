"""Measures workloads untraced, under cupti-trace, under its peers, and under a do-nothing CUPTI subscriber.

Needs a GPU, PyTorch and the dev build. The tools take turns, round after round. Each cell is the median over
the rounds in microseconds, its ratio to the untraced one, and the range of the rounds' ratios.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/dev"
PROGRAMS = {
    "pytorch": [sys.executable, str(ROOT / "tests/benchmarks/workloads.py")],
    "native": [str(BUILD / "tests/gpu/scenes"), "workloads"],
}


@dataclass
class Tool:
    variables: dict[str, str] = field(default_factory=dict)
    before: list[str] = field(default_factory=list)
    inside_python: list[str] = field(default_factory=list)


def find_nsys() -> str | None:
    roots = [Path("/opt/nvidia"), Path("/usr/local")]
    bundled = (path for root in roots for path in root.glob("**/target-linux-x64/nsys"))
    return shutil.which("nsys") or next(map(str, bundled), None)


def all_tools() -> dict[str, Tool]:
    tools = {"untraced": Tool()}
    for mode in ["sampled", "graph", "node"]:
        floor = str(BUILD / "tests/benchmarks/libfloor.so")
        tools[f"floor-{mode}"] = Tool({"CUDA_INJECTION64_PATH": floor, "FLOOR_MODE": mode})
        tools[f"ours-{mode}"] = Tool(
            {
                "CUDA_INJECTION64_PATH": str(BUILD / "lib/libcupti_trace.so"),
                "CUPTI_TRACE_GRAPH_TRACE": mode,
                "CUPTI_TRACE_FINISH": "off",
            }
        )
    if nsys := find_nsys():
        options = ["profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none"]
        for mode in ["graph", "node"]:
            tools[f"nsys-{mode}"] = Tool(before=[nsys, *options, f"--cuda-graph-trace={mode}"])
    return tools | {name: Tool(inside_python=[name]) for name in ["torch.profiler", "proton"]}


def measure(program: list[str], tool: Tool) -> dict[str, float]:
    command = tool.before + program + tool.inside_python
    # Not a pipe, which a daemon that nsys leaves behind would keep open.
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        environment = os.environ | tool.variables
        result = subprocess.run(command, env=environment, cwd=folder, stdout=log, stderr=log, timeout=120)
        log.seek(0)
        output = log.read()
    times = {name: float(value) for name, value in re.findall(r"^(\w+) ([\d.]+)$", output, re.M)}
    # Some builds of nsys collect, and then fail to make their report.
    if not times or (result.returncode != 0 and not tool.before):
        sys.exit(f"{command} with {tool.variables} failed:\n{output}")
    return times


def main() -> None:
    tools = all_tools()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tools", nargs="+", default=list(tools), choices=tools)
    parser.add_argument("--programs", nargs="+", default=list(PROGRAMS), choices=PROGRAMS)
    options = parser.parse_args()

    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for turn in range(options.rounds):
        for program in options.programs:
            for name in dict.fromkeys(["untraced", *options.tools]):
                if program == "pytorch" or not tools[name].inside_python:
                    measured = measure(PROGRAMS[program], tools[name])
                    print(f"round {turn + 1}, {name}:", *measured.values(), file=sys.stderr)
                    for workload, time in measured.items():
                        times[workload][name].append(time)

    for workload, by_tool in times.items():
        print(workload)
        untraced = statistics.median(by_tool["untraced"])
        for name, values in by_tool.items():
            median = statistics.median(values)
            spread = f"{min(values) / untraced:.2f} to {max(values) / untraced:.2f}"
            print(f"  {name:16}{median:10.2f}  {median / untraced:.3f}x  ({spread})")


if __name__ == "__main__":
    main()
