"""PyTorch: eager, or with the variant "compile"."""

import math
from collections.abc import Callable
from typing import Any

import torch
from networks import ALPHA, Layer, Network
from numpy.typing import NDArray
from torch import nn

ACTIVATIONS = {"selu": nn.SELU, "relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


def modules(layer: Layer) -> list[Any]:
    if layer.kind == "conv":
        padding = max(0, (layer.output[0] - 1) * layer.stride + layer.width - layer.length)
        conv = nn.Conv1d(layer.channels, layer.units, layer.width, layer.stride, padding // 2)
        return [nn.ZeroPad1d((0, 1)), conv] if padding % 2 else [conv]
    if layer.kind == "dense":
        return [nn.Flatten(), nn.Linear(layer.fan_in, layer.units)]
    if layer.kind == "bn":
        return [nn.BatchNorm1d(layer.channels)]
    if layer.kind.endswith("pool"):
        return [(nn.MaxPool1d if layer.kind == "maxpool" else nn.AvgPool1d)(layer.width)]
    return [ACTIVATIONS[layer.kind]()]


def build(network: Network) -> Any:
    torch.set_flush_denormal(True)
    return nn.Sequential(*[module for layer in network.layers() for module in modules(layer)])


def trainer(network: Network, x: NDArray[Any], y: NDArray[Any], variant: str) -> Callable[[], object]:
    net = build(network)
    traces, labels = torch.from_numpy(x)[:, None], torch.from_numpy(y).long()
    optimizer = torch.optim.Adam(net.parameters(), fused=True)

    def ranking_loss(batch: Any, truth: Any) -> Any:
        scores = net(batch)
        terms = nn.functional.softplus(ALPHA * (scores - scores.gather(1, truth[:, None])))
        return terms.sum(1).mean() / math.log(2) - 1

    loss = torch.compile(ranking_loss) if variant == "compile" else ranking_loss

    def epoch() -> None:
        for rows in torch.randperm(len(x)).view(-1, network.batch):
            optimizer.zero_grad()
            loss(traces[rows], labels[rows]).backward()
            optimizer.step()

    return epoch


def predictor(network: Network, x: NDArray[Any], variant: str) -> Callable[[], object]:
    torch.set_grad_enabled(False)
    net = build(network).eval()
    forward = torch.compile(net) if variant == "compile" else net
    batches = torch.from_numpy(x).view(min(4, len(x) // network.batch), -1, 1, network.samples)
    return lambda: [forward(batch) for batch in batches]
