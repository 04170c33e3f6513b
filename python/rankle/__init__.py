"""Profiled side-channel analysis of AES: how many power or EM traces give away the key?

    result = rankle.evaluate(traces, plaintext=plaintexts, key=keys)
    print(result.verdict, result.key)

Each command is a function, whose keywords are its options. Data is a path, a `Traces`, or an array with a
row for each trace, followed by `plaintext=`, `ciphertext=` and `key=`. `rankle.torch` has losses for PyTorch.
"""

from ._attacks import KeyRank, attack, attack_scores, key_rank
from ._commands import (
    compare,
    convert,
    evaluate,
    explain,
    import_keras,
    info,
    leakage,
    predict,
    search,
    simulate,
    train,
)
from ._library import (
    DataError,
    Error,
    FileError,
    JobError,
    OutOfMemoryError,
    Unfinished,
    UsageError,
    get_text,
)
from ._progress import Interrupted
from ._results import Attack, Evaluation, Model, Plotted, Result, Search, Training
from ._traces import Traces

__version__ = get_text("rk_version")
__all__ = [
    "Attack",
    "DataError",
    "Error",
    "Evaluation",
    "FileError",
    "Interrupted",
    "JobError",
    "KeyRank",
    "Model",
    "OutOfMemoryError",
    "Plotted",
    "Result",
    "Search",
    "Traces",
    "Training",
    "Unfinished",
    "UsageError",
    "attack",
    "attack_scores",
    "compare",
    "convert",
    "evaluate",
    "explain",
    "import_keras",
    "info",
    "key_rank",
    "leakage",
    "predict",
    "search",
    "simulate",
    "train",
]
