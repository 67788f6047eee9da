"""A Llama-shaped decode step with random weights, captured once and replayed.

cupti-trace python3 examples/decode.py
"""

import argparse
import statistics
import time
from collections.abc import Callable

import torch
from torch.nn import functional

WIDTH = 2048
HEADS = 16
CONTEXT = 512


class Block(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = torch.nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = torch.nn.Linear(WIDTH, WIDTH, bias=False)
        self.up = torch.nn.Linear(WIDTH, 8 * WIDTH, bias=False)
        self.down = torch.nn.Linear(4 * WIDTH, WIDTH, bias=False)
        self.register_buffer("kv", torch.randn(2, 1, HEADS, CONTEXT, WIDTH // HEADS))

    def norm(self, x: torch.Tensor) -> torch.Tensor:
        return x * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + 1e-6).to(x.dtype)

    def attend(self, x: torch.Tensor) -> torch.Tensor:
        query = self.qkv(self.norm(x))[..., :WIDTH].view(1, 1, HEADS, -1).transpose(1, 2)
        attended = functional.scaled_dot_product_attention(query, self.kv[0], self.kv[1])
        return x + self.out(attended.reshape(1, 1, WIDTH))

    def mix(self, x: torch.Tensor) -> torch.Tensor:
        gate, up = self.up(self.norm(x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * up)


def decode(blocks: list[Block], x: torch.Tensor) -> torch.Tensor:
    for number, block in enumerate(blocks):
        with torch.cuda.nvtx.range(f"layer {number}"):
            with torch.cuda.nvtx.range("attention"):
                x = block.attend(x)
            with torch.cuda.nvtx.range("mlp"):
                x = block.mix(x)
    return x


def microseconds_per_step(step: Callable[[], object], steps: int) -> float:
    times = []
    for _ in range(steps):
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=16)
    parser.add_argument("--steps", type=int, default=768)
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    with torch.device("cuda"):
        blocks = [Block().bfloat16() for _ in range(options.layers)]
        x = torch.randn(1, 1, WIDTH).bfloat16()
    with torch.cuda.stream(torch.cuda.Stream()):
        decode(blocks, x)
    torch.cuda.synchronize()

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.nvtx.range("decode"), torch.cuda.graph(graph):
        y = decode(blocks, x)
    print(f"replay_us {microseconds_per_step(graph.replay, options.steps):.1f}")
    print(f"checksum {y.float().sum().item()}")


if __name__ == "__main__":
    main()
