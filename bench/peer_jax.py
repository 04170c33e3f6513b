"""JAX: a whole epoch as one compiled scan, or with the variant "steps" one compiled call a step.

XLA runs large convolutions far slower inside a loop, so either can win.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from networks import ALPHA, Layer, Network
from numpy.typing import NDArray

ACTIVATIONS = {"selu": jax.nn.selu, "relu": jax.nn.relu, "tanh": jnp.tanh, "sigmoid": jax.nn.sigmoid}


def first_weights(network: Network) -> list[tuple[Any, ...]]:
    rng = np.random.default_rng(0)

    def of(layer: Layer) -> tuple[Any, ...]:
        if layer.kind == "bn":
            return jnp.ones(layer.channels), jnp.zeros(layer.channels)
        if layer.kind not in ("conv", "dense"):
            return ()
        kernel = rng.standard_normal((layer.fan_in, layer.units), np.float32) / math.sqrt(layer.fan_in)
        return jnp.asarray(kernel), jnp.zeros(layer.units)

    return [of(layer) for layer in network.layers()]


def apply(layer: Layer, weights: tuple[Any, ...], h: Any, training: bool) -> Any:
    if layer.kind == "conv" and layer.fan_in == 1:
        return h[:, :: layer.stride] * weights[0][0] + weights[1]
    if layer.kind == "conv":
        kernel = weights[0].reshape(layer.width, layer.channels, layer.units)
        layout = ("NWC", "WIO", "NWC")
        return (
            jax.lax.conv_general_dilated(h, kernel, (layer.stride,), "SAME", dimension_numbers=layout)
            + weights[1]
        )
    if layer.kind == "dense":
        return h.reshape(len(h), -1) @ weights[0] + weights[1]
    if layer.kind == "bn":
        if training:
            h = (h - h.mean((0, 1))) * jax.lax.rsqrt(h.var((0, 1)) + 1e-3)
        return h * weights[0] + weights[1]
    if layer.kind.endswith("pool"):
        length = layer.output[0]
        windows = h[:, : length * layer.width].reshape(len(h), length, layer.width, -1)
        return windows.max(2) if layer.kind == "maxpool" else windows.mean(2)
    return ACTIVATIONS[layer.kind](h)


def forward(network: Network, weights: Any, x: Any, training: bool) -> Any:
    h = x[..., None]
    for layer, own in zip(network.layers(), weights, strict=True):
        h = apply(layer, own, h, training)
    return h


def trainer(network: Network, x: NDArray[Any], y: NDArray[Any], variant: str) -> Callable[[], object]:
    def ranking_loss(weights: Any, batch: Any, labels: Any) -> Any:
        scores = forward(network, weights, batch, True)
        truth = jnp.take_along_axis(scores, labels[:, None], 1)
        return jax.nn.softplus(ALPHA * (scores - truth)).sum(1).mean() / math.log(2) - 1

    def step(state: Any, rows: Any, traces: Any, labels: Any) -> Any:
        weights, first, second, t = state
        gradient = jax.grad(ranking_loss)(weights, traces[rows], labels[rows])
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
        rate = 1e-3 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        weights = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-7), weights, first, second)
        return weights, first, second, t + 1

    def scan(state: Any, order: Any, traces: Any, labels: Any) -> Any:
        return jax.lax.scan(lambda state, rows: (step(state, rows, traces, labels), None), state, order)[0]

    weights = first_weights(network)
    state = (
        weights,
        jax.tree.map(jnp.zeros_like, weights),
        jax.tree.map(jnp.zeros_like, weights),
        jnp.float32(1),
    )
    compiled = jax.jit(step if variant == "steps" else scan, donate_argnums=0)
    traces, labels, rng = jnp.asarray(x), jnp.asarray(y), np.random.default_rng(0)

    def epoch() -> None:
        nonlocal state
        order = rng.permutation(len(x)).reshape(-1, network.batch)
        for rows in order if variant == "steps" else [order]:
            state = compiled(state, rows, traces, labels)
        jax.block_until_ready(state)

    return epoch


def predictor(network: Network, x: NDArray[Any], variant: str) -> Callable[[], object]:
    weights = first_weights(network)
    compiled = jax.jit(lambda weights, batch: forward(network, weights, batch, False))
    n_steps = len(x) // network.batch
    batches = [jnp.asarray(part) for part in np.split(x, n_steps if variant == "steps" else min(4, n_steps))]
    return lambda: jax.block_until_ready([compiled(weights, batch) for batch in batches])
