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
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/dev"
PROGRAMS = {
    "pytorch": [sys.executable, str(ROOT / "tests/benchmarks/workloads.py")],
    "native": [str(BUILD / "tests/gpu/scenes"), "workloads"],
    "under-load": [str(BUILD / "tests/gpu/scenes"), "under_load"],
    "vulkan": [str(BUILD / "tests/vulkan/vulkan_scenes"), "workloads"],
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
                "VK_LAYER_PATH": str(BUILD / "share/vulkan/explicit_layer.d"),
                "VK_INSTANCE_LAYERS": "VK_LAYER_CUPTITRACE_kernels",
            }
        )
    light = {"LD_PRELOAD": str(BUILD / "lib/libcupti_trace_preload.so"), "CUPTI_TRACE_FINISH": "off"}
    tools["light"] = Tool(light)
    tools["light-graph"] = Tool(light | {"CUPTI_TRACE_GRAPH_TRACE": "graph"})
    tools["light-locate"] = Tool(light | {"CUPTI_TRACE_LOCATE": "1"})
    tools["light-locate-16"] = Tool(light | {"CUPTI_TRACE_LOCATE": "16"})
    tools["floor-callbacks"] = Tool({"CUDA_INJECTION64_PATH": floor, "FLOOR_MODE": "callbacks"})
    if nsys := find_nsys():
        options = ["profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none"]
        for mode in ["graph", "node"]:
            tools[f"nsys-{mode}"] = Tool(before=[nsys, *options, f"--cuda-graph-trace={mode}"])
    return tools | {name: Tool(inside_python=[name]) for name in ["torch.profiler", "proton"]}


class Run:
    """A program under a tool, in a folder of its own."""

    def __init__(self, program: str, tool: Tool) -> None:
        self.command = tool.before + PROGRAMS[program] + tool.inside_python
        self.folder = Path(tempfile.mkdtemp())
        self.lines_read = 0
        # Not a pipe, which a daemon that nsys leaves behind would keep open.
        with (self.folder / "log").open("w") as log:
            environment = os.environ | tool.variables
            self.process = subprocess.Popen(
                self.command, env=environment, cwd=self.folder, stdout=log, stderr=log
            )

    def begin_round(self) -> None:
        (self.folder / "go").touch()

    def times(self) -> dict[str, float]:
        while self.process.poll() is None and (self.folder / "go").exists():
            time.sleep(0.02)
        lines = (self.folder / "log").read_text().splitlines()
        output = "\n".join(lines[self.lines_read :])
        self.lines_read = len(lines)
        times = {name: float(value) for name, value in re.findall(r"^(\w+) ([\d.]+)$", output, re.M)}
        if not times:
            sys.exit(f"{self.command} failed:\n{output}")
        return times

    def ask_to_quit(self) -> None:
        (self.folder / "quit").touch()

    def close(self) -> None:
        self.ask_to_quit()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


def measure(program: str, tools: dict[str, Tool], rounds: int) -> None:
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:

        def start(name: str) -> Run:
            run = Run(program, tools[name])
            stack.callback(run.close)
            run.begin_round()
            return run

        lasting = {name: start(name) for name in tools if program == "pytorch"}
        for run in lasting.values():
            stack.callback(run.ask_to_quit)
            run.times()  # the warm-up, which all do at once
        for _ in range(rounds):
            for name in (name for name, tool in tools.items() if lasting or not tool.inside_python):
                run = lasting.get(name) or start(name)
                run.begin_round()
                measured = run.times()
                print(f"{name}:", *measured.values(), file=sys.stderr)
                for workload, value in measured.items():
                    times[workload][name].append(value)
        show(times)


def show(times: dict[str, dict[str, list[float]]]) -> None:
    for workload, by_tool in times.items():
        print(workload)
        untraced = statistics.median(by_tool["untraced"])
        for name, values in by_tool.items():
            median = statistics.median(values)
            spread = f"{min(values) / untraced:.2f} to {max(values) / untraced:.2f}"
            print(f"  {name:16}{median:10.2f}  {median / untraced:.3f}x  ({spread})", flush=True)


def main() -> None:
    tools = all_tools()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tools", nargs="+", default=list(tools), choices=tools)
    parser.add_argument("--programs", nargs="+", default=list(PROGRAMS), choices=PROGRAMS)
    options = parser.parse_args()
    for program in options.programs:
        measure(program, {name: tools[name] for name in ["untraced", *options.tools]}, options.rounds)


if __name__ == "__main__":
    main()
