"""Records each case, and measures its change untraced, for judge.py. Needs a GPU and the dev build."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[2] / "build/dev"
MODELS = ["mlp", "encoder", "resnet", "mobilenet"]
SHAPES = ["short", "long"]  # of the chains of kernels in advice_cases.cu
IN_BOTH = ["eager-region", "graph-break", "tiny-graphs", "idle-wait", "input-copies", "rebuilds"]
PYTORCH_CASES = [*IN_BOTH, "eager-fallback", "padding", "unused-graph", "separate-pools", "busy-eager"]
NATIVE_CASES = [*IN_BOTH, "updates"]


def traced(name, command):
    return [str(BUILD / "bin/cupti-trace"), "run", "--export=none", "-f", "-o", str(name), *command]


def take_turns(commands):
    """Starting is slow, so all start at once. Then each runs alone, and its results go to its file."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    children = {}
    for name, command in commands.items():
        with name.with_suffix(".log").open("w") as log:
            children[name] = subprocess.Popen(command, stderr=log, **pipes)
    ready = {name: child for name, child in children.items() if child.stdout.readline() == "ready\n"}
    for name, child in ready.items():
        print(file=child.stdin, flush=True)
        name.with_suffix(".truth").write_text(child.stdout.readline())
        child.stdout.readline()
    for child in children.values():
        child.stdin.close()
    for name, child in children.items():
        child.stdout.read()
        if child.wait() != 0:
            print(f"{name} failed:\n{name.with_suffix('.log').read_text()[-1500:]}", flush=True)


def record_model(folder, model):
    program = [sys.executable, str(HERE / "cases.py"), model]
    commands = {folder / case: traced(folder / case, [*program, case]) for case in PYTORCH_CASES}
    take_turns(commands | {folder / "untraced": program})


def record_native(folder, shape):
    program = [str(BUILD / "tests/gpu/scenes"), "advice_cases"]
    for name in [*NATIVE_CASES, "untraced"]:
        variables = {"SHAPE": shape} | ({} if name == "untraced" else {"CASE": name})
        with (folder / f"{name}.truth").open("w") as out, (folder / f"{name}.log").open("w") as log:
            command = program if name == "untraced" else traced(folder / name, program)
            subprocess.run(command, env=os.environ | variables, stdout=out, stderr=log, check=True)


def record_for_diff(folder, mode):
    runs = {f"same-{i}": "decoder" for i in range(6)}
    runs |= {slow: f"decoder-{slow}" for slow in ("slow-attention", "slow-mlp")}
    program = [sys.executable, str(HERE / "cases.py")]
    take_turns(
        {folder / name: traced(folder / name, [*program, model, mode]) for name, model in runs.items()}
    )


def main():
    parts = dict.fromkeys(MODELS, record_model) | dict.fromkeys(SHAPES, record_native)
    parts |= dict.fromkeys(["graphed", "eager"], record_for_diff)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for name in options.only:
        (options.folder / name).mkdir(parents=True, exist_ok=True)
        parts[name](options.folder / name, name)


if __name__ == "__main__":
    main()
