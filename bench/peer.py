"""Times one framework on one network, and prints its traces a second.

    peer.py MODE train|predict SAMPLES BATCH LAYERS SECONDS

Float32, Adam and the ranking loss, on every core. The data is already in memory and scaled; start-up and
compilation are left out; the best pass counts. So the figure is an upper bound on what users get.
"""

import importlib
import sys

import numpy as np
from networks import CLASSES, Network
from timing import best_time


def main() -> None:
    mode, job, samples, batch, layers, seconds = sys.argv[1:]
    network = Network("", int(samples), int(batch), layers)
    framework, _, variant = mode.partition("-")
    cost = max(network.flops(), 100 * network.activations()) * network.batch
    steps = 128 if cost < 3e8 else 32 if cost < 3e9 else 4 if cost < 1e11 else 1

    rng = np.random.default_rng(1)
    x = rng.standard_normal((steps * network.batch, network.samples), np.float32)
    y = rng.integers(CLASSES, size=len(x), dtype=np.int32)
    module = importlib.import_module(f"peer_{framework}")
    one_pass = (
        module.trainer(network, x, y, variant) if job == "train" else module.predictor(network, x, variant)
    )

    print(len(x) / best_time(one_pass, float(seconds)))


if __name__ == "__main__":
    main()
