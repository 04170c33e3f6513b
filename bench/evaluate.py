#!/usr/bin/env python3
"""Measure `rankle evaluate` against the best possible attack, and its verdicts on devices that should fail.

    evaluate.py oracle   [--seeds 11-15]   traces_to_key over the oracle's, on make_benchmark.py's sets
    evaluate.py hard     [--seeds 11-13]   devices that the closed forms do not describe
    evaluate.py verdicts [--seeds 11-30]   one-key devices, with and without a leak of the key
    evaluate.py measured --data FOLDER     the measured sets

Seeds 1 to 3 were used to develop the method. Options after `--` go to `rankle evaluate`.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from devices import write_device

HERE = Path(__file__).resolve().parent

# name: the arguments of make_benchmark.py, the target, the byte
ORACLE_SETS = {
    "hardware": (["hardware"], "last-round", 11),
    "masked": (["masked"], "sbox", 2),
    "masked10k": (["masked", "--profiling=10000"], "sbox", 2),
    "masked-noisy": (["masked-noisy"], "sbox", 2),
    "masked-desync100": (["masked", "--desync=100"], "sbox", 2),
}

# a kind of devices.py: its profiling traces, the bytes
ONE_KEY_SETS = {
    "noise": (5000, "all"),
    "text": (5000, "all"),
    "text-bits": (5000, "0,1,2,3"),
    "masked-text": (10000, "2"),
    "masked": (10000, "2"),
    "masked-and-text": (10000, "2"),
}


class Bench:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        first, _, last = args.seeds.partition("-")
        self.seeds = range(int(first), int(last or first) + 1)

    def rankle(self, *arguments: object) -> Any:
        """The command's JSON, with its wall and processor seconds."""
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        done = subprocess.run(
            [self.args.rankle, *map(str, arguments), "--json"], stdout=subprocess.PIPE, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return json.loads(done.stdout) | {"wall": time.perf_counter() - start, "processor": processor}

    def evaluate(self, *arguments: object) -> Any:
        return self.rankle("evaluate", *arguments, "-o", self.folder / "out", *self.args.options)

    def chosen(self, names: Any) -> list[str]:
        return [name for name in names if not self.args.only or name in self.args.only.split(",")]


def models_of(byte: Any) -> str:
    return " + ".join(candidate["name"] for candidate in byte["candidates"] if candidate.get("weight"))


def timing(result: Any) -> str:
    return f"{result['wall']:.1f} s, {result['processor']:.1f} core-seconds"


def oracle(bench: Bench) -> None:
    for name in bench.chosen(ORACLE_SETS):
        arguments, target, byte = ORACLE_SETS[name]
        ratios = []
        for seed in bench.seeds:
            path = (bench.args.sets or bench.folder) / f"{name}-seed{seed}.h5"
            if not path.exists():
                subprocess.run(
                    [sys.executable, HERE / "make_benchmark.py", *arguments, path, f"--seed={seed}"],
                    check=True,
                )
            with h5py.File(path) as f:
                np.save(bench.folder / "oracle.npy", f["Attack_traces/oracle"][:])
            best = bench.rankle(
                "attack", "--scores", bench.folder / "oracle.npy", path, "--target", target, "--byte", byte
            )
            result = bench.evaluate(path, "--byte", byte)
            found = result["bytes"][0]
            ratios.append((found["traces_to_key"] or np.inf) / best["traces_to_key"])
            print(
                f"{name} seed {seed}: {found['traces_to_key']} / {best['traces_to_key']} = {ratios[-1]:.2f}, "
                f"GEEA {found['traces_to_key_estimate']}, {found['verdict']}, {models_of(found)}, "
                f"{timing(result)}",
                flush=True,
            )
        print(f"{name}: median {statistics.median(ratios):.2f}", flush=True)


def hard(bench: Bench) -> None:
    path = bench.folder / "device.h5"
    for kind in bench.chosen(["non-linear", "gain-drift", "jitter", "masked-non-linear", "masked-jitter"]):
        for seed in bench.seeds:
            write_device(path, kind, seed, n_profiling=30000, n_attack=5000)
            closed = bench.rankle("evaluate", path, "--byte", 2, "--budget", 0, "-o", bench.folder / "out")
            result = bench.evaluate(path, "--byte", 2)
            found = result["bytes"][0]
            print(
                f"{kind} seed {seed}: closed forms {closed['bytes'][0]['traces_to_key']}, portfolio "
                f"{found['traces_to_key']} ({models_of(found)}), {timing(result)}",
                flush=True,
            )


def verdicts(bench: Bench) -> None:
    path = bench.folder / "device.h5"
    for kind in bench.chosen(ONE_KEY_SETS):
        runs, each = Counter[str](), Counter[str]()
        for seed in bench.seeds:
            write_device(path, kind, seed, ONE_KEY_SETS[kind][0], n_attack=2000, one_key=True)
            result = bench.evaluate(path, "--byte", ONE_KEY_SETS[kind][1])
            runs[result["verdict"]] += 1
            each.update(byte["verdict"] for byte in result["bytes"])
        print(f"{kind}: runs {dict(runs)}, bytes {dict(each)}", flush=True)


def measured(bench: Bench) -> None:
    data, keyless = bench.args.data, bench.folder / "keyless.h5"
    with h5py.File(data / "fpga-power/key2.h5") as old, h5py.File(keyless, "w") as new:
        new["traces"] = old["traces"][:]
        for field in ("plaintext", "ciphertext"):
            new[f"metadata/{field}"] = old["metadata"][field]
    sets = {
        "fpga-power": [data / "fpga-power/key1.h5", data / "fpga-power/key2.h5"],
        "fpga-power-keyless": [data / "fpga-power/key1.h5", keyless],
        **{name: [data / name] for name in ("dpa-contest-v2.ets", "xmega-mat", "no-leak")},
    }
    for name in bench.chosen(sets):
        result = bench.evaluate(*sets[name])
        whole = result["whole_key"]
        print(f"{name}: {result['verdict']}, key {result['key']}, {timing(result)}")
        print(
            f"   rank 2^{whole['rank_log2']:.1f}, {whole['rank_log2_curve']['traces_to_key']} traces", end=""
        )
        print(f" ({whole['rank_log2_curve_apart']['traces_to_key']} apart)" if whole["subtracted"] else "")
        print("  ", dict(Counter(byte["verdict"] for byte in result["bytes"])))
        print("  ", [byte["traces_to_key"] for byte in result["bytes"]], flush=True)


def main() -> None:
    parts = {"oracle": oracle, "hard": hard, "verdicts": verdicts, "measured": measured}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rankle", default=HERE.parent / "build" / "rankle")
    parser.add_argument("--seeds", help="FIRST-LAST")
    parser.add_argument("--only", help="names of sets, split by commas")
    parser.add_argument("--sets", type=Path, help="a folder that keeps the oracle's sets between runs")
    parser.add_argument("--data", type=Path)
    words = sys.argv[1:]
    cut = words.index("--") if "--" in words else len(words)
    args = parser.parse_args(words[:cut], argparse.Namespace(options=words[cut + 1 :]))
    if args.part == "measured" and not args.data:
        parser.error("measured needs --data")
    args.seeds = args.seeds or {"hard": "11-13", "verdicts": "11-30"}.get(args.part, "11-15")
    with tempfile.TemporaryDirectory() as folder:
        parts[args.part](Bench(args, Path(folder)))


if __name__ == "__main__":
    main()
