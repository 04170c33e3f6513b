"""Times one job on arrays, by rankle or by a peer, and prints its seconds.

in_memory.py JOB_SIDE SECONDS ARGUMENTS...
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import rankle
from make_benchmark import SBOX
from timing import best_time

Work = Callable[[], object]
KEY = np.arange(16, dtype=np.uint8)
ORDERS = 1000
ABREAST = 250
rng = np.random.default_rng(1)


def predict_rankle(model: str, n_traces: str, n_samples: str) -> Work:
    traces = rng.integers(-40, 40, (int(n_traces), int(n_samples)), np.int8)
    loaded = rankle.Model.load(model)
    return lambda: rankle.predict(loaded, traces, progress=False)


def weak_scores(n_traces: int) -> tuple[Any, Any]:
    """Scores that need about a quarter of the traces to give byte 0, and their plaintexts."""
    plaintext = rng.integers(256, size=(n_traces, 16), dtype=np.uint8)
    scores = rng.standard_normal((n_traces, 256), np.float32)
    scores[np.arange(n_traces), SBOX[plaintext[:, 0] ^ KEY[0]]] += 7.5 / np.sqrt(n_traces)
    return scores, plaintext


def ranks_by_cumsum(leads: Any, n_orders: int) -> Any:
    return np.array([1 + (rng.permutation(leads).cumsum(0) > 0).sum(1) for _ in range(n_orders)])


def ranks_abreast(leads: Any, n_orders: int) -> Any:
    """The fastest way found: many orders step through their traces together, within the cache."""
    orders = rng.permuted(np.tile(np.arange(len(leads)), (n_orders, 1)), axis=1)
    ranks = np.empty(orders.shape, np.uint16)
    for first in range(0, n_orders, ABREAST):
        totals = np.zeros((ABREAST, 256))
        for count, rows in enumerate(orders[first : first + ABREAST].T):
            totals += leads[rows]
            ranks[first : first + ABREAST, count] = 1 + (totals > 0).sum(1, dtype=np.uint16)
    return ranks


def curves_numpy(n_traces: str, way: str, n_halves: str) -> Work:
    """Intervals take a quarter of the orders on each of `n_halves` random halves, as in rankle."""
    scores, plaintext = weak_scores(int(n_traces))
    find_ranks = {"cumsum": ranks_by_cumsum, "abreast": ranks_abreast}[way]

    def curves(leads: Any, n_orders: int) -> Any:
        ranks = find_ranks(leads, n_orders)
        return ranks.mean(0), (ranks == 1).mean(0)

    def work() -> object:
        by_key = np.take_along_axis(scores, SBOX[plaintext[:, :1] ^ np.arange(256, dtype=np.uint8)], 1)
        leads = (by_key - by_key[:, KEY[:1]]).astype(np.float64)
        halves = [curves(rng.permutation(leads)[::2], ORDERS // 4) for _ in range(int(n_halves))]
        return curves(leads, ORDERS), halves

    return work


def curves_rankle(n_traces: str) -> Work:
    scores, plaintext = weak_scores(int(n_traces))
    return lambda: rankle.attack_scores(
        scores, plaintext=plaintext, key=KEY, target="sbox", byte=0, orders=ORDERS, progress=False
    )


def noise(n_traces: str, n_samples: str) -> tuple[Any, Any]:
    traces = rng.integers(-2000, 2000, (int(n_traces), int(n_samples)), np.int16)
    return traces, rng.integers(256, size=(len(traces), 16), dtype=np.uint8)


def leakage_scalib(n_traces: str, n_samples: str) -> Work:
    from scalib.attacks import Cpa
    from scalib.metrics import SNR

    traces, plaintext = noise(n_traces, n_samples)
    values, texts = SBOX[plaintext ^ KEY].astype(np.uint16), plaintext.astype(np.uint16)
    weights = np.unpackbits(SBOX.astype(np.uint8)[:, None], axis=1).sum(1, dtype=np.float64)
    models = np.ascontiguousarray(np.broadcast_to(weights[:, None], (16, 256, traces.shape[1])))

    def work() -> object:
        snr, cpa = SNR(256), Cpa(256, Cpa.Xor)
        snr.fit_u(traces, values)
        cpa.fit_u(traces, texts)
        return snr.get_snr(), cpa.get_correlation(models)

    return work


def leakage_rankle(n_traces: str, n_samples: str) -> Work:
    traces, plaintext = noise(n_traces, n_samples)
    return lambda: rankle.leakage(traces, plaintext=plaintext, key=KEY, target="sbox", progress=False)


if __name__ == "__main__":
    job, seconds, *arguments = sys.argv[1:]
    print(best_time(globals()[job](*arguments), float(seconds)))
