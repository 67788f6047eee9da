"""PyTorch workloads for scripts/overhead.py, which print lines of "NAME MICROSECONDS".

The argument names a profiler that runs inside the process: torch.profiler or proton.
"""

import contextlib
import sys
from pathlib import Path

import torch
import torchvision

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
import decode  # noqa: E402


def captured(step):
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def decode_step():
    blocks = [decode.Block().bfloat16() for _ in range(16)]
    x = torch.randn(1, 1, decode.WIDTH).bfloat16()

    @torch.no_grad()
    def step():
        y = x
        for block in blocks:
            y = block.mix(block.attend(y))

    return step


def training_step():
    model = torchvision.models.resnet18(num_classes=10)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    images, labels = torch.randn(32, 3, 64, 64), torch.randint(10, (32,))

    def step():
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()

    return step


def main(profiler):
    if profiler == "proton":
        from triton import profiler as proton

        proton.start("proton", backend="cupti")
    with torch.device("cuda"):
        eager, training = decode_step(), training_step()
    steps = [
        ("decode", captured(eager), 300),
        ("resnet", captured(training), 100),
        ("decode_eager", eager, 80),
    ]
    profiling = contextlib.nullcontext()
    if profiler == "torch.profiler":
        profiling = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    with profiling:
        for name, step, count in steps:
            print(name, decode.microseconds_per_step(step, count), flush=True)
    if profiler == "proton":
        proton.finalize()


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
