"""Each loss and each stopping rule: its value against NumPy, and the key that its model recovers."""

from collections import Counter

import numpy as np
import pytest
from reference import CLASS_OF, TARGET, Model, Set, log_softmax
from scipy.optimize import brentq
from scipy.stats import entropy, norm

RULES = ["geea", "loss", "last", "ge", "gebvd", "mi", "delta"]
LOSSES = ["nll", "rkl", "rkl --group 4", "geea", "cer", "cor", "geea --correlation"]


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    return Set(folder / "profiling.h5", 1500, 1), Set(folder / "held.h5", 1000, 2)


@pytest.fixture
def last_epoch(rankle, sets, tmp_path):
    """A rule's value at the last epoch, and that epoch's model."""

    def run(rule, *options):
        call = [*TARGET, "--model", "dense:16,selu", "--epochs", 4, "--batch", 100, "--lr", 0.02, *options]
        rules = ["--stop-on", f"last,{rule}", "--validate-on", sets[1].path]
        result = rankle.json("train", sets[0].path, *call, *rules, "-o", tmp_path / "m")
        return result["history"][rule][-1], Model(tmp_path / "m")

    return run


def by_key(model, traces):
    """Each trace's additive score under each key offset, less that under the true key."""
    y, class_of = model.outputs(traces.traces), CLASS_OF[model.members[0]["leakage"]]
    classes = class_of[traces.rivals]
    if y.shape[1] == 1:
        scores = (y - y.mean()) * (classes - class_of.mean())
    else:
        scores = np.take_along_axis(y - model.array("log_prior"), classes, 1)
    return scores[:, 1:] - scores[:, :1]


def geea(differences, q):
    return 1 + norm.cdf(np.sqrt(q) * differences.mean(0) / differences.std(0)).sum()


def ranks(differences):
    return 1 + (differences > 0).sum(-1) + (differences == 0).sum(-1) / 2


def loss_value(loss, model, traces):
    y, z = model.outputs(traces.traces), CLASS_OF[model.members[0]["leakage"]][traces.values]
    if loss == "cor":
        return 1 - np.corrcoef(y[:, 0], z)[0, 1]
    if loss.startswith("geea"):
        return geea(by_key(model, traces), 5)
    if loss.startswith("rkl"):
        sums = by_key(model, traces).reshape(-1, 4 if "group" in loss else 1, 255).sum(1)
        return np.logaddexp(0, 0.5 * sums).sum(1).mean() / np.log(2)
    nll = -log_softmax(y)[np.arange(len(z)), z].mean()
    return nll if loss == "nll" else nll / -log_softmax(y).mean(0)[z].mean()


@pytest.mark.parametrize(
    ("loss", "leakage"),
    [(loss, leakage) for loss in LOSSES for leakage in CLASS_OF if "cor" not in loss or leakage != "id"],
)
def test_validation_loss(last_epoch, sets, loss, leakage):
    value, model = last_epoch("loss", "--loss", *loss.split(), "--leakage", leakage, "--alpha", 0.5, "--q", 5)
    assert value == pytest.approx(loss_value(loss, model, sets[1]), rel=1e-4)


@pytest.mark.parametrize("options", ["--leakage id", "--leakage hw", "--loss cor"])
def test_geea_is_where_the_guessing_entropy_reaches_2(last_epoch, sets, options):
    value, model = last_epoch("geea", *options.split())
    differences = by_key(model, sets[1])
    assert value == pytest.approx(brentq(lambda q: geea(differences, q) - 2, 1, 1e6), rel=1e-3)


def test_ge_and_gebvd_of_single_traces(last_epoch, sets):
    value, model = last_epoch("ge", "--q", 1)
    rank = ranks(by_key(model, sets[1]))
    assert value == pytest.approx(rank.mean(), rel=1e-4)
    assert last_epoch("gebvd", "--q", 1)[0] == pytest.approx((rank.mean() - 1) ** 2 + rank.var(), rel=1e-3)


def test_ge_is_that_of_a_random_partition(last_epoch, sets):
    value, model = last_epoch("ge", "--q", 5)
    differences, rng = by_key(model, sets[1]), np.random.default_rng(0)
    means = [ranks(rng.permutation(differences).reshape(-1, 5, 255).sum(1)).mean() for _ in range(40)]
    assert abs(value - np.mean(means)) < 4 * np.std(means) < value / 2


@pytest.mark.parametrize("leakage", ["id", "hw", "bit0"])
def test_mutual_information(last_epoch, sets, leakage):
    value, model = last_epoch("mi", "--leakage", leakage)
    bins = np.digitize(np.exp(log_softmax(model.outputs(sets[1].traces))), np.linspace(-1, 1, 100))
    t, z = [row.tobytes() for row in bins], CLASS_OF[leakage][sets[1].values]

    def bits(symbols):
        return entropy(list(Counter(symbols).values()), base=2)

    assert value == pytest.approx(bits(t) + bits(z) - bits(zip(t, z, strict=True)), abs=0.01)


def test_delta_is_the_gap_in_traces_to_90_percent(last_epoch, sets):
    value, model = last_epoch("delta", "--model", "dense:128,selu", "--epochs", 12)
    rng = np.random.default_rng(0)

    def needed(differences):
        first = [ranks(differences[rng.permutation(1000)[:300]].cumsum(0)) == 1 for _ in range(200)]
        return 1 + np.sum(np.mean(first, 0) < 0.9)

    assert value == pytest.approx(needed(by_key(model, sets[1])) - needed(by_key(model, sets[0])), rel=0.25)


def test_each_rule_keeps_its_own_best_epoch(rankle, sets, tmp_path):
    call = ["train", sets[0].path, *TARGET, "--model", "dense:32,selu", "--schedule", "constant", "--q", 5]
    result = rankle.json(*call, "--epochs", 12, "--stop-on", ",".join(RULES), "-o", tmp_path / "m.st")
    for kept in result["rules"]:
        rule = kept["stop_on"]
        costs = [np.inf if v is None else -v if rule == "mi" else v for v in result["history"][rule]]
        assert kept["best_epoch"] == 12 - np.argmin(costs[::-1])
        rankle(*call, "--epochs", kept["best_epoch"], "--stop-on", "last", "-o", tmp_path / "alone")
        own = Model(tmp_path / ("m.st" if rule == "geea" else f"m.{rule}.st"))
        np.testing.assert_array_equal(own.array("0.kernel"), Model(tmp_path / "alone").array("0.kernel"))
    assert len({kept["best_epoch"] for kept in result["rules"]}) > 1


@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_and_rule_recovers_the_plain_benchmark(rankle, benchmark_set, tmp_path, loss):
    data = benchmark_set("plain", profiling=5000, attack=300)
    rules = RULES if loss == "nll" else ["geea"]
    rankle(
        "train",
        data,
        *TARGET,
        "--epochs",
        6,
        "--loss",
        *loss.split(),
        "--stop-on",
        ",".join(rules),
        "-o",
        tmp_path / "m.st",
    )
    for model in tmp_path.iterdir():
        result = rankle.json("attack", model, data)
        assert result["verdict"] == "recovered" and result["traces_to_key"] < 75, model.name
