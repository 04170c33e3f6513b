"""Times each job through the command and through the Python module, on a small and a large set.

PYTHONPATH=build/python python bench/module.py build/rankle
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import rankle

SETS = {"small": (3000, 500, 400), "large": (20000, 4000, 1400)}
REPEATS = 3


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(command: str, job: str, *operands: Path, **options: object) -> None:
    """The two take turns, so that a change in the machine's speed meets both."""
    flags = [f"--{name}={value}" for name, value in options.items()]
    shell = partial(
        subprocess.run, [command, job, *operands, *flags, "--json"], check=True, capture_output=True
    )
    module = partial(getattr(rankle, job), *operands, **options)
    times = [(seconds(shell), seconds(module)) for _ in range(REPEATS)]
    of_shell, of_module = map(min, zip(*times, strict=True))
    print(f"{job:9} command {of_shell:6.3f} s   Python {of_module:6.3f} s   {of_module / of_shell:.2f}x")


def main(command: str, folder: Path) -> None:
    data, model = folder / "device.h5", folder / "model.safetensors"
    for name, (profiling, attack, samples) in SETS.items():
        print(f"{name}: {profiling} + {attack} traces of {samples} samples")
        rankle.simulate("plain", profiling=profiling, attack=attack, samples=samples, output=data)
        race(command, "info", data)
        race(command, "leakage", data)
        race(command, "train", data, target="sbox", byte=2, model="zaid-ascad", epochs=10, output=model)
        race(command, "predict", model, data, output=folder / "scores.npy")
        race(command, "attack", model, data)
        race(command, "explain", model, data)
        race(command, "evaluate", data, byte=2, output=folder / "results")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
