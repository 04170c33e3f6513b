"""The Python module gives the command's results, from files and from arrays."""

import json
import pickle
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import rankle as rk

BYTE = {"target": "sbox", "byte": 2}
RECIPE = {**BYTE, "model": "dense:8,selu", "leakage": "hw", "epochs": 6, "batch": 50, "seed": 5}


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def figures(result):
    """Without what may differ from run to run: times and names."""
    if isinstance(result, list):
        return [figures(item) for item in result]
    if not isinstance(result, dict):
        return result
    names = ("data", "attack_data", "name", "command")
    return {key: figures(value) for key, value in result.items() if "second" not in key and key not in names}


@pytest.fixture(scope="module")
def device(rankle, tmp_path_factory):
    path = tmp_path_factory.mktemp("module") / "device.h5"
    rankle("simulate", "plain", "--profiling=2000", "--attack=200", "-o", path)
    return path


def arrays(path, group):
    with h5py.File(path) as file:
        fields = {name: file[group]["metadata"][name] for name in ("plaintext", "ciphertext", "key")}
        return file[group]["traces"][:], fields


@pytest.fixture(scope="module")
def model(rankle, device):
    path = device.with_name("model.safetensors")
    rankle("train", device, *flags(RECIPE), "-o", path)
    return path


def test_simulate_and_convert(device, tmp_path):
    profiling, attack = rk.simulate("plain", profiling=2000, attack=200, output=tmp_path / "same.h5")
    assert (tmp_path / "same.h5").read_bytes() == device.read_bytes()
    samples, fields = arrays(device, "Attack_traces")
    assert (len(profiling), attack.shape) == (2000, samples.shape)
    np.testing.assert_array_equal(attack.read(), samples)
    rk.convert(samples, **fields, output=tmp_path / "arrays.h5")
    rk.convert(tmp_path / "arrays.h5", window=(10, 30), output=tmp_path / "window.h5")
    written = rk.Traces.open(tmp_path / "window.h5")
    np.testing.assert_array_equal(written.read(), samples[:, 10:30])
    np.testing.assert_array_equal(written.plaintext, fields["plaintext"])


def test_train_and_predict(rankle, device, model, tmp_path):
    rankle("predict", model, device, "-o", tmp_path / "scores.npy")
    expected = np.load(tmp_path / "scores.npy")
    rk.train(device, **RECIPE, output=tmp_path / "same.safetensors")
    assert (tmp_path / "same.safetensors").read_bytes() == model.read_bytes()

    samples, fields = arrays(device, "Profiling_traces")
    trained = rk.train(samples, **fields, **RECIPE).model
    assert (trained.target, trained.byte) == ("sbox", 2)
    np.testing.assert_array_equal(rk.predict(trained, arrays(device, "Attack_traces")[0]), expected)
    np.testing.assert_array_equal(rk.predict(model, device, traces=slice(7, 20)), expected[7:20])
    np.testing.assert_array_equal(
        rk.predict(model, device, traces=9, output=tmp_path / "9.npy"), expected[:9]
    )


def test_attack(rankle, device, model):
    expected = rankle.json("attack", model, device)
    assert expected["verdict"] == "recovered"
    assert rk.attack(model, device) == expected
    samples, fields = arrays(device, "Attack_traces")
    assert figures(rk.attack([rk.Model.load(model)], samples, **fields)) == figures(expected)


def test_attack_on_predictions(rankle, device, model, tmp_path):
    scores = rk.predict(model, device, output=tmp_path / "scores.npy")
    expected = rankle.json("attack", "--scores", tmp_path / "scores.npy", device, *flags(BYTE))
    assert rk.attack_scores(scores, device, **BYTE) == expected
    fields = arrays(device, "Attack_traces")[1]
    assert figures(rk.attack_scores(scores, **fields, **BYTE, profiling=device)) == figures(expected)
    blind = rk.attack_scores(np.zeros((200, 256)), **fields, **BYTE)
    assert (blind.guessing_entropy, blind.verdict) == (128.5, "not-recovered")


