"""Training and prediction beside Keras, PyTorch and JAX."""

import statistics
import subprocess
import sys

from harness import HERE, Bench, Speed, against, figure, heading, row, run
from networks import PUBLISHED, Network, dense, draw, published

FRAMEWORKS = {"keras": "Keras", "torch": "PyTorch", "jax": "JAX"}


def beside(ours: float, peers: dict[str, Speed]) -> tuple[list[str], float]:
    """The cells of the frameworks and of rankle, and its ratio to the fastest."""
    cells = [figure(peers[name].rate) if name in peers else "" for name in FRAMEWORKS]
    return [*cells, figure(ours)], ours / max(speed.rate for speed in peers.values())


def networks(bench: Bench) -> None:
    columns = [
        "Network",
        "Batch",
        *FRAMEWORKS.values(),
        "rankle",
        "Ratio",
        "Target",
        "Of peak",
        "MB",
        "Peer's MB",
    ]
    heading(f"Training, traces a second (peak: {bench.peak / 1e9:.0f} GFLOP/s)", *columns)
    for network in bench.chosen(PUBLISHED):
        peers, ours = bench.peers(network, "train"), bench.ours(network)
        cells, ratio = beside(ours.rate, peers)
        fastest = max(peers.values(), key=lambda speed: speed.rate)
        row(
            f"`{network.name}`",
            network.batch,
            *cells,
            f"{ratio:.1f}",
            against(ratio, PUBLISHED[network]),
            f"{ours.rate * network.flops() / bench.peak:.0%}",
            figure(ours.megabytes),
            figure(fastest.megabytes),
        )


def random(bench: Bench) -> None:
    heading(
        f"Random networks of seed {bench.seed}, traces a second",
        "Layers",
        "Samples",
        "Batch",
        *FRAMEWORKS.values(),
        "rankle",
        "Ratio",
    )
    ratios = []
    for network in bench.chosen(draw(bench.seed, 20)):
        cells, ratio = beside(bench.ours(network).rate, bench.peers(network, "train"))
        ratios.append(ratio)
        row(f"`{network.text}`", network.samples, network.batch, *cells, f"{ratio:.1f}")
    median, least = statistics.median(ratios), min(ratios)
    print(
        f"\nMedian {median:.1f}, target {against(median, 4)}; least {least:.1f}, target {against(least, 1)}."
    )


def prediction(bench: Bench) -> None:
    heading(
        "Prediction from memory, traces a second",
        "Network",
        *FRAMEWORKS.values(),
        "rankle",
        "Ratio",
        "Target",
    )
    for network in bench.chosen(PUBLISHED):
        bench.train(network, 2 * network.batch, 1)
        arguments = [bench.folder / "model", bench.size_for(network), network.samples]
        ours = bench.in_memory("predict", "rankle", *arguments)
        cells, ratio = beside(bench.size_for(network) / ours, bench.peers(network, "predict"))
        bound_by_products = network.name.startswith("ascad-")
        row(f"`{network.name}`", *cells, f"{ratio:.1f}", against(ratio, 1 if bound_by_products else 2))


def libraries(bench: Bench) -> None:
    names = {"numpy": "NumPy's OpenBLAS", "openblas": "System OpenBLAS", "blis": "BLIS", "dnnl": "oneDNN"}
    heading(
        "Libraries' matrix products alone and our whole training, one core, traces a second",
        "Network",
        *names.values(),
        "rankle",
    )
    for network in (
        published("ascad-mlp"),
        Network("dense layers of ascad-cnn", 10752, 200, dense(4096, 2, "relu")),
    ):
        cells = []
        for library in names:
            command = [
                sys.executable,
                HERE / "libraries.py",
                library,
                network.samples,
                network.batch,
                network.text,
            ]
            try:
                cells.append(figure(float(run(command, OMP_NUM_THREADS="1").output)))
            except subprocess.CalledProcessError:
                cells.append("not installed")
        row(network.name, *cells, figure(bench.ours(network, "--threads", 1).rate))
