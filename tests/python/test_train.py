"""`train` and `predict`, against NumPy."""

import json
import os
import pty
import signal
import subprocess

import numpy as np
import pytest
from reference import CLASS_OF, TARGET, Model, Set, log_softmax
from scipy.optimize import minimize_scalar
from scipy.stats import binom

SMALL = [*TARGET, "--model", "dense:8,selu", "--epochs", 3, "--batch", 100]


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    return Set(folder / "profiling.h5", 3000, 1), Set(folder / "held.h5", 700, 2)


@pytest.fixture
def train(rankle, sets, tmp_path):
    def run(*options, data=sets[0].path, name="m.safetensors"):
        result = rankle.json("train", data, *SMALL, *options, "-o", tmp_path / name)
        return result, Model(tmp_path / name)

    return run


@pytest.fixture
def predict(rankle, tmp_path):
    def run(data, *options):
        rankle("predict", tmp_path / "m.safetensors", data, *options, "-o", tmp_path / "s.npy")
        return np.load(tmp_path / "s.npy")

    return run


@pytest.mark.parametrize(
    "options",
    [
        "--scale none",
        "--scale minmax --window 5:20",
        "--scale trace --windows 2:4,9:19,30:32",
        "--leakage hw",
        "--leakage hw --loss geea",
        "--leakage bit0 --loss rkl",
        "--loss cor",
        "--ensemble 3 --leakage hw",
        "--start regression --window 4:30",
    ],
)
def test_predictions_follow_from_the_file(train, predict, sets, options):
    _, model = train(*options.split())
    scores = predict(sets[1].path)
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores, model.scores(sets[1].traces), atol=2e-4)


@pytest.mark.parametrize("scale", ["minmax", "standard"])
def test_scaling_is_fitted_on_the_training_traces_alone(train, sets, tmp_path, scale):
    offset = Set(tmp_path / "offset.h5", 1001, 3)
    offset.traces += np.float32(30000)
    offset.traces[:, 0] = 7
    offset.save()
    _, model = train("--scale", scale, "--validate-on", sets[1].path, data=offset.path)
    x = model.inputs(offset.traces)
    low, high = (x.min(0), x.max(0)) if scale == "minmax" else (x.mean(0), x.std(0))
    np.testing.assert_allclose(low, 0, atol=2e-3)
    np.testing.assert_allclose(high, [0] + [1] * 31, atol=1e-4)


@pytest.mark.parametrize("options", ["--loss rkl", "--leakage hw", "--loss geea", "--ensemble 2"])
def test_no_other_temperature_is_likelier(train, sets, options):
    held = sets[1]
    result, model = train(*options.split(), "--validate-on", held.path)
    scores = model.scores(held.traces)

    def bits(factor):
        return 8 + log_softmax(factor * scores)[np.arange(700), held.values].mean() / np.log(2)

    assert minimize_scalar(lambda factor: -bits(factor), (0.5, 2)).x == pytest.approx(1, abs=0.01)
    assert result["perceived_information"] == pytest.approx(bits(1), abs=1e-4)


def test_only_posteriors_lose_their_prior(train):
    np.testing.assert_allclose(
        train("--leakage", "hw")[1].array("log_prior"), binom(8, 0.5).logpmf(range(9)), 1e-6
    )
    assert not train("--leakage", "hw", "--loss", "rkl")[1].array("log_prior").any()


def test_the_gaussian_is_that_of_least_squares(train, sets):
    _, model = train("--loss", "cor", "--validate-on", sets[1].path)
    y, weight = model.outputs(sets[1].traces)[:, 0], CLASS_OF["hw"][sets[1].values]
    line, fitted = np.polyfit(weight, y, 1), model.members[0]["calibration"]
    expected = [*line, np.std(y - np.polyval(line, weight))]
    assert [fitted["slope"], fitted["intercept"], fitted["deviation"]] == pytest.approx(expected, rel=1e-3)


def test_a_model_of_noise_claims_nothing(rankle, train, predict, tmp_path):
    noise = Set(tmp_path / "noise.h5", 3000, 4)
    result, _ = train("--window", "20:32", "--stop-on", "last", "--lr", 0.05, data=noise.path)
    assert abs(result["perceived_information"]) < 0.02
    assert 0 < predict(noise.path).std() < 0.2
    call = ["train", noise.path, *SMALL, "--leakage", "hw", "--epochs", 20, "-o", tmp_path / "m"]
    assert "no sign" in rankle(*call, "--window", "20:32").stdout and "no sign" not in rankle(*call).stdout