def test_key_rank_counts_the_keys_above():
    scores = np.full((16, 256), -np.inf)
    scores[:, 0] = 0
    scores[3] = -np.arange(256.0)
    rank = rk.key_rank(scores, bytes([0, 0, 0, 63] + [0] * 12))
    assert rank.low <= 6 <= rank.high < rank.low + 1


def test_leakage_and_explain(rankle, device, model):
    leakage, explanation = rk.leakage(device, byte=[0, 2], curves=True), rk.explain(model, device)
    assert leakage == rankle.json("leakage", device, "--byte=0,2", "--curves")
    assert explanation == rankle.json("explain", model, device)
    for result in (leakage, explanation, rk.attack(model, device)):
        assert ElementTree.fromstring(result._repr_svg_()).tag.endswith("svg")
        assert pickle.loads(pickle.dumps(result)) == result


def test_search_and_compare(rankle, device, tmp_path):
    options = {**RECIPE, "vary": "loss=nll,rkl"}
    searched = rk.search(device, **options, trials=2)
    assert figures(searched) == figures(
        rankle.json("search", device, *flags(options), "--trials=2", "-o", tmp_path / "s")
    )
    stored = tmp_path / "s" / "model.safetensors"
    np.testing.assert_array_equal(rk.predict(searched.model, device), rk.predict(stored, device))
    compared = rk.compare(device, **RECIPE, vary={"loss": ["nll", "rkl"]}, seeds=2)
    assert figures(compared) == figures(
        rankle.json("compare", device, *flags(options), "--seeds=2", "-o", tmp_path / "c")
    )
    with pytest.raises(rk.Unfinished):
        rk.search(device, **options, trials=2, shard="0/2", output=tmp_path / "shard")


def test_import_keras(rankle, data, tmp_path):
    source = sorted(path for path in (data / "keras").iterdir() if h5py.is_hdf5(path))[0]
    rankle("import", source, *flags(BYTE), "-o", tmp_path / "expected")
    rk.import_keras(source, **BYTE, output=tmp_path / "imported")
    assert (tmp_path / "imported").read_bytes() == (tmp_path / "expected").read_bytes()


def test_an_ensemble_weighs_its_members(device, model):
    other = rk.train(device, **RECIPE | {"seed": 6}).model
    first, second = rk.predict(model, device), rk.predict(other, device)
    difference = (
        rk.predict(rk.Model.combine([model, other], [0.25, 0.75]), device) - first / 4 - second * 0.75
    )
    assert np.ptp(difference, axis=1).max() < 1e-3 < np.ptp(first - second, axis=1).max()


def test_info(rankle, device):
    expected = rankle.json("info", device)
    assert rk.info(device) == expected
    samples, fields = arrays(device, "Attack_traces")
    samples[7] = 0
    found = rk.info(samples, **fields)
    assert found.parts[0]["key"] == expected["parts"][1]["key"]
    assert [fault["rows"] for fault in found.faults if fault["fault"] == "zero-traces"] == [[7]]


def test_evaluate(rankle, device, tmp_path):
    rankle("evaluate", device, "--byte=2", "-o", tmp_path)
    expected = json.loads((tmp_path / "result.json").read_text())
    assert figures(rk.evaluate(device, byte=2)) == figures(expected)

    samples, fields = arrays(device, "Profiling_traces")
    attack_samples, attack_fields = arrays(device, "Attack_traces")
    result = rk.evaluate(samples, rk.Traces(attack_samples, **attack_fields), **fields, byte=2)
    assert figures(result.bytes) == figures(expected["bytes"])
    assert "&lt;svg" in result._repr_html_()
    (model,) = result.models.values()
    del result
    np.testing.assert_array_equal(
        rk.predict(model, device), rk.predict(tmp_path / "byte02.safetensors", device)
    )


def test_arrays_with_plaintexts_and_a_key_are_enough(device):
    samples, fields = arrays(device, "Profiling_traces")
    result = rk.evaluate(samples, plaintext=fields["plaintext"], key=fields["key"], byte=2)
    assert result.bytes[0]["target"] == "sbox"
