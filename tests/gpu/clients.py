"""Real programs that use CUDA graphs. `clients.py NAME` runs one and prints its result."""

import os
import sys

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
os.environ["HF_HUB_OFFLINE"] = "1"


def resnet():
    import torch
    import torchvision

    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True, warn_only=True)
    model = torchvision.models.resnet18(num_classes=10).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    images = torch.randn(16, 3, 32, 32, device="cuda")
    labels = torch.randint(10, (16,), device="cuda")

    def step():
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        return loss

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            optimizer.zero_grad()
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    optimizer.zero_grad()
    with torch.cuda.graph(graph):
        loss = step()
    for _ in range(20):
        graph.replay()
    return loss.item()


def compiled():
    import torch

    torch.manual_seed(0)
    weight = torch.randn(256, 256, device="cuda")

    @torch.compile(mode="reduce-overhead")
    def layer(x):
        return torch.tanh(x @ weight) + 1

    x = torch.randn(8, 256, device="cuda")
    for _ in range(12):
        x = layer(x).clone()
    return x.sum().item()


def transformers():
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=512, hidden_size=64, intermediate_size=128, num_hidden_layers=1, num_attention_heads=2
    )
    model = LlamaForCausalLM(config).cuda().eval()
    prompt = torch.randint(3, 512, (1, 8), device="cuda")
    return model.generate(
        prompt,
        min_new_tokens=16,
        max_new_tokens=16,
        do_sample=False,
        cache_implementation="static",
        pad_token_id=0,
    ).tolist()


def jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["XLA_FLAGS"] = "--xla_gpu_graph_min_graph_size=1 --xla_gpu_autotune_level=0"
    import jax.numpy as jnp
    from jax import jit

    @jit
    def layers(x):
        for _ in range(4):
            x = jnp.tanh(x - x.mean(0)) + x.max(1, keepdims=True)
        return x

    x = jnp.arange(65536.0).reshape(256, 256) / 65536
    for _ in range(12):
        x = layers(x) / 16
    return float(x.sum())


def cupy():
    import cupy as cp

    x = cp.arange(1024, dtype=cp.float32)
    with cp.cuda.Stream(non_blocking=True) as stream:
        cp.cuda.Device().synchronize()

        def step():
            cp.sqrt(x, out=x)
            cp.add(x, 3, out=x)

        step()
        stream.begin_capture()
        step()
        graph = stream.end_capture()
        for _ in range(12):
            graph.launch(stream)
        return float(x.sum())


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
