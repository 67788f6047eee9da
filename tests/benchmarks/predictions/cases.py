"""For each kind of advice, a loop that deserves it, before and after the change.

cases.py MODEL CASE runs one as it is before. cases.py MODEL measures them all. Both print JSON, and take
turns with others: they print "ready", begin at a line of input, print "done", and exit at the input's end.
"""

import gc
import json
import random
import statistics
import sys
import time

import models
import torch
from torch.autograd import DeviceType

SMALL = 4


def warm_up(function):
    for _ in range(3):
        function()
    torch.cuda.synchronize()


def capture(function, pool=None):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool=pool):
        graph.output = function()
    graph.function = function  # which holds the inputs
    return graph


def captured(function, pool=None):
    warm_up(function)
    return capture(function, pool)


def graph_for(model, inputs, size, pool):
    return captured(lambda: model.layers(inputs[:size]), pool)


def graphs_for(model, inputs, sizes, share=True):
    pool = torch.cuda.graph_pool_handle() if share else None
    return {size: graph_for(model, inputs, size, pool) for size in sorted(sizes, reverse=True)}


def serving(graphs, requests):
    order = random.Random(0).choices(requests, k=1000)

    def serve(tokens):
        graphs[min(size for size in graphs if size >= tokens)].replay()
        torch.cuda.synchronize()

    return lambda number: serve(order[number])


def replaying(graphs):
    def step(_number):
        for graph in graphs:
            graph.replay()
        torch.cuda.synchronize()

    return step


def eager_region(model, changed, size=SMALL):
    x = model.batch(size)
    if changed:
        return replaying([captured(lambda: model.layers(x))])
    warm_up(lambda: model.layers(x))

    def step(_number):
        model.layers(x)
        torch.cuda.synchronize()

    return step


def eager_fallback(model, changed):
    inputs = model.batch(16)
    on_host = inputs.cpu().pin_memory()
    warm_up(lambda: model.layers(inputs))
    graphs = graphs_for(model, inputs, [2, 4, 8, 16] if changed else [2, 4, 8])
    order = random.Random(0).choices([2, 3, 4, 8, 16], k=1000)

    def step(number):
        size = order[number]
        inputs[:size].copy_(on_host[:size], non_blocking=True)
        if size > max(graphs):
            model.layers(inputs[:size])
        else:
            graphs[min(one for one in graphs if one >= size)].replay()
        torch.cuda.synchronize()
        return size <= max(graphs)

    return step


def padding(model, changed):
    requests = [model.large * times for times in (1, 2, 3, 8)]
    inputs = model.batch(requests[-1])
    return serving(graphs_for(model, inputs, requests if changed else requests[::3]), requests)


def between_layers(x):
    for _ in range(8):
        x.clamp_(-50, 50)
    return x


def graph_break(model, changed):
    x = model.batch(SMALL)

    def whole():
        y = model.layers[0](x)
        for layer in model.layers[1:]:
            y = layer(between_layers(y))
        return y

    if changed:
        return replaying([captured(whole)])
    warm_up(whole)
    pool = torch.cuda.graph_pool_handle()
    pieces = []
    for layer in model.layers:
        given = pieces[-1].output if pieces else x
        pieces.append(capture(lambda layer=layer, given=given: layer(given), pool))

    def step(_number):
        for piece in pieces[:-1]:
            piece.replay()
            between_layers(piece.output)
        pieces[-1].replay()
        torch.cuda.synchronize()

    return step


def tiny_graphs(model, changed):
    x = model.batch(SMALL)
    parts = [lambda: x.clamp_(-50, 50)] * 60 + [lambda: model.layers(x)]

    def whole():
        return [part() for part in parts]

    warm_up(whole)
    return replaying([capture(part) for part in ([whole] if changed else parts)])


def idle_wait(model, changed):
    x = model.batch(model.large)
    half = len(model.layers) // 2
    warm_up(lambda: model.layers(x).abs().max())

    def first_half():
        y = model.layers[:half](x)
        return y, y.abs().max()

    first = capture(first_half)
    second = capture(lambda: model.layers[half:](first.output[0]))
    largest = first.output[1]

    def step(_number):
        first.replay()
        if not changed:
            largest.item()
        until = time.perf_counter() + 200e-6  # the host's own work
        while time.perf_counter() < until:
            pass
        second.replay()
        if changed:
            largest.item()
        else:
            torch.cuda.synchronize()

    return step


