"""Model files: old ones open, and damaged or hostile ones are refused."""

import json
from pathlib import Path

import numpy as np
import pytest
from reference import Model
from safetensors.numpy import save_file

VERSION_1 = Path(__file__).parent / "data" / "model-v1.safetensors"
TRACES = np.sin(np.arange(640.0) ** 2).reshape(20, 32) + 3


@pytest.fixture
def predict(rankle, tmp_path):
    np.save(tmp_path / "traces.npy", TRACES)
    return lambda path, code=0: rankle(
        "predict", path, tmp_path / "traces.npy", "-o", tmp_path / "s.npy", code=code
    )


def rewrite(path, change):
    model = Model(VERSION_1)
    change(model)
    documents = {"members": json.dumps(model.members), "profiling": json.dumps(model.profiling)}
    save_file(model.arrays, path, model.metadata | documents)
    return path


def test_a_version_1_file_gives_its_scores(predict, tmp_path):
    predict(VERSION_1)
    np.testing.assert_allclose(np.load(tmp_path / "s.npy"), Model(VERSION_1).scores(TRACES), atol=1e-4)


def test_a_file_that_the_safetensors_package_wrote_opens(predict, tmp_path):
    path = rewrite(tmp_path / "m", lambda model: model.arrays["member1.0.bias"].fill(1))
    predict(path)
    np.testing.assert_allclose(np.load(tmp_path / "s.npy"), Model(path).scores(TRACES), atol=1e-4)


def steps(model):
    return model.members[0]["preprocessing"]


CHANGES = {
    "newer": lambda m: m.metadata.update(format_version="2"),
    "not a rankle model": lambda m: m.metadata.update(format="pt"),
    "target": lambda m: m.metadata.update(byte="16"),
    "networks": lambda m: m.members.clear(),
    "missing": lambda m: m.arrays.pop("member1.2.kernel"),
    "type and shape": lambda m: m.arrays.update({"member0.0.bias": np.zeros(3)}),
    "not finite": lambda m: m.arrays["member0.0.kernel"].fill(np.nan),
    "not a layer": lambda m: m.members[0].update(layers="lambda:1"),
    "0.kernel": lambda m: m.members[0].update(layers="dense:1000000,selu,dense:9"),
    "outputs": lambda m: m.members[0].update(layers="dense:3"),
    "calibration": lambda m: m.members[0]["calibration"].update(temperature=0),
    "overflow": lambda m: m.members[0]["calibration"].update(temperature=1e-300),
    "outside": lambda m: steps(m).update(windows=[[0, 33]]),
    "windows": lambda m: steps(m).update(windows=[[-1, 3]]),
    "alignment": lambda m: steps(m)["alignment"].update(length=-1),
    "projection": lambda m: m.arrays["member0.projection.columns"].fill(32),
    "keys": lambda m: m.profiling.update(key_values=[256]),
    "hashes": lambda m: m.profiling["fitted"][0].update(n_traces=2**61),
}


@pytest.mark.parametrize("words", CHANGES)
def test_a_hostile_file_is_refused(predict, tmp_path, words):
    message = predict(rewrite(tmp_path / "m", CHANGES[words]), code=1).stderr
    assert words in message.replace(str(tmp_path), "")
    assert not (tmp_path / "s.npy").exists()


def test_a_truncated_or_foreign_file_is_refused(predict, tmp_path):
    whole = VERSION_1.read_bytes()
    for content in (b"", whole[:5], whole[:300], whole[:-1], b"\xff" * 99, b"version https://git-lfs"):
        (tmp_path / "m").write_bytes(content)
        assert str(tmp_path / "m") in predict(tmp_path / "m", code=1).stderr
    assert "not a model" in predict(tmp_path, code=1).stderr
