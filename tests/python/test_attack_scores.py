"""`rankle attack --scores` against the definitions, written out in NumPy."""

import json
import subprocess
import sys
import xml.etree.ElementTree as ET

import h5py
import numpy as np
import pytest
from conftest import ROOT

sys.path.insert(0, str(ROOT / "bench"))
from make_benchmark import SBOX

WEIGHTS = np.array([bin(value).count("1") for value in range(256)])
KEY = np.arange(0x20, 0x30, dtype=np.uint8)
SBOX_2 = ("--target", "sbox", "--byte", 2)


class Device:
    """Leaks the weight of the S-box output of byte 2."""

    def __init__(self, count=600, signal=0.6, varying=False):
        rng = np.random.default_rng(count)
        self.plaintext = rng.integers(256, size=(count, 16), dtype=np.uint8)
        self.key = (
            rng.integers(256, size=(count, 16), dtype=np.uint8) if varying else np.tile(KEY, (count, 1))
        )
        self.rivals = SBOX[(self.plaintext[:, 2] ^ self.key[:, 2])[:, None] ^ np.arange(256)]
        self.samples = signal * WEIGHTS[self.rivals[:, 0]] + rng.standard_normal(count)
        self.by_weight = (-0.5 * (self.samples[:, None] - signal * np.arange(9)) ** 2).astype(np.float32)
        self.scores = self.by_weight[:, WEIGHTS]

    def by_offset(self, scores):
        return np.take_along_axis(scores.astype(float), self.rivals, 1)


def rank(sums):
    return 0.5 + ((sums > sums[..., :1]).sum(-1) + (sums >= sums[..., :1]).sum(-1)) / 2


@pytest.fixture
def files(tmp_path):
    """Saves a device's texts and some scores, and gives the arguments that attack them."""

    def save(device, scores, **changes):
        fields = {
            "traces": device.samples[:, None],
            "plaintext": device.plaintext,
            "key": device.key,
            **changes,
        }
        np.savez(tmp_path / "set.npz", **{name: array for name, array in fields.items() if array is not None})
        np.save(tmp_path / "scores.npy", scores)
        return "attack", tmp_path / "set.npz", "--scores", tmp_path / "scores.npy"

    return save


@pytest.mark.parametrize("varying", [False, True])
def test_figures_agree_with_numpy(rankle, files, varying):
    device = Device(varying=varying)
    result = rankle.json(*files(device, device.scores), *SBOX_2, "--success-order", 3, "--orders", 4000)
    table, rng = device.by_offset(device.scores), np.random.default_rng(0)
    ranks = np.array([rank(table[rng.permutation(600)[:120]].cumsum(0)) for _ in range(1500)])
    curves = result["curves"]
    counts = np.array([count for count in curves["traces"] if count <= 120])
    entropy, success = (
        np.array(curves[name]["value"])[: len(counts)] for name in ("guessing_entropy", "success_rate")
    )
    np.testing.assert_allclose(entropy, ranks.mean(0)[counts - 1], rtol=0.2)
    np.testing.assert_allclose(success, (ranks <= 3).mean(0)[counts - 1], atol=0.05)
    assert result["traces_to_key"] == pytest.approx(np.flatnonzero(ranks.mean(0) >= 2)[-1] + 2, abs=3)
    assert result["nt_ge"] == pytest.approx(np.mean(121 - np.argmax(ranks[:, ::-1] > 1, 1)), rel=0.05)

    totals = table.sum(0)[np.arange(256) ^ (0 if varying else KEY[2])]
    np.testing.assert_allclose(result["key_scores"], totals - totals.max(), rtol=1e-8)
    information = np.mean(table[:, 0] - np.log(np.exp(table).mean(1))) / np.log(2)
    assert result["perceived_information"] == pytest.approx(information, rel=1e-5)
    assert (result["verdict"], result["guessing_entropy"], result["key_varies"]) == ("recovered", 1, varying)
    assert result["best_guess"] == (None if varying else KEY[2])