def test_one_seed_gives_one_file_on_any_number_of_threads(rankle, sets, tmp_path):
    def file(*options):
        layers = "conv:4x3,selu,bn,avgpool:2,dense:10,selu"
        extras = ["--shift", 1, "--noise", 0.5, "--average", 2, "--ensemble", 2, "--loss", "rkl"]
        rankle("train", sets[0].path, *SMALL, "--model", layers, *extras, *options, "-o", tmp_path / "m")
        return (tmp_path / "m").read_bytes()

    assert file("--threads", 1) == file("--threads", 2) == file("--threads", 5) != file("--seed", 2)


def test_averaged_weights_are_the_mean_of_the_epochs(train):
    def kernel(*options):
        return train("--schedule", "constant", "--stop-on", "last", *options)[1].array("0.kernel")

    mean = np.mean([kernel("--epochs", n) for n in (1, 2, 3)], axis=0)
    np.testing.assert_allclose(kernel("--average", 3), mean, atol=1e-6)


def test_noise_is_fixed_and_has_its_deviation(train, predict, sets):
    _, model = train("--noise", 3)
    np.testing.assert_allclose(1 / model.array("scaling.gain")[20:], np.hypot(3, 1), rtol=0.06)
    noisy = predict(sets[1].path, "--noise", 3)
    assert not np.allclose(noisy, predict(sets[1].path))
    np.testing.assert_array_equal(noisy[100:], predict(sets[1].path, "--noise", 3, "--traces", "100:"))


def test_shifts_teach_a_network_to_bear_them(train, sets):
    def bits_when_shifted(*options):
        scores = train("--leakage", "hw", "--epochs", 20, *options)[1].scores(
            np.roll(sets[1].traces, 4, axis=1)
        )
        return scores[np.arange(700), sets[1].values].mean()

    assert bits_when_shifted("--shift", 4) > bits_when_shifted() + 0.02


def test_a_model_keeps_its_alignment(rankle, train, predict, tmp_path):
    pattern = 8 * np.random.default_rng(0).normal(size=96).astype(np.float32)
    both = [Set(tmp_path / f"{seed}.h5", 2000, seed, n_samples=96, noise=0.5) for seed in (5, 6)]
    for own in both:
        shifts = np.random.default_rng(int(own.path.stem)).integers(-5, 6, 2000)
        own.traces = np.take_along_axis(own.traces + pattern, np.arange(-30, 66) - shifts[:, None], 1)
        own.save()

    def bits(*options):
        train("--leakage", "hw", "--epochs", 20, *options, data=both[0].path)
        return 8 + predict(both[1].path)[np.arange(2000), both[1].values].mean() / np.log(2)

    assert bits("--align", "--windows", "30:45,45:60") > 0.3 > 0.1 > bits()


def test_patience_ends_a_training(train):
    result, _ = train(
        "--epochs", 500, "--traces", 500, "--stop-on", "loss", "--schedule", "constant", "--patience", 3
    )
    assert result["epochs"] == result["best_epoch"] + 3 == len(result["history"]["loss"])


def test_a_preset_gives_way_to_options(rankle, sets, tmp_path):
    result = rankle.json(
        "train",
        sets[0].path,
        *TARGET,
        "--model",
        "Zaid-ASCAD",
        "--epochs",
        1,
        "--loss",
        "geea",
        "--validation",
        400,
        "-o",
        tmp_path / "m",
    )
    recipe = set(result["model"]["members"][0]["recipe"].split())
    assert recipe >= {"epochs=1", "alpha=0.5", "scale=minmax", "batch=200"}
    assert (result["n_training"], result["n_validation"]) == (2600, 400)
    assert result["traces_per_second"] == pytest.approx(2600 / result["seconds"])


def test_a_model_knows_its_traces_and_their_key(rankle, train, tmp_path):
    one_key = Set(tmp_path / "one.h5", 1000, 7, key=43)
    _, model = train("--window", "0:20", data=one_key.path)
    assert model.profiling["key_values"] == [43]
    assert "fitted" in rankle.error("attack", tmp_path / "m.safetensors", one_key.path, "--window", "1:21")


def test_a_window_is_found_in_whole_or_extracted_traces(rankle, train, predict, sets, tmp_path):
    train("--window", "8:20")
    scores = predict(sets[1].path)
    np.save(tmp_path / "cut.npy", sets[1].traces[:, 8:20])
    np.save(tmp_path / "longer.npy", np.pad(sets[1].traces, [(0, 0), (5, 0)]))
    np.testing.assert_array_equal(predict(tmp_path / "cut.npy"), scores)
    np.testing.assert_array_equal(predict(tmp_path / "longer.npy", "--window", "13:25"), scores)
    message = rankle.error(
        "predict", tmp_path / "m.safetensors", tmp_path / "longer.npy", "-o", tmp_path / "x.npy"
    )
    assert "37 samples" in message and "8:20" in message and not (tmp_path / "x.npy").exists()