def input_copies(model, changed):
    store, static = torch.randn(2, 32 << 20, device="cuda")
    x = model.batch(SMALL)
    graph = captured(lambda: model.layers(x) + static[0])

    def step(_number):
        if not changed:
            static.copy_(store)
        graph.replay()
        torch.cuda.synchronize()

    return step


def rebuilds(model, changed):
    x = model.batch(SMALL)
    if changed:
        return replaying([captured(lambda: model.layers(x))])
    warm_up(lambda: model.layers(x))

    def step(_number):
        graph = capture(lambda: model.layers(x))
        graph.replay()
        torch.cuda.synchronize()

    return step


def unused_graph(model, changed):
    sizes = [model.large * times for times in (1, 2, 4, 8)]
    return serving(graphs_for(model, model.batch(sizes[-1]), sizes[: 1 if changed else 4], False), sizes[:1])


def separate_pools(model, changed):
    sizes = [model.large * times for times in (2, 4, 6, 8)]
    return serving(graphs_for(model, model.batch(sizes[-1]), sizes, share=changed), sizes)


def busy_eager(model, changed):
    """Deserves no advice: the GPU is busy anyway, and a graph needs its input copied."""
    x, static = model.batch(16 * model.large), model.batch(16 * model.large)
    if not changed:
        return eager_region(model, False, len(x))
    replay = replaying([captured(lambda: model.layers(static))])
    return lambda number: (static.copy_(x), replay(number))


ADVISED = [eager_region, eager_fallback, padding, graph_break, tiny_graphs, idle_wait, input_copies, rebuilds]
ADVISED += [unused_graph, separate_pools, busy_eager]
CASES = {case.__name__.replace("_", "-"): case for case in ADVISED}
FOR_DIFF = {
    "eager": lambda model, _: eager_region(model, False, model.large),
    "graphed": lambda model, _: eager_region(model, True, model.large),
}


def steps_of(case):
    return {"rebuilds": 30, "busy-eager": 30, "graphed": 700}.get(case, 120)


def pool_bytes():
    segments = torch.cuda.memory_snapshot()
    return sum(segment["total_size"] for segment in segments if segment["segment_pool_id"] != (0, 0))


def run(step, steps):
    """Returns the mean time, and the number of steps that replayed a graph unless the step does not say."""
    began = time.perf_counter_ns()
    eager = sum(step(number) is False for number in range(steps))
    return (time.perf_counter_ns() - began) / steps, steps - eager


def graph_time_share(step, steps):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        run(step, steps)
    events = profile.profiler.kineto_results.events()
    launches = {event.correlation_id() for event in events if event.name() == "cudaGraphLaunch"}
    work = [event for event in events if event.device_type() == DeviceType.CUDA]
    in_graphs = sum(event.duration_ns() for event in work if event.correlation_id() in launches)
    return in_graphs / sum(event.duration_ns() for event in work)


def set_up(case, model, changed):
    gc.collect()
    torch.cuda.empty_cache()
    before, began = pool_bytes(), time.perf_counter_ns()
    step = CASES[case](model, changed)
    return step, {"start-up ns": time.perf_counter_ns() - began, "memory bytes": pool_bytes() - before}


def measure(model):
    results, unchanged = {}, {}
    for case in CASES:
        set_up(case, model, False)  # loads its kernels
        (before, held_before), (after, held_after) = (set_up(case, model, side) for side in (False, True))
        rounds = [[run(step, steps_of(case))[0] for step in (before, after)] for _ in range(3)]
        for held, times in zip((held_before, held_after), zip(*rounds, strict=True), strict=True):
            held.update({"step ns": statistics.median(times), "rounds": times})
        results[case], unchanged[case] = {"before": held_before, "after": held_after}, before
    for case, step in unchanged.items():  # last, because the profiler leaves CUPTI on
        results[case]["graph time share"] = graph_time_share(step, steps_of(case))
    return results


def run_one(model, case):
    steps = steps_of(case)
    step = (CASES | FOR_DIFF)[case](model, False)
    graph_steps = run(step, steps)[1]
    is_eager = case in ("eager", "eager-region", "busy-eager")
    return {"steps": steps, "graph steps": 0 if is_eager else graph_steps, "pool bytes": pool_bytes()}


def main(name, case=None):
    torch.set_grad_enabled(False)
    model = models.make(name)
    model.layers(model.batch(model.large))  # loads the libraries
    torch.cuda.synchronize()
    print("ready", flush=True)
    sys.stdin.readline()
    print(json.dumps(measure(model) if case is None else run_one(model, case)))
    print("done", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
