"""The networks that are timed: the published ones, and random ones."""

import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

CLASSES = 256
ALPHA = 0.5


@dataclass(frozen=True)
class Layer:
    kind: str
    units: int
    width: int
    stride: int
    length: int  # of the input
    channels: int

    @property
    def output(self) -> tuple[int, int]:
        if self.kind == "conv":
            return -(-self.length // self.stride), self.units
        if self.kind == "dense":
            return 1, self.units
        return self.length // self.stride, self.channels

    @property
    def fan_in(self) -> int:
        return (self.width if self.kind == "conv" else self.length) * self.channels


@dataclass(frozen=True)
class Network:
    name: str
    samples: int
    batch: int
    text: str  # as `--model` takes it

    def layers(self) -> Iterator[Layer]:
        """With the output layer."""
        shape = (self.samples, 1)
        for item in [*filter(None, self.text.split(",")), f"dense:{CLASSES}"]:
            kind, numbers = item.split(":")[0], [int(n) for n in re.findall(r"\d+", item)]
            if kind.endswith("pool"):
                numbers = [0, numbers[0], numbers[0]]
            units, width, stride = [*numbers, 1, 1, 1][:3]
            layer = Layer(kind, units, width, stride, *shape)
            shape = layer.output
            yield layer

    def flops(self) -> float:
        """Of the matrix products in one trace's training step, computed directly."""
        sizes = [x.fan_in * math.prod(x.output) for x in self.layers() if x.kind in ("conv", "dense")]
        return 6.0 * sum(sizes) - 2 * sizes[0]

    def activations(self) -> int:
        return sum(math.prod(layer.output) for layer in self.layers())


def block(filters: int, width: int, pool: int) -> str:
    return f"conv:{filters}x{width},selu,bn,avgpool:{pool},"


def dense(units: int, count: int, activation: str = "selu") -> str:
    return ",".join([f"dense:{units},{activation}"] * count)


# Each with the ratio to the fastest peer that rankle aims for.
PUBLISHED = {
    Network("zaid-aeshd", 1250, 256, block(2, 1, 2) + dense(2, 1)): 15,
    Network("zaid-ascad", 700, 50, block(4, 1, 2) + dense(10, 2)): 10,
    Network("wouters-ascad", 700, 50, "avgpool:2," + dense(10, 2)): 6,
    Network(
        "zaid-ascad-desync50", 700, 256, block(32, 1, 2) + block(64, 25, 25) + block(128, 3, 4) + dense(15, 3)
    ): 5,
    Network(
        "zaid-ascad-desync100",
        700,
        256,
        block(32, 1, 2) + block(64, 50, 50) + block(128, 3, 2) + dense(20, 3),
    ): 7,
    Network(
        "wouters-ascad-desync100",
        700,
        256,
        "avgpool:2," + block(64, 50, 50) + block(128, 3, 2) + dense(20, 3),
    ): 4,
    Network("ascad-mlp", 700, 100, dense(200, 5, "relu")): 2,
    Network(
        "ascad-cnn",
        700,
        200,
        "".join(f"conv:{f}x11,relu,avgpool:2," for f in (64, 128, 256, 512, 512)) + dense(4096, 2, "relu"),
    ): 0.8,
}


def published(name: str) -> Network:
    return next(network for network in PUBLISHED if network.name == name)


def draw_one(rng: random.Random, name: str) -> Network:
    samples = length = round(100 * 200 ** rng.random())
    activation = rng.choice(["selu", "selu", "relu", "relu", "tanh", "sigmoid"])
    items, filters = [], rng.choice([2, 4, 8, 12, 16, 32])
    for _ in range(rng.choice([0, 1, 1, 2, 2, 3])):
        stride, pool = rng.choice([1, 1, 1, 2, 4]), rng.choice([2, 2, 3, 4, 10, 25])
        items += [
            f"conv:{filters}x{rng.choice([1, 3, 5, 11, 25, 50])}" + f"/{stride}" * (stride > 1),
            activation,
        ]
        items += ["bn"] * (rng.random() < 0.7)
        length = -(-length // stride)
        if length >= pool:
            items.append(f"{rng.choice(['avg', 'avg', 'max'])}pool:{pool}")
            length //= pool
        filters *= 2
    items.append(dense(rng.choice([2, 10, 15, 20, 50, 100, 200]), rng.randint(1, 3), activation))
    return Network(name, samples, rng.choice([20, 50, 100, 200, 256, 500]), ",".join(items))


def draw(seed: int, count: int) -> list[Network]:
    """Random networks, less those whose step would take the peers seconds or gigabytes."""
    rng = random.Random(seed)
    drawn: list[Network] = []
    while len(drawn) < count:
        network = draw_one(rng, f"random-{seed}-{len(drawn) + 1}")
        if network.flops() * network.batch < 5e10 and network.activations() * network.batch < 2e8:
            drawn.append(network)
    return drawn