def test_labels_alone_need_no_target(rankle, sets, tmp_path):
    np.savez(tmp_path / "labels.npz", traces=sets[0].traces, labels=sets[0].values.astype(np.uint8))
    call = [tmp_path / "labels.npz", *SMALL[len(TARGET) :], "--leakage", "hw"]
    assert rankle.json("train", *call, "--epochs", 20, "-o", tmp_path / "m")["perceived_information"] > 0.04
    rankle("search", *call, "--vary", "lr=1e-3,1e-2", "-o", tmp_path / "found")
    assert rankle.json("compare", *call, "--loss", "nll", "--seeds", 1, "-o", tmp_path / "compared")[
        "held_out"
    ]


def test_labels_beside_texts_give_the_target(rankle, tmp_path):
    one_key = Set(tmp_path / "one.h5", 500, 7, key=43)
    np.savez(
        tmp_path / "keyless.npz",
        traces=one_key.traces,
        plaintext=one_key.plaintext,
        labels=one_key.values.astype(np.uint8),
    )
    model = rankle.json("train", tmp_path / "keyless.npz", "--epochs", 1, "-o", tmp_path / "m")["model"]
    assert (model["target"], model["byte"]) == ("sbox", 2)


def test_predict_counts_infinite_samples_and_refuses_nan(rankle, train, sets, tmp_path):
    train("--ensemble", 2)
    traces = sets[1].traces.copy()
    call = ["predict", tmp_path / "m.safetensors", tmp_path / "bad.npy", "-o", tmp_path / "s.npy"]
    traces[[3, 5], 7] = np.inf
    np.save(tmp_path / "bad.npy", traces)
    assert "2 traces with infinite samples" in rankle(*call).stderr
    scores = np.load(tmp_path / "s.npy")
    assert scores.shape == (700, 256) and np.isfinite(scores).all()
    traces[9, 4] = np.nan
    np.save(tmp_path / "bad.npy", traces)
    assert "NaN" in rankle.error(*call)
    np.testing.assert_array_equal(np.load(tmp_path / "s.npy"), scores)


def test_predictions_stream_in_blocks(train, predict, tmp_path):
    _, model = train("--leakage", "bit0")
    many = Set(tmp_path / "many.h5", 33000, 8)
    np.testing.assert_allclose(predict(many.path)[::97], model.scores(many.traces[::97]), atol=2e-4)


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ("--lr 1000", 1, "diverged"),
        ("--lr 1e30 --loss geea", 1, "diverged"),
        ("--model zaid", 2, "zaid-ascad"),
        ("--model dense:x", 2, "dense:UNITS"),
        ("--model avgpool:64", 2, "32 positions"),
        ("--stop-on best", 2, "gebvd"),
        ("--stop-on mi --loss cor", 2, "each class"),
        ("--loss cor --leakage id", 2, "--leakage hw"),
        ("--stop-on geea --validation 0", 2, "validation"),
        ("--validation 3000", 1, "only 3000"),
        ("--window 0:40", 1, "32 samples"),
        ("--windows 9:12,3:5", 2, "rising"),
        ("--epochs 0", 2, "random"),
        ("--byte 1,2", 2, "one key byte"),
        ("--traces 3", 1, "more traces"),
        ("--shift 32", 2, "32 samples"),
        ("--model regression --leakage hw", 2, "closed form"),
    ],
)
def test_a_wrong_call_or_a_failure_writes_no_model(rankle, sets, tmp_path, options, code, words):
    assert words in rankle.error(
        "train", sets[0].path, *SMALL, *options.split(), "-o", tmp_path / "m", code=code
    )
    assert not list(tmp_path.iterdir())


def test_an_output_that_cannot_be_written_fails_before_training(rankle, sets, tmp_path):
    call = ["train", sets[0].path, *SMALL, "--epochs", 1000000, "-o", tmp_path / "missing" / "m"]
    assert "cannot write" in rankle.error(*call, timeout=60)


def test_validation_traces_must_not_train(rankle, sets, tmp_path):
    assert "also in" in rankle.error(
        "train", sets[0].path, *SMALL, "--validate-on", sets[0].path, "-o", tmp_path / "m"
    )


def test_ctrl_c_keeps_the_best_model(rankle, sets, tmp_path):
    """The bar, which shows only on a terminal, tells when training is under way."""
    screen, terminal = pty.openpty()
    call = [rankle.path, "train", sets[0].path, *SMALL, "--epochs", 1000000, "--json", "-o", tmp_path / "m"]
    with subprocess.Popen(map(str, call), stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while shown.count(b"training") < 3:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    os.close(screen)
    assert process.returncode == 130 and result["interrupted"] and result["perceived_information"] > 0
    assert Model(tmp_path / "m").members[0]["calibration"]["temperature"] > 0
