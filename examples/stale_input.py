"""A small model whose CUDA graph gives the same answer for every batch. PyTorch raises no error.

cupti-trace -o run python3 examples/stale_input.py
"""

import torch
from torch import nn

WIDTH = 1024


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(WIDTH, 16, batch_first=True)
        self.norm = nn.LayerNorm(WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.attention(x, x, x, need_weights=False)[0]
        return x + self.mlp(self.norm(x))


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Block() for _ in range(4))
        self.head = nn.Linear(WIDTH, 32000)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            x = layer(x)
        return self.head(x)


def main() -> None:
    torch.set_grad_enabled(False)
    torch.set_default_device("cuda")
    torch.set_default_dtype(torch.bfloat16)
    model = Model()
    batch = torch.randn(4, 256, WIDTH)
    model(batch)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = model(batch)

    for _ in range(100):
        batch = torch.randn(4, 256, WIDTH)  # the mistake: this should be batch.copy_(...)
        graph.replay()
        print(logits[0, 0, 0].item())


if __name__ == "__main__":
    main()
