"""Replays that fault or hang, for --locate, and a program that brings its own profiler.

planted.py SEED: one layer of a model has an illegal address, a failed assertion or a kernel that spins.
planted.py ranks: of two ranks on one GPU, the second stops replaying the graph that holds their collective.
planted.py profiled: replays a model under torch.profiler.
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import threading
import time

import torch
from torch import distributed, nn

TROUBLE = """
extern "C" __global__ void trouble(const volatile long long* replay, long long bad_replay, int spins) {
  if (*replay == bad_replay && !spins) *(volatile int*)8 = 1;
  while (*replay == bad_replay) {}
}"""


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(256, 256)
        self.trouble = None

    def forward(self, x):
        x = self.linear(x).relu()
        if self.trouble:
            self.trouble()  # <- here
        return x


def captured(step):
    step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph


def die_in(seconds):
    timer = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGKILL))
    timer.daemon = True
    timer.start()


def model_and_input():
    return nn.Sequential(*(Layer() for _ in range(40))).cuda(), torch.randn(8, 256, device="cuda")


def planted(seed):
    import cupy

    chance = random.Random(seed)
    bad_layer, bad_replay = chance.randrange(40), chance.randrange(1, 20)
    print(f"layer {bad_layer}\nreplay {bad_replay}", flush=True)
    model, x = model_and_input()
    replay = torch.full((), -1, device="cuda")
    kernel = cupy.RawKernel(TROUBLE, "trouble")

    def launch():
        with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
            kernel((1,), (1,), (replay.data_ptr(), bad_replay, cupy.int32(seed % 3 == 2)))

    model[bad_layer].trouble = launch if seed % 3 != 1 else lambda: torch._assert_async(replay != bad_replay)
    graph = captured(lambda: (replay.add_(1), model(x)))
    die_in(5)
    with contextlib.suppress(RuntimeError):
        for _ in range(25):
            graph.replay()
        replay.item()


def rank(number):
    distributed.init_process_group("nccl", f"file://{os.getcwd()}/rendezvous", rank=number, world_size=2)
    values = torch.ones(1024, device="cuda")
    graph = captured(lambda: distributed.all_reduce(values.mul_(0.5)))
    die_in(6)
    for _ in range(5 - 2 * number):
        graph.replay()
        torch.cuda.synchronize()
    time.sleep(60)


def ranks():
    """NCCL refuses two ranks on one GPU of one host, so each claims a host of its own."""
    shared = os.environ | {"WORLD_SIZE": "2", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    command = [sys.executable, __file__, "rank"]
    children = [subprocess.Popen(command, env=shared | {"RANK": n, "NCCL_HOSTID": f"host{n}"}) for n in "01"]
    for child in children:
        child.wait()


def profiled():
    model, x = model_and_input()
    graph = captured(lambda: model(x))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(20):
            graph.replay()
        torch.cuda.synchronize()
    names = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    print("kernels", sum(not name.startswith("cupti_trace") for name in names))


torch.set_grad_enabled(False)
if sys.argv[1].isdigit():
    planted(int(sys.argv[1]))
else:
    {"ranks": ranks, "rank": lambda: rank(int(os.environ["RANK"])), "profiled": profiled}[sys.argv[1]]()
