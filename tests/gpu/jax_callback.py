"""A jitted step with a host callback in its middle."""

import jax
import jax.numpy as jnp

seen = []


def layers(x, weights):
    for weight in weights:
        x = jnp.tanh(x @ weight)
    return x


@jax.jit
def step(x, weights):
    x = layers(x, weights)
    jax.debug.callback(seen.append, x.max(), ordered=True)
    return layers(x, weights)


weights = [jnp.eye(512) * (1 + number) for number in range(6)]
x = jnp.ones((512, 512))
for _ in range(60):
    step(x, weights).block_until_ready()
