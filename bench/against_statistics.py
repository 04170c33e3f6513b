"""Rank curves beside NumPy, and SNR and CPA beside SCALib."""

from harness import Bench, against, heading, row


def compare(bench: Bench, label: str, job: str, peer: str, target: float, *sizes: object) -> None:
    theirs, ours = (bench.in_memory(job, side, *sizes) for side in (peer, "rankle"))
    row(
        label,
        f"{1e3 * theirs:.1f}",
        f"{1e3 * ours:.1f}",
        f"{theirs / ours:.1f}",
        against(theirs / ours, target),
    )


def curves(bench: Bench) -> None:
    heading(
        "Guessing entropy and success rate, 1,000 orders",
        "Traces",
        "NumPy, ms",
        "rankle, ms",
        "Ratio",
        "Target",
    )
    compare(bench, "2,000", "curves", "numpy", 20, 2000)


def leakage(bench: Bench) -> None:
    heading(
        "SNR and CPA of 16 bytes, int16", "Traces x samples", "SCALib, ms", "rankle, ms", "Ratio", "Target"
    )
    for n_traces, n_samples in (50000, 700), (20000, 5000):
        compare(bench, f"{n_traces:,} x {n_samples:,}", "leakage", "scalib", 1.5, n_traces, n_samples)
