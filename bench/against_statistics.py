"""Rank curves beside NumPy, and SNR and CPA beside SCALib."""

from harness import Bench, against, heading, row


def compare(label: str, theirs: float, ours: float, target: float) -> None:
    ratio = theirs / ours
    row(label, f"{1e3 * theirs:,.0f}", f"{1e3 * ours:,.0f}", f"{ratio:.1f}", against(ratio, target))


def curves(bench: Bench) -> None:
    title = "Guessing entropy and success rate, 1,000 orders of 2,000 traces; rankle always gives intervals"
    heading(title, "NumPy's job", "NumPy, ms", "rankle, ms", "Ratio", "Target")
    ours = bench.in_memory("curves", "rankle", 2000)
    for label, way, n_halves in (
        ("Curves and intervals, orders abreast", "abreast", 80),
        ("Curves alone, a cumulative sum an order", "cumsum", 0),
        ("Curves alone, orders abreast", "abreast", 0),
    ):
        compare(label, bench.in_memory("curves", "numpy", 2000, way, n_halves), ours, 20)


def leakage(bench: Bench) -> None:
    heading(
        "SNR and CPA of 16 bytes, int16", "Traces x samples", "SCALib, ms", "rankle, ms", "Ratio", "Target"
    )
    for n_traces, n_samples in (50000, 700), (20000, 5000):
        theirs, ours = (
            bench.in_memory("leakage", side, n_traces, n_samples) for side in ("scalib", "rankle")
        )
        compare(f"{n_traces:,} x {n_samples:,}", theirs, ours, 1.5)
