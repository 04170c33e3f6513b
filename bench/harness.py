"""Running rankle and its peers, and printing what they measured."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from networks import ALPHA, Network

HERE = Path(__file__).parent
MODES = ["keras", "keras-xla", "torch", "torch-compile", "jax", "jax-steps"]
PEER_LIMIT = 120  # seconds


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # peak resident memory
    output: str


def run(command: Sequence[object], **settings: str) -> Run:
    """GNU time takes the memory: a direct child of ours would start out with our own peak."""
    # Variables that pin a BLAS to an older processor would slow the peers down.
    environment = {
        k: v for k, v in os.environ.items() if not k.startswith(("OPENBLAS_", "KERAS_"))
    } | settings
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *map(str, command)], capture_output=True, text=True, env=environment
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        raise subprocess.CalledProcessError(done.returncode, done.args, stderr=done.stderr)
    return Run(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6, done.stdout)


@dataclass(frozen=True)
class Speed:
    rate: float  # traces a second
    megabytes: float


@dataclass
class Bench:
    build: Path
    folder: Path
    modes: list[str]
    seconds: float  # that each measurement lasts, at least
    seed: int
    only: str  # a pattern for the names of the networks to time

    def chosen(self, networks: Iterable[Network]) -> list[Network]:
        return [network for network in networks if re.search(self.only, network.name)]

    @property
    def rankle(self) -> Path:
        return self.build / "rankle"

    def in_memory(self, job: str, side: str, *arguments: object) -> float:
        """Seconds of a job on arrays, in a process of its own."""
        command = [sys.executable, HERE / "in_memory.py", f"{job}_{side}", self.seconds, *arguments]
        return float(run(command, PYTHONPATH=str(self.build / "python")).output.split()[-1])

    @cached_property
    def peak(self) -> float:
        """FLOP/s of all cores at once."""
        program = self.folder / "peak"
        subprocess.run(
            ["cc", "-O2", "-march=native", "-ffp-contract=fast", HERE / "peak.c", "-o", program], check=True
        )
        cores = [subprocess.Popen([program], stdout=subprocess.PIPE) for _ in os.sched_getaffinity(0)]
        return 1e9 * sum(float(core.communicate()[0]) for core in cores)

    def traces(self, n_traces: int, n_samples: int) -> Path:
        """A file of int8 noise: speed does not depend on what leaks."""
        path = self.folder / f"noise-{n_traces}x{n_samples}.h5"
        if not path.exists():
            rng = np.random.default_rng(1)
            metadata = np.zeros(n_traces, [("plaintext", "u1", 16), ("key", "u1", 16)])
            for field in ("plaintext", "key"):
                metadata[field] = rng.integers(256, size=(n_traces, 16))
            with h5py.File(path, "w") as file:
                file["traces"] = rng.integers(-40, 40, (n_traces, n_samples), np.int8)
                file["metadata"] = metadata
        return path

    def train(
        self, network: Network, n_traces: int, epochs: int, *more: object, **settings: str
    ) -> tuple[Run, Any]:
        """One `rankle train` with the peers' recipe, and its result."""
        data = self.traces(n_traces, network.samples)
        recipe = f"--target sbox --byte 2 --loss rkl --alpha {ALPHA} --schedule constant --lr 1e-4"
        sizes = ["--model", network.text, "--batch", network.batch, "--epochs", epochs]
        command = [
            self.rankle,
            "train",
            data,
            *recipe.split(),
            *sizes,
            "--json",
            "-o",
            self.folder / "model",
            *more,
        ]
        done = run(command, **settings)
        return done, json.loads(done.output)

    def size_for(self, network: Network) -> int:
        """50,000 traces, as in the papers, or fewer where an epoch would take long."""
        return int(max(10 * network.batch, min(50000, 7e7 / network.samples, 1e13 / network.flops() / 4)))

    def ours(self, network: Network, *more: object, **settings: str) -> Speed:
        """By the whole command's time, from reading the file to saving the model, with validation."""
        n_traces, epochs, best = self.size_for(network), 1, Speed(0, 0)
        n_timed = 0
        while n_timed < 3:
            done, result = self.train(network, n_traces, epochs, *more, **settings)
            rate = result["n_training"] * epochs / done.seconds
            best = max(best, Speed(rate, done.megabytes), key=lambda speed: speed.rate)
            if done.seconds < self.seconds:
                epochs = max(epochs + 1, round(1.3 * epochs * self.seconds / done.seconds))
            else:
                n_timed += 1
        return best

    def peers(self, network: Network, job: str) -> dict[str, Speed]:
        """Each framework in its fastest mode."""
        speeds: dict[str, Speed] = {}
        for mode in self.modes:
            arguments = [mode, job, network.samples, network.batch, network.text, self.seconds]
            try:
                done = run(["timeout", PEER_LIMIT, sys.executable, HERE / "peer.py", *arguments])
            except subprocess.CalledProcessError as error:
                cause = f"over {PEER_LIMIT} s" if error.returncode == 124 else error.stderr[-400:]
                print(f"{mode} gave no figure for {network.name}: {cause}", file=sys.stderr)
                continue
            speed, framework = Speed(float(done.output.split()[-1]), done.megabytes), mode.split("-")[0]
            speeds[framework] = max(speeds.get(framework, speed), speed, key=lambda speed: speed.rate)
        return speeds


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def figure(rate: float) -> str:
    """Three significant digits."""
    return f"{float(f'{rate:.3g}'):,.0f}"


def against(value: float, target: float, at_most: bool = False) -> str:
    met = value <= target if at_most else value >= target
    return f"{'at most ' * at_most}{target:g}{'' if met else ' **missed**'}"
