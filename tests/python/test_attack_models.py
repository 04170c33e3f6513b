"""`rankle attack` with trained models, on simulated and on measured traces."""

import sys

import numpy as np
import pytest
from conftest import ROOT

sys.path.insert(0, str(ROOT / "bench"))
from make_benchmark import SBOX, encrypt

WEIGHTS = np.array([bin(value).count("1") for value in range(256)])
KEY, OTHER_KEY = np.arange(0x20, 0x30, dtype=np.uint8), np.arange(0x50, 0x60, dtype=np.uint8)
QUICK = (
    "--target",
    "sbox",
    "--leakage",
    "hw",
    "--model",
    "dense:4",
    "--epochs",
    6,
    "--batch",
    50,
    "--lr",
    0.05,
)


def capture(path, key, count, seed, keep_key=True):
    """Sample j leaks the weight of the S-box output of byte j."""
    rng = np.random.default_rng(seed)
    plaintext = rng.integers(256, size=(count, 16), dtype=np.uint8)
    traces = WEIGHTS[SBOX[plaintext ^ key]] + 1.5 * rng.standard_normal((count, 16))
    ciphertext, _ = encrypt(plaintext, np.tile(key, (count, 1)))
    np.savez(
        path, traces=traces, plaintext=plaintext, ciphertext=ciphertext, **({"key": key} if keep_key else {})
    )
    return path


@pytest.fixture(scope="module")
def profiled(rankle, tmp_path_factory):
    """A capture under KEY, and a model of each byte."""
    folder = tmp_path_factory.mktemp("profiled")
    data = capture(folder / "profiling.npz", KEY, 1500, 1)
    models = [folder / f"byte{byte:02}.safetensors" for byte in range(16)]
    for byte, model in enumerate(models):
        rankle("train", data, *QUICK, "--byte", byte, "--threads", 1, "-o", model)
    return data, models


def test_the_profiling_key_is_unproven_and_another_is_recovered(rankle, profiled, tmp_path):
    model = profiled[1][3]
    same = rankle.json("attack", model, capture(tmp_path / "same.npz", KEY, 200, 2))
    assert (same["verdict"], same["guessing_entropy"]) == ("unproven", 1) and "same key" in same["reason"]
    other = rankle.json("attack", model, capture(tmp_path / "other.npz", OTHER_KEY, 200, 2))
    assert (other["verdict"], other["best_guess"]) == ("recovered", OTHER_KEY[3])


def test_fitted_traces_are_refused_in_any_file(rankle, profiled, tmp_path):
    data, models = profiled
    assert "fitted on 1500 of these 1500" in rankle.error("attack", models[0], data)
    fitted, mixed = np.load(data), dict(np.load(capture(tmp_path / "fresh.npz", KEY, 100, 3)))
    for name in "traces", "plaintext", "ciphertext":
        mixed[name][:10] = fitted[name][700:710]
    np.savez(tmp_path / "mixed.npz", **mixed)
    assert "fitted on 10 of these 100" in rankle.error("attack", models[0], tmp_path / "mixed.npz")
    assert rankle.json("attack", models[0], tmp_path / "mixed.npz", "--traces", "10:")["n_traces"] == 90


def test_an_ensemble_is_the_mean_of_its_models_predictions(rankle, profiled, tmp_path):
    data, models = profiled
    pair, attacked = (
        [models[0], tmp_path / "second.safetensors"],
        capture(tmp_path / "set.npz", OTHER_KEY, 100, 4),
    )
    rankle("train", data, *QUICK, "--byte", 0, "--seed", 2, "-o", pair[1])
    for index, model in enumerate(pair):
        rankle("predict", model, attacked, "-o", tmp_path / f"{index}.npy")
    np.save(tmp_path / "mean.npy", (np.load(tmp_path / "0.npy") + np.load(tmp_path / "1.npy")) / 2)
    expected = rankle.json(
        "attack", attacked, "--scores", tmp_path / "mean.npy", "--target", "sbox", "--byte", 0
    )
    np.testing.assert_allclose(
        rankle.json("attack", *pair, attacked)["key_scores"], expected["key_scores"], atol=1e-3
    )
    assert "byte 0, not 5" in rankle.error("attack", models[0], attacked, "--byte", 5, code=2)


def test_models_of_the_bytes_find_an_unknown_key(rankle, profiled, tmp_path):
    models, quick = profiled[1], ("--orders", 20, "--enumerate", 16)
    attacked = capture(tmp_path / "set.npz", OTHER_KEY, 80, 5, keep_key=False)
    result = rankle.json("attack", *models[1:], attacked, *quick)
    assert (result["verdict"], result["key"]) == ("recovered", OTHER_KEY.tobytes().hex())
    assert [byte["key_byte"] for byte in result["bytes"]] == list(OTHER_KEY[1:])
    few = rankle.json("attack", *models, attacked, "--traces", 3, *quick)
    assert (few["verdict"], few["key"], few["key_rank_log2"]) == ("not-recovered", None, None)
    same = rankle.json("attack", *models, capture(tmp_path / "same.npz", KEY, 80, 5, keep_key=False), *quick)
    assert (same["verdict"], same["key"]) == ("unproven", KEY.tobytes().hex())


@pytest.mark.parametrize("count", [2, 6, 12])
def test_whole_key_rank_lies_within_scalibs_bounds(rankle, profiled, tmp_path, count):
    from scalib.postprocessing import rank_nbin

    attacked = capture(tmp_path / "set.npz", OTHER_KEY, count, 6)
    result = rankle.json("attack", *profiled[1], attacked, "--orders", 20, "--enumerate", 8)
    costs = -np.array([byte["key_scores"] for byte in result["bytes"]], float)
    low, _, high = np.log2(rank_nbin(costs, OTHER_KEY, 4096))
    ours_low, ours_high = result["whole_key"]["rank_log2_interval"]
    assert low - 0.01 <= result["key_rank_log2"] <= high + 0.01
    assert ours_low <= result["key_rank_log2"] <= ours_high < ours_low + 0.5
    assert result["key"] is None


@pytest.mark.parametrize(("byte", "most"), [(6, 350), (0, 20000)])
def test_a_measured_key_is_recovered_from_another(rankle, data, tmp_path, byte, most):
    model, recipe = (
        tmp_path / "model.safetensors",
        ("--target", "last-round", "--leakage", "hw", "--loss", "geea"),
    )
    rankle("train", data / "fpga-power/key1.h5", *recipe, "--byte", byte, "-o", model)
    result = rankle.json("attack", model, data / "fpga-power/key2.h5")
    assert result["verdict"] == "recovered" and result["traces_to_key"] <= most


@pytest.mark.parametrize(
    ("loss", "leakage", "least"), [("nll", "id", 500), ("geea", "hw", 500), ("geea", "id", 250)]
)
def test_class_frequencies_give_no_shortcut_on_measured_traces(rankle, data, tmp_path, loss, leakage, least):
    """Frequencies alone name this key in under 20 traces. The weight's leakage needs about 2,000; with 256
    classes the GEEA loss finds more in the traces than the weight, and needs 400 to 600."""
    model, path = tmp_path / "model.safetensors", data / "dpa-contest-v2.ets"
    recipe = ("--target", "last-round", "--byte", 0, "--leakage", leakage, "--loss", loss, "--epochs", 10)
    rankle("train", path, *recipe, "--traces", 15000, "-o", model)
    result = rankle.json("attack", model, path, "--traces", "15000:")
    assert result["controls"]["class_frequencies_corrected"] and result["verdict"] != "recovered"
    assert (result["traces_to_key"] or 5000) >= least and result["controls"]["shuffle"]["passed"]
