"""Mistakes with CUDA graphs in PyTorch. `mistakes.py NAME` makes one, and NAME_fixed avoids it."""

import gc
import sys
import threading

import torch


def culprit():
    """Marks the next line as the one that a finding should name."""
    print("line", sys._getframe(1).f_lineno + 1)
    print("thread", threading.get_native_id())


def item(fixed):
    x = torch.ones(8, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total = x.sum()
        if not fixed:
            culprit()
            total.item()
    graph.replay()


def collected(fixed):
    x = torch.ones(8, device="cuda")
    old = torch.cuda.CUDAGraph()
    with torch.cuda.graph(old):
        x.add_(1)
    old.replay()
    cycle = [old]
    cycle.append(cycle)
    graph = torch.cuda.CUDAGraph()
    gc.disable()
    if fixed:
        del old, cycle
        gc.collect()
    with torch.cuda.graph(graph):
        x.mul_(2)
        old = cycle = None
        culprit()
        gc.collect()
        x.mul_(3)
    graph.replay()


def wrong_stream(fixed):
    x = torch.ones(8, device="cuda")
    side = torch.cuda.Stream()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.mul_(2)
        with torch.cuda.stream(torch.cuda.current_stream() if fixed else side):
            culprit()
            x.add_(1)
    graph.replay()


def freed_input(fixed):
    x = torch.ones(1 << 24, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = x * 2
    if not fixed:
        del x
    culprit()
    torch.cuda.empty_cache()
    graph.replay()
    torch.cuda.synchronize()
    return y


def graph_per_length(fixed):
    x = torch.ones(24, 4096, device="cuda")
    graphs = {}
    for length in range(1, 25):
        padded = 24 if fixed else length
        if padded not in graphs:
            graphs[padded] = torch.cuda.CUDAGraph()
            culprit()
            with torch.cuda.graph(graphs[padded]):
                x[:padded].mul_(2).add_(1)
        graphs[padded].replay()


def raised(fixed):
    x = torch.ones(8, device="cuda")
    graph = torch.cuda.CUDAGraph()
    try:
        culprit()
        with torch.cuda.graph(graph):
            y = x * 2
            y.add_(x if fixed else x[:3])
        graph.replay()
    except RuntimeError:
        del graph
        x.mul_(2)


if __name__ == "__main__":
    name = sys.argv[1].removesuffix("_fixed")
    try:
        globals()[name](name != sys.argv[1])
        torch.cuda.synchronize()
    except RuntimeError as error:
        print("raised", str(error).splitlines()[0])
