"""Keras on TensorFlow: plain, or with the variant "xla"."""

import math
from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops
from networks import ALPHA, Network
from numpy.typing import NDArray


def build(network: Network) -> Any:
    h = start = keras.Input((network.samples, 1))
    for layer in network.layers():
        if layer.kind == "conv":
            h = layers.Conv1D(layer.units, layer.width, layer.stride, padding="same")(h)
        elif layer.kind == "dense":
            h = layers.Dense(layer.units)(layers.Flatten()(h))
        elif layer.kind == "bn":
            h = layers.BatchNormalization()(h)
        elif layer.kind.endswith("pool"):
            h = (layers.MaxPooling1D if layer.kind == "maxpool" else layers.AveragePooling1D)(layer.width)(h)
        else:
            h = layers.Activation(layer.kind)(h)
    return keras.Model(start, h)


def ranking_loss(labels: Any, scores: Any) -> Any:
    truth = ops.take_along_axis(scores, ops.reshape(ops.cast(labels, "int32"), (-1, 1)), 1)
    return ops.sum(ops.softplus(ALPHA * (scores - truth)), 1) / math.log(2) - 1


def trainer(network: Network, x: NDArray[Any], y: NDArray[Any], variant: str) -> Callable[[], object]:
    model = build(network)
    steps = min(32, len(x) // network.batch)
    model.compile("adam", ranking_loss, jit_compile=variant == "xla", steps_per_execution=steps)
    return lambda: model.fit(x[..., None], y, batch_size=network.batch, verbose=0)


def predictor(network: Network, x: NDArray[Any], variant: str) -> Callable[[], object]:
    """`predict_on_batch` spares the set-up that `predict` repeats on every call."""
    model = build(network)
    model.compile(jit_compile=variant == "xla")
    batches = x.reshape(min(4, len(x) // network.batch), -1, network.samples, 1)
    return lambda: [model.predict_on_batch(batch) for batch in batches]
