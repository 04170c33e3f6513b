"""`import`, against Keras's own outputs."""

import json
import os

import h5py
import numpy as np
import pytest
from reference import TARGET, Model, Set

os.environ.setdefault("KERAS_BACKEND", "torch")
keras = pytest.importorskip("keras")
layers = keras.layers

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:The structure of")


def randomised(model):
    rng = np.random.default_rng(1)
    for weight in model.weights:
        low = 0.01 if "variance" in weight.path else -0.5
        weight.assign(rng.uniform(low, 0.5, weight.shape).astype(np.float32))
    return model


def sequential(*chain, shape=(32, 1)):
    return randomised(keras.Sequential([keras.Input(shape), *chain]))


def functional():
    x = start = keras.Input((32, 1))
    for layer in [
        layers.BatchNormalization(epsilon=1e-5, scale=False),
        layers.Conv1D(3, 4, strides=2, padding="same", activation="selu", name="first"),
        layers.BatchNormalization(center=False),
        layers.AveragePooling1D(2, padding="same"),
        layers.Conv1D(4, 2, use_bias=False),
        layers.ReLU(),
        layers.Dense(5, activation="sigmoid"),
        layers.MaxPooling1D(3, 2),
        layers.Dropout(0.5),
        layers.Flatten(),
        layers.Dense(256),
        layers.Softmax(),
    ]:
        x = layer(x)
    return randomised(keras.Model(start, x))


def mlp():
    chain = [layers.Dense(6, "tanh"), layers.BatchNormalization(), layers.Dense(256, "softmax")]
    return sequential(*chain, shape=(32,))


def without_softmax():
    chain = [layers.Reshape((32, 1)), layers.Conv1D(4, 3), layers.GlobalAveragePooling1D(), layers.Dense(256)]
    return sequential(*chain, shape=(32,))


def outputs(model, traces):
    y = model(traces.reshape(-1, *model.input_shape[1:]).astype(np.float32), training=False)
    return keras.ops.convert_to_numpy(y)


@pytest.fixture
def scores(rankle, tmp_path):
    def run(path, traces, *options):
        np.save(tmp_path / "traces.npy", traces)
        rankle("import", path, *TARGET, *options, "-o", tmp_path / "m")
        rankle("predict", tmp_path / "m", tmp_path / "traces.npy", "-o", tmp_path / "s.npy")
        return np.load(tmp_path / "s.npy")

    return run


@pytest.mark.parametrize("suffix", ["h5", "keras"])
@pytest.mark.parametrize("make", [functional, mlp, without_softmax])
def test_a_saved_model_gives_its_outputs(scores, tmp_path, make, suffix):
    model, traces = make(), np.random.default_rng(2).normal(size=(40, 32))
    model.save(tmp_path / f"net.{suffix}")
    ours = scores((tmp_path / f"net.{suffix}").rename(tmp_path / "net"), traces)
    expected = outputs(model, traces)
    np.testing.assert_allclose(ours, expected if make is without_softmax else np.log(expected), atol=2e-5)


@pytest.mark.parametrize(
    "name",
    [
        "AES_HD_rkl_nbprof45000_alpha1",
        "ASCAD_cce_nbprof45000",
        "ASCAD_rkl_nbprof45000_alpha0.5",
        "ASCAD_rkl_nbprof45000_alpha2",
    ],
)
def test_the_published_models_give_their_outputs(scores, data, tmp_path, name):
    (tmp_path / "net.h5").symlink_to(data / "keras" / name)
    model = keras.models.load_model(tmp_path / "net.h5", compile=False)
    traces = np.random.default_rng(3).uniform(size=(50, model.input_shape[1]))
    np.testing.assert_allclose(
        np.exp(scores(data / "keras" / name, traces)), outputs(model, traces), rtol=1e-4, atol=1e-9
    )


def test_a_window_a_scaling_and_nine_classes(scores, tmp_path):
    model = sequential(layers.Dense(9, "softmax"), shape=(12,))
    model.save(tmp_path / "net.keras")
    fit, traces = Set(tmp_path / "fit.h5", 100, 1, key=7), np.random.default_rng(4).normal(size=(10, 32))
    ours = scores(
        tmp_path / "net.keras", traces, "--window", "8:20", "--scale", "minmax", "--fit-on", fit.path
    )
    scaled = ((traces - fit.traces.min(0)) / np.ptp(fit.traces, axis=0))[:, 8:20]
    np.testing.assert_allclose(
        ours[:, [2**n - 1 for n in range(9)]], np.log(outputs(model, scaled)), atol=1e-5
    )
    assert Model(tmp_path / "m").profiling["key_values"] == [7]


def branching():
    start = keras.Input((32,))
    hidden = layers.Dense(32)(start)
    return keras.Model(start, layers.Dense(256)(layers.Add(name="skip")([start, hidden])))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: sequential(layers.LSTM(2, name="memory")), "'memory' (LSTM)"),
        (lambda: sequential(layers.Conv1D(2, 3, dilation_rate=2)), "dilation"),
        (lambda: sequential(layers.Conv1D(2, 3, padding="causal")), "causal"),
        (lambda: sequential(layers.Conv1D(2, 3, activation="gelu")), "gelu"),
        (lambda: sequential(layers.MaxPooling1D(3, padding="same")), "pooling with padding"),
        (lambda: sequential(layers.Flatten(), layers.BatchNormalization()), "each position"),
        (
            lambda: sequential(layers.Flatten(), layers.Dense(4, "softmax"), layers.Dense(9)),
            "after a softmax",
        ),
        (lambda: sequential(layers.Flatten(), layers.Dense(10)), "10 outputs"),
        (lambda: sequential(layers.Flatten(), shape=(16, 2)), "input"),
        (branching, "'skip' (Add)"),
    ],
)
def test_what_is_not_supported_is_named(rankle, tmp_path, make, words):
    make().save(tmp_path / "net.keras")
    assert words in rankle.error("import", tmp_path / "net.keras", *TARGET, "-o", tmp_path / "m")


def test_a_damaged_or_hostile_file_is_refused(rankle, tmp_path):
    path, model = tmp_path / "net.h5", sequential(layers.Dense(256, name="out"), shape=(4,))

    def refusal(*options, code=1):
        return rankle.error("import", path, *TARGET, *options, "-o", tmp_path / "m", code=code)

    model.save(path)
    assert "--fit-on" in refusal("--scale", "standard", code=2)
    with h5py.File(tmp_path / "private.h5", "w") as private, h5py.File(path, "a") as file:
        private["secret"] = np.ones(256)
        group = file["model_weights/out"]
        bias = group.attrs["weight_names"][1]
        del group[bias]
        group[bias] = h5py.ExternalLink(private.filename, "secret")
    assert "not in the file" in refusal()
    with h5py.File(path, "a") as file:
        config = json.loads(file.attrs["model_config"])
        config["config"]["layers"][1]["config"]["units"] = 9
        file.attrs["model_config"] = json.dumps(config)
    assert "shape" in refusal()
    model.save_weights(tmp_path / "only.weights.h5")
    (tmp_path / "only.weights.h5").rename(path)
    assert "save_weights" in refusal()
    model.save(tmp_path / "net.keras")
    for whole in (path.read_bytes(), (tmp_path / "net.keras").read_bytes()):
        path.write_bytes(whole[: len(whole) // 2])
        assert str(path) in refusal()
