"""Whole trainings, from the scaling to the stored weights, against PyTorch. Each step takes all traces, so
that their order does not matter."""

import numpy as np
import pytest
from reference import CLASS_OF, TARGET, Model, Set

torch = pytest.importorskip("torch")
torch.set_num_threads(1)
fn = torch.nn.functional

LAYERS = "conv:3x4,selu,bn,avgpool:2,conv:5x3/2:valid,tanh,maxpool:2,dense:7,relu"
N_STEPS = 10


def forward(w, x):
    """Keras keeps positions before channels, and PyTorch after."""
    x = fn.selu(fn.conv1d(fn.pad(x[:, None], (1, 2)), w["0.kernel"].permute(2, 1, 0), w["0.bias"]))
    with torch.no_grad():
        w["2.mean"].lerp_(x.mean((0, 2)), 0.01)
        w["2.variance"].lerp_(x.var((0, 2), correction=0), 0.01)
    x = fn.avg_pool1d(fn.batch_norm(x, None, None, w["2.gamma"], w["2.beta"], True, eps=1e-3), 2)
    x = fn.max_pool1d(fn.conv1d(x, w["4.kernel"].permute(2, 1, 0), w["4.bias"], stride=2).tanh(), 2)
    return (x.transpose(1, 2).flatten(1) @ w["7.kernel"] + w["7.bias"]).relu() @ w["9.kernel"] + w["9.bias"]


def objective(loss, y, classes):
    z = classes[:, 0]
    if loss == "nll":
        return fn.cross_entropy(y, z)
    if loss == "cer":
        return fn.cross_entropy(y, z) / -y.log_softmax(1).mean(0)[z].mean()
    if loss == "cor":
        return 1 - torch.corrcoef(torch.stack([y[:, 0], z.double()]))[0, 1]
    scores = y.gather(1, classes)
    differences = scores[:, 1:] - scores[:, :1]
    if loss == "rkl":
        return fn.softplus(differences).sum(1).mean() / np.log(2)
    return 1 + torch.special.ndtr(20**0.5 * differences.mean(0) / differences.std(0, correction=0)).sum()


class RMSprop(torch.optim.Optimizer):
    """Keras adds epsilon under the root, and PyTorch's own after it."""

    def __init__(self, weights):
        super().__init__(weights, {})

    @torch.no_grad()
    def step(self):
        group = self.param_groups[0]
        for weight in group["params"]:
            squares = self.state[weight].setdefault("squares", torch.zeros_like(weight))
            weight -= group["lr"] * weight.grad / (squares.lerp_(weight.grad**2, 0.1) + group["eps"]).sqrt()


@pytest.mark.parametrize(
    ("loss", "leakage", "optimizer", "schedule"),
    [
        ("nll", "id", "adam", "one-cycle"),
        ("rkl", "id", "adam", "constant"),
        ("geea", "hw", "adam", "one-cycle"),
        ("cer", "hw", "adamax", "constant"),
        ("cor", "hw", "adamax", "one-cycle"),
        ("nll", "hw", "rmsprop", "constant"),
    ],
)
def test_training_steps(rankle, tmp_path, loss, leakage, optimizer, schedule):
    traces = Set(tmp_path / "set.h5", 301, 1)
    call = ["train", traces.path, *TARGET, "--model", LAYERS, "--batch", 301, "--validation", 0, "--q", 20]
    call += ["--loss", loss, "--leakage", leakage, "--optimizer", optimizer, "--schedule", schedule]
    rankle(*call, "--epochs", 1, "--lr", 1e-12, "-o", tmp_path / "first")
    result = rankle.json(*call, "--epochs", N_STEPS, "--lr", 0.01, "-o", tmp_path / "last")

    first, last = Model(tmp_path / "first"), Model(tmp_path / "last")
    names = [name[8:] for name in first.arrays if name[8].isdigit()]
    w = {name: torch.tensor(first.array(name), requires_grad=True) for name in names}
    w["2.mean"], w["2.variance"] = torch.zeros(3).double(), torch.ones(3).double()
    stepper = {"adam": torch.optim.Adam, "adamax": torch.optim.Adamax, "rmsprop": RMSprop}[optimizer]
    stepper = stepper([array for array in w.values() if array.requires_grad])
    x = torch.tensor(traces.traces).double()
    x, classes = (x - x.mean(0)) / x.std(0, correction=0), torch.tensor(CLASS_OF[leakage][traces.rivals])
    for step in range(N_STEPS):
        share = (
            np.interp(step / N_STEPS, [0, 0.4, 0.8, 1], [0.1, 1, 0.1, 0.001])
            if schedule == "one-cycle"
            else 1
        )
        # Keras's Adam adds epsilon before it corrects the bias.
        epsilon = 1e-7 / (1 - 0.999 ** (step + 1)) ** 0.5 if optimizer == "adam" else 1e-7
        stepper.param_groups[0].update(lr=0.01 * share, eps=epsilon)
        stepper.zero_grad()
        value = objective(loss, forward(w, x), classes)
        assert result["history"]["training_loss"][step] == pytest.approx(value.item(), rel=1e-4)
        value.backward()
        stepper.step()
    # The correlation ignores an offset, so its output's bias has only rounding errors for a gradient.
    for name in set(names) - ({"9.bias"} if loss == "cor" else set()):
        np.testing.assert_allclose(last.array(name), w[name].detach(), atol=2e-4, err_msg=name)