def test_z_agrees_with_numpy(rankle, files):
    device = Device()
    scores = device.scores + np.random.default_rng(1).standard_t(2, device.scores.shape).astype(np.float32)
    labels = device.rivals[:, 0]
    f = np.bincount(labels, minlength=256) / len(labels)
    t = np.clip(scores, *np.quantile(scores, [0.001, 0.999])).astype(float)
    t -= t.mean(0)
    t -= (t @ f)[:, None]
    z = t[np.arange(len(t)), labels].sum() / np.sqrt((t**2 @ f).sum())
    assert rankle.json(*files(device, scores), *SBOX_2)["controls"]["significance"]["z"] == pytest.approx(
        z, rel=2e-3
    )


def test_every_form_of_the_same_scores_gives_the_same_result(rankle, files):
    device = Device(200)
    joint = np.exp(device.by_weight.astype(float)) * np.bincount(WEIGHTS)
    posteriors = joint / joint.sum(1, keepdims=True)
    expected = rankle.json(*files(device, device.scores), *SBOX_2)
    for scores, *options in (
        [device.by_weight],
        [np.asfortranarray(posteriors)],
        [np.log(posteriors), "--scores-are", "log-posteriors"],
        [np.exp(device.scores) / np.exp(device.scores).sum(1, keepdims=True), "--leakage", "hw"],
    ):
        result = rankle.json(*files(device, scores), *SBOX_2, *options)
        assert result["traces_to_key"] == expected["traces_to_key"]
        np.testing.assert_allclose(result["key_scores"], expected["key_scores"], atol=1e-3)


@pytest.mark.parametrize("target", ["sbox", "last-round"])
def test_constant_scores_rank_in_the_middle(rankle, files, target):
    device = Device(200)
    result = rankle.json(*files(device, np.full((200, 256), -5.545)), "--target", target, "--byte", 0)
    assert set(result["curves"]["guessing_entropy"]["value"]) == {result["guessing_entropy"]} == {128.5}
    assert (result["verdict"], result["traces_to_key"], result["best_guess"]) == ("not-recovered", None, None)
    assert result["traces_to_key_estimate"] is None


def test_minus_infinity_rules_keys_out(rankle, files):
    device = Device(200)
    scores = np.where(WEIGHTS[device.rivals[:, :1]] == WEIGHTS, 0, -np.inf)
    result = rankle.json(*files(device, scores), *SBOX_2)
    assert (result["verdict"], result["traces_to_key"]) == ("recovered", 3)
    scores = device.scores.copy()
    scores[5, device.rivals[5, :9]] = -np.inf
    assert rankle.json(*files(device, scores), *SBOX_2)["guessing_entropy"] == 252


def test_a_count_near_the_size_of_the_set_is_a_lower_bound(rankle, files):
    device = Device(600, signal=0.2)
    result = rankle.json(*files(device, device.scores), *SBOX_2)
    assert result["traces_to_key"] > 150 and result["traces_to_key_is_lower_bound"]
    assert result["traces_to_key_interval"][1] is None
    assert "or more" in rankle(*files(device, device.scores), *SBOX_2).stdout


def test_an_unknown_key_gives_a_guess_and_no_rank(rankle, files):
    device = Device(300)
    result = rankle.json(*files(device, device.scores, key=None), *SBOX_2)
    assert (result["verdict"], result["best_guess"]) == ("unproven", KEY[2])
    assert result["guessing_entropy"] is result["traces_to_key"] is result["curves"] is None
    assert rankle.json(*files(device, device.scores[::-1], key=None), *SBOX_2)["verdict"] == "not-recovered"
    assert (
        rankle.json(*files(device, device.scores, key=None), *SBOX_2, "--key", KEY.tobytes().hex())["verdict"]
        == "recovered"
    )


