"""One graph is wrong, and no assertion notices."""

import pytest
import torch


class Graphed:
    def __init__(self):
        self.model = (
            torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU()).cuda().requires_grad_(False)
        )
        self.input = torch.ones(8, 256, device="cuda")
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(torch.cuda.Stream()):
            self.model(self.input)
        with torch.cuda.graph(self.graph):
            self.output = self.model(self.input)

    def __call__(self, batch):
        if len(batch) > len(self.input):
            return self.model(batch)
        self.input.copy_(batch)
        self.graph.replay()
        return self.output


@pytest.fixture
def graphed():
    return Graphed()


def test_replay(graphed):
    batch = torch.randn(8, 256, device="cuda")
    torch.testing.assert_close(graphed(batch), graphed.model(batch))


def test_weights_copied(graphed):
    graphed.model[0].weight.copy_(torch.eye(256))
    assert graphed(torch.ones(8, 256, device="cuda")).shape == (8, 256)


def test_weights_replaced(graphed):
    graphed.model[0].weight.data = torch.eye(256, device="cuda")
    assert graphed(torch.ones(8, 256, device="cuda")).shape == (8, 256)


def test_eager():
    assert torch.ones(4, device="cuda").sum().item() == 4


@pytest.mark.parametrize("sizes", [[8] * 20, [8, 8, 8, 16] * 5], ids=["small", "large"])
def test_steps(graphed, cuda_graphs, sizes):
    batches = [torch.randn(size, 256, device="cuda") for size in sizes]
    graphed(batches[-1])
    cuda_graphs.reset()
    for batch in batches:
        graphed(batch).sum().item()
    assert not cuda_graphs.captures()
    assert len(cuda_graphs.eager_steps()) == sizes.count(16)
    assert [graph["launches"] for graph in cuda_graphs.graphs()] == [sizes.count(8)]
