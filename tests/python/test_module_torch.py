"""The PyTorch losses."""

import numpy as np
import pytest
import rankle as rk

torch = pytest.importorskip("torch")
losses = pytest.importorskip("rankle.torch")
BYTE = {"target": "sbox", "byte": 2}
both = pytest.mark.parametrize("loss", [losses.RankingLoss, losses.GEEALoss])


@pytest.fixture(scope="module")
def device(benchmark_set):
    return benchmark_set("plain")


def test_the_ranking_loss_is_the_formula_of_its_paper(device):
    traces, rows = rk.Traces.open(device, "profiling"), torch.tensor([5, 900, 17, 5])
    logits = torch.randn(4, 256, generator=torch.manual_seed(1), requires_grad=True)
    true = logits[range(4), traces.labels[rows].astype(int)]
    expected = (torch.log2(1 + torch.exp(-0.5 * (true[:, None] - logits))).sum(1) - 1).mean()
    value = losses.RankingLoss(traces, **BYTE, alpha=0.5)(logits, rows)
    torch.testing.assert_close(value, expected)
    torch.testing.assert_close(*(torch.autograd.grad(3 * loss, logits) for loss in (value, expected)))


def test_the_gradient_of_geea_agrees_with_finite_differences(device):
    criterion, rows = losses.GEEALoss(device, **BYTE, q=20), torch.arange(64)
    logits = torch.randn(64, 256, generator=torch.manual_seed(1), requires_grad=True)
    (gradient,) = torch.autograd.grad(criterion(logits, rows), logits)
    step = 0.02 * gradient / gradient.norm()
    slope = (criterion(logits + step, rows) - criterion(logits - step, rows)).item() / 0.04
    assert slope == pytest.approx(gradient.norm().item(), rel=0.02)


@both
def test_a_network_trained_with_it_recovers_the_key(device, loss):
    profiling, attack = (rk.Traces.open(device, part) for part in ("profiling", "attack"))
    samples = profiling.read().astype(np.float32)
    x, x_attack = (torch.tensor((raw - samples.mean(0)) / samples.std(0)) for raw in (samples, attack.read()))
    torch.manual_seed(1)
    torch.set_num_threads(1)
    network = torch.nn.Sequential(torch.nn.Linear(800, 16), torch.nn.SELU(), torch.nn.Linear(16, 256))
    criterion = loss(samples, plaintext=profiling.plaintext, key=profiling.key, **BYTE)
    optimizer = torch.optim.Adam(network.parameters(), 0.002)
    for _ in range(3):
        for rows in torch.randperm(len(x)).split(250):
            optimizer.zero_grad()
            criterion(network(x[rows]), rows).backward()
            optimizer.step()
    result = rk.attack_scores(network(x_attack).detach(), device, **BYTE)
    assert (result.verdict, result.best_guess) == ("recovered", attack.key[0, 2])
    assert result.traces_to_key <= 100


@pytest.mark.parametrize(
    ("shape", "rows", "words"),
    [
        ((2, 256), [0, 10000], "trace 10000"),
        ((2, 256), [0, -1], "trace -1"),
        ((2, 256), [0, 1, 2], r"\(3,\)"),
        ((2, 256), np.array([0, 1], np.uint8), "labels"),
        ((2, 9), [0, 1], "9"),
    ],
)
def test_a_wrong_batch_is_refused(device, shape, rows, words):
    with pytest.raises(rk.UsageError, match=words):
        losses.RankingLoss(device, **BYTE)(torch.zeros(shape), rows)
