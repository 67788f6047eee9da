"""The models that the cases run. Each is a row of layers."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional


@dataclass
class Model:
    layers: nn.Sequential
    item: tuple  # the shape of one item of a batch
    large: int  # from this batch size on, time grows with the size

    def batch(self, size):
        return torch.randn(size, *self.item, device="cuda", dtype=torch.bfloat16)


class Mlp(nn.Module):
    def __init__(self, width, hidden):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, hidden)
        self.down = nn.Linear(hidden, width)

    def forward(self, x):
        return x + self.down(functional.gelu(self.up(self.norm(x))))


class CachedAttention(nn.Module):
    def __init__(self, context):
        super().__init__()
        self.register_buffer("cache", torch.randn(2, 16, 16, context, 128, dtype=torch.bfloat16))

    def forward(self, x):
        return functional.scaled_dot_product_attention(x.view(16, 16, 1, 128), *self.cache).view_as(x)


class DecoderLayer(nn.Module):
    def __init__(self, context, hidden):
        super().__init__()
        self.attention = CachedAttention(context)
        self.mlp = Mlp(2048, hidden)

    def forward(self, x):
        return self.mlp(self.attention(x))


def mlp():
    return Model(nn.Sequential(*(Mlp(1024, 4096) for _ in range(12))), (1024,), 512)


def encoder():
    layers = (nn.TransformerEncoderLayer(512, 8, batch_first=True) for _ in range(6))
    return Model(nn.Sequential(*layers), (32, 512), 64)


def resnet():
    from torchvision.models import resnet18

    net = resnet18()
    stem = nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool)
    return Model(nn.Sequential(stem, *net.layer1, *net.layer2, *net.layer3, *net.layer4), (3, 96, 96), 32)


def mobilenet():
    from torchvision.models import mobilenet_v2

    return Model(mobilenet_v2().features[:8], (3, 64, 64), 64)


def decoder(slow_attention=None, slow_mlp=None):
    """The named layer's part has a tenth more to read."""
    layers = (
        DecoderLayer(2816 if i == slow_attention else 2560, 22528 if i == slow_mlp else 20480)
        for i in range(6)
    )
    return Model(nn.Sequential(*layers), (2048,), 16)


def make(name):
    makers = {
        "mlp": mlp,
        "encoder": encoder,
        "resnet": resnet,
        "mobilenet": mobilenet,
        "decoder": decoder,
        "decoder-slow-attention": lambda: decoder(slow_attention=2),
        "decoder-slow-mlp": lambda: decoder(slow_mlp=4),
    }
    with torch.device("cuda"):
        model = makers[name]()
    model.layers.bfloat16().eval()
    return model
