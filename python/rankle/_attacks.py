"""From models, or from any tool's predictions, to the rank of the key."""

import ctypes
import os
from collections.abc import Sequence
from ctypes import c_size_t
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._job import Job, is_path
from ._library import Array, PathLike, UsageError, address, call
from ._options import Value, as_bytes, lists_options
from ._progress import Progress
from ._results import Attack, ModelLike, Models
from ._traces import Bytes, Data, Traces


@lists_options
def attack(
    models: ModelLike | Sequence[ModelLike], data: Data, /, *, progress: Progress = True, **options: Value
) -> Attack:
    """Attacks traces. Models of one byte form an ensemble, and models of several attack the whole key."""
    members: list[Any] = list(models) if isinstance(models, list | tuple) else [models]
    job = Job("attack", options, data, *members)

    def work() -> Attack:
        if job.path and all(map(is_path, members)):
            paths = (ctypes.c_char_p * len(members))(*map(os.fsencode, members))
            handle = job.make("rk_attack_files", paths, c_size_t(len(members)), job.path, noun="attack_run")
        else:
            loaded = Models(members)
            handle = job.make(
                "rk_attack_models", loaded, loaded.count, job.traces("attack"), noun="attack_run"
            )
        return Attack("attack_run", handle)

    return job.run(work, progress)


def _as_matrix(scores: ArrayLike, dtype: type) -> Array:
    array: Array = np.ascontiguousarray(scores, dtype)
    if array.ndim != 2:
        raise UsageError(f"scores must have a column for each class, not the shape {array.shape}")
    return array


@lists_options
def attack_scores(
    scores: ArrayLike,
    data: Traces | PathLike | None = None,
    /,
    *,
    profiling: Traces | PathLike | None = None,
    progress: Progress = True,
    **options: Value,
) -> Attack:
    """Guessing entropy, success rate, key rank and verdict for the predictions of any model.

    `scores` has a row for each trace, of 256, 9 or 2 classes. The texts and the key are those of `data`, or
    the keywords `plaintext`, `ciphertext` and `key`. `profiling` is the set that the model learnt from, by
    default the profiling part of `data`: its keys tell whether the verdict needs a wrong-key control.
    """
    matrix = _as_matrix(scores, np.float32)
    job = Job("attack", options, matrix if data is None else data, profiling)  # only metadata is read

    def work() -> Attack:
        traces = job.traces("attack")
        learnt = None
        if profiling is not None or (job.path and traces.part == "attack"):
            learnt = job.traces("profiling", profiling)
        arguments = address(matrix), *map(c_size_t, matrix.shape), traces, learnt
        return Attack("attack_run", job.make("rk_attack_scores", *arguments, noun="attack_run"))

    return job.run(work, progress)


class KeyRank(NamedTuple):
    """log2 of a rank, with bounds that always hold."""

    log2: float
    low: float
    high: float


def key_rank(scores: ArrayLike, round_key: Bytes) -> KeyRank:
    """The rank of a round key among all 2^128. `scores` is (16, 256): each byte's `key_scores`."""
    matrix, key, rank = _as_matrix(scores, np.float64), as_bytes(round_key, "round_key"), np.empty(3)
    if (matrix.shape, key.shape) != ((16, 256), (16,)):
        raise UsageError(
            f"expected scores (16, 256) and a round key (16,), not {matrix.shape} and {key.shape}"
        )
    call("rk_key_rank_find", address(matrix), address(key), address(rank))
    return KeyRank(*rank.tolist())
