"""Counts how often the 95% intervals of `rankle attack` hold the true figure, over fresh attack sets.

The device leaks the Hamming weight of the S-box output in Gaussian noise. Its true figures come from
attacks in NumPy that never use a trace twice. Prints one line of JSON.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from make_benchmark import SBOX
from numpy.typing import NDArray

WEIGHTS = np.array([bin(value).count("1") for value in range(256)])
RIVALS = WEIGHTS[SBOX[np.arange(256)[:, None] ^ np.arange(256)]]  # by text byte and guess; the key is 0


def measure(
    count: int, signal: float, rng: np.random.Generator
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Plaintexts, and each trace's log-likelihoods of the nine weights."""
    texts = rng.integers(256, size=(count, 16), dtype=np.uint8)
    samples = signal * RIVALS[texts[:, 0], 0] + rng.standard_normal(count)
    return texts, (-0.5 * (samples[:, None] - signal * np.arange(9)) ** 2).astype(np.float32)


def true_figures(signal: float, n_attacks: int, rng: np.random.Generator) -> dict[str, float]:
    sums = np.zeros((n_attacks, 256), np.float32)
    settled = np.ones(n_attacks)
    entropy: list[float] = []
    success: list[float] = []
    while not success or success[-1] < 0.999:
        texts, scores = measure(n_attacks, signal, rng)
        sums += np.take_along_axis(scores, RIVALS[texts[:, 0]], 1)
        ranks = 0.5 + ((sums > sums[:, :1]).sum(1) + (sums >= sums[:, :1]).sum(1)) / 2
        entropy.append(ranks.mean())
        success.append((ranks == 1).mean())
        settled[ranks > 1] = len(success) + 1
    texts, scores = measure(1_000_000, signal, rng)
    own = scores[np.arange(len(scores)), RIVALS[texts[:, 0], 0]]
    evidence = np.exp(scores) @ np.bincount(WEIGHTS) / 256
    return {
        "traces_to_key": int(np.flatnonzero(np.array(entropy) >= 2)[-1]) + 2,
        "traces_to_90_percent": int(np.flatnonzero(np.array(success) < 0.9)[-1]) + 2,
        "nt_ge": float(settled.mean()),
        "perceived_information": float(np.mean(own - np.log(evidence)) / np.log(2)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rankle", default=Path(__file__).parents[1] / "build" / "rankle")
    parser.add_argument("--signal", type=float, default=0.18, help="a weight's step, in deviations of noise")
    parser.add_argument("--traces", type=int, default=10000, help="in each attack set")
    parser.add_argument("--sets", type=int, default=100)
    parser.add_argument("--attacks", type=int, default=5000, help="for the true figures")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    truth = true_figures(arguments.signal, arguments.attacks, rng)
    intervals: dict[str, list[list[float]]] = {name: [] for name in truth}
    with tempfile.TemporaryDirectory() as folder:
        data, given = Path(folder, "set.npz"), Path(folder, "scores.npy")
        for seed in range(arguments.sets):
            texts, scores = measure(arguments.traces, arguments.signal, rng)
            np.savez(data, traces=scores, plaintext=texts, key=np.zeros(16, np.uint8))
            np.save(given, scores)
            options = [f"--scores={given}", "--target=sbox", "--byte=0", f"--seed={seed}", "--json"]
            result = json.loads(subprocess.check_output([arguments.rankle, "attack", data, *options]))
            for name, found in intervals.items():
                low, high = result[f"{name}_interval"]
                found.append([low, np.inf if high is None else high])
    print(
        json.dumps(
            {
                name: {
                    "true": round(value, 4),
                    "covered": sum(low <= value <= high for low, high in intervals[name]),
                    "median_interval": np.median(intervals[name], 0).round(4).tolist(),
                }
                for name, value in truth.items()
            }
        )
    )


if __name__ == "__main__":
    main()
