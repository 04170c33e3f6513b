"""The ranking loss and GEEA for PyTorch networks. The library computes both the value and the gradient.

These losses compare the true key with its rivals, which a class label cannot tell them. So a loss is made
for a set of traces, and is called with the network's logits and the numbers of the batch's traces:

    criterion = rankle.torch.RankingLoss(traces, target="sbox", byte=2)
    criterion(network(samples[rows]), rows).backward()
"""

import ctypes
from typing import Any

import numpy as np
import torch

from ._job import Job
from ._library import Handle, UsageError, address, call
from ._options import Value
from ._traces import FIELD_KEYWORDS, Data

__all__ = ["GEEALoss", "RankingLoss"]

_OPTIONS = ("loss", "target", "byte", "leakage", "alpha", "group", "q", "field", "layout")


class _Evaluate(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: torch.Tensor, rows: torch.Tensor, criterion: Handle) -> torch.Tensor:
        outputs = logits.detach().to("cpu", torch.float32).contiguous().numpy()
        gradient = np.empty_like(outputs) if context.needs_input_grad[0] else None
        value, (n_traces, n_outputs) = ctypes.c_double(), map(ctypes.c_size_t, outputs.shape)
        batch = (
            address(rows.to("cpu", torch.int64).contiguous().numpy()),
            n_traces,
            address(outputs),
            n_outputs,
        )
        call("rk_criterion_evaluate", criterion, *batch, ctypes.byref(value), address(gradient))
        if gradient is not None:
            context.save_for_backward(torch.from_numpy(gradient).to(logits))
        return logits.new_tensor(value.value)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, upstream: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return upstream * context.saved_tensors[0], None, None


class _Loss(torch.nn.Module):
    def __init__(self, data: Data, keywords: dict[str, Value]) -> None:
        super().__init__()
        if unused := keywords.keys() - {*_OPTIONS, *FIELD_KEYWORDS}:
            raise UsageError(f"a loss has no option '{unused.pop()}'")
        job = Job("train", keywords, data)
        self._criterion = job.make("rk_criterion_create", job.traces("profiling"), noun="criterion")

    def forward(self, logits: torch.Tensor, rows: Any) -> torch.Tensor:
        """`logits` is (batch, classes), before any softmax; `rows` is (batch,), counted in the loss's set."""
        rows = torch.as_tensor(rows)
        if logits.ndim != 2 or rows.shape != logits.shape[:1]:
            shapes = f"{tuple(logits.shape)} and {tuple(rows.shape)}"
            raise UsageError(f"logits must be (batch, classes) and rows (batch,), not {shapes}")
        if rows.is_floating_point() or rows.dtype in (torch.bool, torch.uint8):
            raise UsageError(f"rows must be the numbers of the batch's traces, not {rows.dtype} labels")
        return _Evaluate.apply(logits, rows, self._criterion)


class RankingLoss(_Loss):
    """The ranking loss of Zaid et al. (TCHES 2021). Options: `leakage`, `alpha` and `group`."""

    def __init__(self, data: Data, /, *, target: str, byte: int, **options: Value) -> None:
        super().__init__(data, dict(**options, loss="rkl", target=target, byte=byte))


class GEEALoss(_Loss):
    """The guessing entropy that GEEA estimates from the batch. Options: `leakage` and `q`."""

    def __init__(self, data: Data, /, *, target: str, byte: int, **options: Value) -> None:
        super().__init__(data, dict(**options, loss="geea", target=target, byte=byte))
