"""Small simulated devices that test an evaluation's verdicts, and the limits of its closed forms.

Each leaks in some clock cycles of a noisy trace. The value is the S-box output of byte 2.
"""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from make_benchmark import BITS, SBOX, encrypt
from scipy.signal import lfilter

PERIOD = 10
KINDS = {
    "noise": "nothing",
    "text": "each plaintext byte, with uneven bit weights",
    "text-bits": "each bit of four plaintext bytes, in a cycle of its own",
    "masked-text": "two shares of plaintext byte 2, which involve no key",
    "plain": "the value, linearly",
    "masked": "two shares of the value",
    "non-linear": "mostly products of the value's bits",
    "masked-non-linear": "two shares, through an amplifier that saturates",
    "gain-drift": "the value, under a gain that drifts by 30%",
    "jitter": "the value, with cycles that each run up to 3 samples late",
    "masked-jitter": "two shares, with the same jitter",
    "masked-and-text": "two shares of the value, and plaintext byte 2 in the clear",
}


def leak_events(kind: str, plaintext: Any, value: Any, rng: np.random.Generator) -> list[Any]:
    """The amplitude that each leaking cycle adds to each trace."""

    def linear(byte: Any) -> Any:
        return (BITS @ rng.uniform(0.5, 1.5, 8))[byte]

    if kind == "noise":
        return []
    if kind == "text":
        return [linear(byte) for byte in plaintext.T]
    if kind == "text-bits":
        return [4 * bit for byte in plaintext.T[:4] for bit in BITS[byte].T]
    if kind.startswith("masked"):
        mask = rng.integers(256, size=len(value), dtype=np.uint8)
        masked = mask ^ (plaintext[:, 2] if kind == "masked-text" else value)
        clear = [plaintext[:, 2]] if kind == "masked-and-text" else []
        return [1.2 * linear(share) for share in (mask, masked, mask, masked, *clear)]
    if kind == "non-linear":
        products = (BITS * np.roll(BITS, 1, axis=1))[value]
        return [products @ rng.normal(0, 1.2, 8) + 0.1 * linear(value) for _ in range(3)]
    return [0.3 * linear(value) for _ in range(2)]


def measure(kind: str, events: list[Any], n: int, rng: np.random.Generator) -> Any:
    n_cycles = max(20, len(events) + 4)
    heights = rng.uniform(4, 9, n_cycles) + 0.4 * rng.standard_normal((n, n_cycles))
    for cycle, event in zip(rng.permutation(np.arange(2, n_cycles - 2)), events, strict=False):
        heights[:, cycle] += event
    late = rng.integers(4 if "jitter" in kind else 1, size=(n, n_cycles))
    impulses = np.zeros((n, n_cycles * (PERIOD + 3 * ("jitter" in kind))))
    np.put_along_axis(impulses, np.arange(n_cycles) * PERIOD + late.cumsum(axis=1), heights, axis=1)
    traces = lfilter([1], [1, -1.1, 0.55], impulses) + lfilter(
        [0.8], [1, -0.5], rng.standard_normal(impulses.shape)
    )
    if kind == "gain-drift":
        traces *= 1 + 0.3 * np.sin(np.arange(n) / 300)[:, None]
    if kind == "masked-non-linear":
        traces = 5 * np.tanh(traces / 5)
    return np.rint(traces * 100).astype(np.int16)


def write_device(
    path: Path, kind: str, seed: int, n_profiling: int, n_attack: int, one_key: bool = False
) -> bytes:
    """Writes a set in the ASCAD layout, and returns the attack key."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    n = n_profiling + n_attack
    metadata = np.zeros(n, [(field, np.uint8, 16) for field in ("plaintext", "ciphertext", "key")])
    plaintext, keys = rng.integers(256, size=(2, n, 16), dtype=np.uint8)
    keys[0 if one_key else n_profiling :] = keys[-1]
    metadata["plaintext"], metadata["key"], metadata["ciphertext"] = (
        plaintext,
        keys,
        encrypt(plaintext, keys)[0],
    )
    traces = measure(kind, leak_events(kind, plaintext, SBOX[plaintext[:, 2] ^ keys[:, 2]], rng), n, rng)
    with h5py.File(path, "w") as f:
        for part, rows in (
            ("Profiling_traces", slice(n_profiling)),
            ("Attack_traces", slice(n_profiling, n)),
        ):
            f[f"{part}/traces"], f[f"{part}/metadata"] = traces[rows], metadata[rows]
    return bytes(keys[-1])
