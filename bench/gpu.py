"""Times the GPU engine beside PyTorch: one model of each small published network, then many at once.

Both train with Adam and the ranking loss on traces that are already on the device. PyTorch replays each step
as a CUDA graph, stacks many models with vmap, and keeps its default of TF32 convolutions.
"""

import argparse
import math
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from networks import ALPHA, CLASSES, PUBLISHED, Network, block, dense, published
from peer_torch import build

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
NETWORKS = [
    *(network for network in PUBLISHED if network.name.startswith(("zaid", "wouters"))),
    Network("wouters-aeshd", 1250, 256, "avgpool:2," + dense(2, 1)),
    Network(
        "wouters-ascad-desync50", 700, 50, "avgpool:2," + block(64, 25, 25) + block(128, 3, 4) + dense(20, 3)
    ),
]
MANY = published("zaid-ascad")


def forward_of(network: Network, n_models: int) -> tuple[Callable[[Any], Any], list[Any]]:
    """A function from traces[model, trace, 1, sample] to scores, and its parameters."""
    nets = [build(network).to(DEVICE) for _ in range(n_models)]
    if n_models == 1:
        return lambda x: nets[0](x[0])[None], list(nets[0].parameters())
    parameters, buffers = torch.func.stack_module_state(nets)
    stacked = torch.vmap(lambda p, b, x: torch.func.functional_call(nets[0], (p, b), (x,)))
    return lambda x: stacked(parameters, buffers, x), list(parameters.values())


def step_of(network: Network, n_models: int, n_traces: int, compiled: bool) -> Callable[[], None]:
    forward, parameters = forward_of(network, n_models)
    optimizer = torch.optim.Adam(parameters, lr=1e-4, fused=True, capturable=DEVICE == "cuda")
    traces = torch.randn(n_traces, 1, network.samples, device=DEVICE)
    labels = torch.randint(CLASSES, (n_traces, 1), device=DEVICE)

    def ranking_loss(rows: Any) -> Any:
        scores = forward(traces[rows])
        terms = torch.nn.functional.softplus(ALPHA * (scores - scores.gather(2, labels[rows])))
        return terms.sum() / (network.batch * math.log(2))

    loss = torch.compile(ranking_loss) if compiled else ranking_loss

    def step() -> None:
        optimizer.zero_grad()
        loss(torch.randint(n_traces, (n_models, network.batch), device=DEVICE)).backward()
        optimizer.step()

    return step


def captured(step: Callable[[], None]) -> Callable[[], None]:
    """Capturing needs a few steps on another stream first."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph):
        step()
    replay: Callable[[], None] = graph.replay
    return replay


def torch_rate(network: Network, n_models: int, args: argparse.Namespace, compiled: bool) -> float:
    """The best run of steps counts."""
    step = step_of(network, n_models, args.traces, compiled)  # a graph needs its tensors kept alive
    run, n_steps = (captured(step), 100) if DEVICE == "cuda" else (step, 1)
    run()
    times: list[float] = []
    while sum(times) < args.seconds:
        start = time.perf_counter()
        for _ in range(n_steps):
            run()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return n_steps * n_models * network.batch / min(times)


def best_torch_rate(network: Network, n_models: int, args: argparse.Namespace) -> tuple[float, str]:
    """torch.compile takes up to a minute, so it gets only the network that is timed in numbers."""
    rates = [(torch_rate(network, n_models, args, False), "plain")]
    if network == MANY and args.compile:
        try:
            rates.append((torch_rate(network, n_models, args, True), "compiled"))
        except RuntimeError as error:
            print(f"torch.compile gave no figure for {n_models} models: {str(error)[:300]}", file=sys.stderr)
    return max(rates)


def our_rate(network: Network, n_models: int, args: argparse.Namespace) -> float:
    sizes = [network.samples, network.batch, args.traces, n_models, args.seconds]
    return float(subprocess.check_output([args.program, network.text, *map(str, sizes)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built gpu_speed")
    parser.add_argument("--models", type=int, default=128)
    parser.add_argument("--traces", type=int, default=45000, help="of an epoch")
    parser.add_argument("--seconds", type=float, default=1.5, help="of each measurement")
    parser.add_argument("--compile", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    torch.backends.cudnn.benchmark = True

    print(
        f"PyTorch {torch.__version__} on {torch.cuda.get_device_name() if DEVICE == 'cuda' else 'the CPU'}\n"
    )
    print(
        "| Network | Batch | Models | rankle, traces/s | PyTorch, traces/s | Ratio |\n" + "| --- " * 6 + "|"
    )
    for network, n_models in [(MANY, args.models), *((network, 1) for network in NETWORKS)]:
        ours = our_rate(network, n_models, args)
        theirs, mode = best_torch_rate(network, n_models, args)
        cells = [
            network.name,
            network.batch,
            n_models,
            f"{ours:,.0f}",
            f"{theirs:,.0f} ({mode})",
            f"{ours / theirs:.2f}",
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
