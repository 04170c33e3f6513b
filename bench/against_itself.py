"""How rankle's speed and memory change with the loss, the processor, the load and the size of the job."""

import subprocess
import sys
from dataclasses import replace

from harness import Bench, against, figure, heading, row, run
from networks import PUBLISHED, published


def losses(bench: Bench) -> None:
    heading("Time of a loss over that of `nll`, `zaid-ascad`", "Loss", "Batch", "Ratio", "Target")
    for loss, batch in ("rkl", 50), ("geea", 50), ("geea", 256):
        network = replace(published("zaid-ascad"), batch=batch)
        ratio = bench.ours(network, "--loss", "nll").rate / bench.ours(network, "--loss", loss).rate
        row(f"`{loss}`", batch, f"{ratio:.2f}", against(ratio, 1.25, at_most=True))


def avx2(bench: Bench) -> None:
    heading("AVX2 against the best instruction set", "Network", "AVX2, traces a second", "Share", "Target")
    for network in bench.chosen(list(PUBLISHED)[:-1]):
        narrow = bench.ours(network, RANKLE_ISA="avx2").rate
        share = narrow / bench.ours(network).rate
        row(f"`{network.name}`", figure(narrow), f"{share:.2f}", against(share, 0.45))


def parallel(bench: Bench) -> None:
    heading(
        "Sixteen trainings of `rankle search`", "Network", "One core, s", "Two cores, s", "Ratio", "Target"
    )
    for name, epochs in ("zaid-ascad", 4), ("wouters-ascad", 16):
        rates = ",".join(f"{i}e-4" for i in range(1, 17))
        job = f"--target sbox --byte 2 --model {name} --epochs {epochs} --vary lr={rates} --rungs 1 --restart"
        command = [
            bench.rankle,
            "search",
            bench.traces(50000, 700),
            *job.split(),
            "-o",
            bench.folder / "search",
        ]
        one, two = (min(run([*command, "--threads", n]).seconds for _ in range(2)) for n in (1, 2))
        row(f"`{name}`", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}", against(one / two, 1.9))


def busy(bench: Bench) -> None:
    heading("With another process busy: time of two threads over one", "Network", "Ratio", "Target")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            for name in "wouters-ascad", "zaid-ascad", "ascad-mlp", "wouters-ascad-desync100":
                one, two = (bench.ours(published(name), "--threads", n).rate for n in (1, 2))
                row(f"`{name}`", f"{one / two:.2f}", against(one / two, 1.3, at_most=True))
        finally:
            rival.kill()


def growth(bench: Bench) -> None:
    heading("Cost of a tenfold job", "Network", "From", "To", "Time", "Memory", "Target")
    for name, n_traces, epochs in ("zaid-ascad", 50000, 5), ("zaid-ascad-desync50", 2560, 1):
        network = published(name)
        for more_traces, more_samples in (10, 1), (1, 10):
            sizes = [(n_traces, network.samples), (n_traces * more_traces, network.samples * more_samples)]
            small, large = (
                min(
                    (bench.train(replace(network, samples=s), n, epochs)[0] for _ in range(2)),
                    key=lambda done: done.seconds,
                )
                for n, s in sizes
            )
            time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
            row(
                f"`{name}`",
                *(f"{n:,} x {s:,}" for n, s in sizes),
                f"{time:.1f}",
                f"{memory:.1f}",
                against(max(time, memory), 12, at_most=True),
            )


def memory(bench: Bench) -> None:
    heading("Peak memory beyond that of 50,000 int8 traces", "Network", "MB", "Target")
    for network in bench.chosen(list(PUBLISHED)[:-1]):
        extra = bench.train(network, 50000, 1)[0].megabytes - 50000 * network.samples / 1e6
        row(
            f"`{network.name}`",
            figure(extra),
            against(extra, 300 if "desync" in network.name else 100, at_most=True),
        )
