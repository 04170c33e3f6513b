"""Fixtures that the tests of the command share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RANKLE_BUILD", ROOT / "build"))

# The references are small, and NumPy's and PyTorch's workers would spin against other jobs.
os.environ["OMP_NUM_THREADS"] = "1"


class Command:
    """Runs the built `rankle`."""

    path = BUILD / "rankle"

    def __call__(self, *arguments, code=0, **how):
        done = subprocess.run([self.path, *map(str, arguments)], capture_output=True, text=True, **how)
        assert done.returncode == code, done.stderr
        return done

    def json(self, *arguments, **how):
        return json.loads(self(*arguments, "--json", **how).stdout)

    def error(self, *arguments, code=1, **how):
        """The message of a call that must fail and print no result."""
        done = self(*arguments, code=code, **how)
        assert done.stdout == ""
        return done.stderr


@pytest.fixture(scope="session")
def rankle():
    return Command()


@pytest.fixture(scope="session")
def data():
    """The folder of measured traces, which is not part of the project."""
    folder = Path(os.environ.get("RANKLE_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no measured traces: set RANKLE_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def benchmark_set(tmp_path_factory):
    """Makes a simulated set whose best attack is known, once for each choice of arguments."""
    folder = tmp_path_factory.mktemp("benchmarks")

    def make(kind, profiling=10000, attack=2000, seed=1, desync=0):
        path = folder / f"{kind}-{profiling}-{attack}-{seed}-{desync}.h5"
        if not path.exists():
            sizes = [f"--profiling={profiling}", f"--attack={attack}", f"--seed={seed}", f"--desync={desync}"]
            subprocess.run(
                [sys.executable, ROOT / "bench" / "make_benchmark.py", kind, path, *sizes], check=True
            )
        return path

    return make
