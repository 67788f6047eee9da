"""examples/decode.py, measured by others or changed.

`events` and `profiler` print what CUDA events and torch.profiler measure. `plain` only replays,
and `changed` has one more operator in layer 5.
"""

import statistics
import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
import decode  # noqa: E402


class Changed(decode.Block):
    def mix(self, x):
        x = x * 1.5
        return super().mix(x)


def main(variant):
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    with torch.device("cuda"):
        kinds = [Changed if variant == "changed" and layer == 5 else decode.Block for layer in range(16)]
        blocks = [kind().bfloat16() for kind in kinds]
        x = torch.randn(1, 1, decode.WIDTH).bfloat16()
    with torch.cuda.stream(torch.cuda.Stream()):
        decode.decode(blocks, x)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        decode.decode(blocks, x)

    def step():
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        if variant == "events":
            torch.cuda._sleep(2_000_000)  # so that the events do not time the launch call
        start.record()
        graph.replay()
        end.record()
        torch.cuda.synchronize()
        return start.elapsed_time(end)

    print("replay_ns", round(1e6 * statistics.median(step() for _ in range(200))))
    if variant == "profiler":
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            for _ in range(20):
                step()
        print(
            "kernels_ns", round(1e3 * sum(event.device_time_total for event in profiler.key_averages()) / 20)
        )


if __name__ == "__main__":
    main(sys.argv[1])
