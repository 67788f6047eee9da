"""Trains under torch.compile on batches of many lengths, so that graphs are recorded throughout the run.

With the argument `padded`, all batches have one length. Prints the mean step time after the compilation.
"""

import random
import sys
import time

import torch

STEPS, WARM_UP, WIDTH, LONGEST = 64, 4, 256, 96

random.seed(1)
model = torch.nn.Sequential(
    torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU(), torch.nn.Linear(WIDTH, WIDTH)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)


@torch.compile(mode="reduce-overhead", dynamic=True)
def loss_of(tokens):
    return model(tokens).square().mean()


for step in range(STEPS):
    if step == WARM_UP:
        start = time.perf_counter()
    tokens = torch.randn(
        8, LONGEST if "padded" in sys.argv else LONGEST - random.randrange(32), WIDTH, device="cuda"
    )
    loss = loss_of(tokens)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    loss.item()
print("step us", round(1e6 * (time.perf_counter() - start) / (STEPS - WARM_UP)))