def test_labels_alone_are_ranked_under_simulated_texts(rankle, files):
    device = Device()
    expected = rankle.json(*files(device, device.scores), *SBOX_2)["traces_to_key"]
    arguments = files(device, device.scores, key=None, plaintext=None, labels=device.rivals[:, 0])
    result = rankle.json(*arguments, "--target", "last-round", "--byte", 11)
    assert result["simulated_texts"] and result["best_guess"] is None
    assert result["traces_to_key"] == pytest.approx(expected, rel=0.2)


def test_scores_of_a_one_key_file_are_unproven(rankle, benchmark_set, tmp_path):
    original, one_key = benchmark_set("plain", 500, 200), tmp_path / "one-key.h5"
    one_key.write_bytes(original.read_bytes())
    with h5py.File(one_key, "r+") as file:
        np.save(tmp_path / "scores.npy", file["Attack_traces/oracle"])
        file["Profiling_traces/metadata"][:] = np.resize(file["Attack_traces/metadata"][:], 500)
    for path, verdict, control in (original, "recovered", "not-needed"), (one_key, "unproven", "missing"):
        result = rankle.json("attack", path, "--scores", tmp_path / "scores.npy", *SBOX_2)
        assert (result["verdict"], result["controls"]["wrong_key"]) == (verdict, control)


def test_scores_follow_their_traces_through_selection_and_faults(rankle, files, tmp_path):
    device = Device(300)
    device.plaintext[150] = 0
    kept = np.delete(np.arange(100, 300), 50)
    totals = device.by_offset(device.scores)[kept].sum(0)[np.arange(256) ^ KEY[2]]
    for scores in device.scores, device.scores[100:]:
        result = rankle.json(
            *files(device, scores), *SBOX_2, "--traces", "100:", "-o", tmp_path / "curves.svg"
        )
        np.testing.assert_allclose(result["key_scores"], totals - totals.max(), rtol=1e-8)
        assert result["n_traces"] == 199
    assert "Guessing entropy" in "".join(ET.parse(tmp_path / "curves.svg").getroot().itertext())


def test_bad_scores_are_refused(rankle, files, tmp_path):
    device = Device(50)
    broken = device.scores.copy()
    broken[7, 9] = np.nan
    assert "trace 7, class 9 is NaN" in rankle.error(*files(device, broken), *SBOX_2)
    assert "49 rows" in rankle.error(*files(device, device.scores[1:]), *SBOX_2)
    assert "10 columns" in rankle.error(*files(device, device.scores[:, :10]), *SBOX_2)
    assert "which bit" in rankle.error(*files(device, device.scores[:, :2]), *SBOX_2, code=2)
    arguments = files(device, device.scores)
    assert "not probabilities" in rankle.error(*arguments, *SBOX_2, "--scores-are", "probabilities")
    assert "--target" in rankle.error(*arguments, code=2)
    assert "is an input" in rankle.error(*arguments, *SBOX_2, "-o", tmp_path / "scores.npy", code=2)
    assert "MODEL" in rankle.error(*arguments[:2], code=2)


def test_geea_agrees_with_sampling_on_weak_leakage(rankle, benchmark_set, tmp_path):
    path = benchmark_set("hardware", 100, 6000)
    with h5py.File(path) as file:
        np.save(tmp_path / "scores.npy", file["Attack_traces/oracle"])
    result = rankle.json(
        "attack", path, "--scores", tmp_path / "scores.npy", "--target", "last-round", "--byte", 11
    )
    assert result["traces_to_key_estimate"] == pytest.approx(result["traces_to_key"], rel=0.15)


def test_intervals_hold_the_true_figures(rankle):
    options = [f"--rankle={rankle.path}", "--signal=0.7", "--traces=240", "--sets=40", "--attacks=3000"]
    output = subprocess.check_output([sys.executable, ROOT / "bench" / "interval_coverage.py", *options])
    for figure in json.loads(output).values():
        low, high = figure["median_interval"]
        assert figure["covered"] >= 35 and high < 3 * low
