"""`--device gpu` through the command, on whatever device there is."""

import json
import os

import numpy as np
import pytest

RECIPE = "--target sbox --byte 2 --leakage hw --model dense:8,selu --batch 100 --epochs 4"


@pytest.fixture(scope="module")
def traces(rankle, tmp_path_factory):
    path = tmp_path_factory.mktemp("gpu") / "plain.h5"
    rankle("simulate", "plain", "--profiling", 4000, "--attack", 1000, "-o", path)
    return path


@pytest.fixture(scope="module")
def trained(rankle, traces):
    """A model from the GPU, and what the command said on standard error."""
    model = traces.with_name("gpu.safetensors")
    try:
        return model, rankle("train", traces, *RECIPE.split(), "--device", "gpu", "-o", model).stderr
    except AssertionError as error:
        if "found no GPU" in str(error) and "RANKLE_REQUIRE_GPU" not in os.environ:
            pytest.skip("no CUDA or OpenCL device")
        raise


def test_a_model_from_the_gpu_recovers_the_key_on_the_cpu(rankle, traces, trained):
    assert rankle.json("attack", trained[0], traces)["verdict"] == "recovered"


def test_the_device_is_named(trained):
    assert "(CUDA)" in trained[1] or "(OpenCL" in trained[1]


def test_both_devices_predict_alike(rankle, traces, trained, tmp_path):
    for device in ("cpu", "gpu"):
        rankle("predict", trained[0], traces, "--device", device, "-o", tmp_path / f"{device}.npy")
    np.testing.assert_allclose(np.load(tmp_path / "gpu.npy"), np.load(tmp_path / "cpu.npy"), atol=1e-4)


def on_gpu(rankle, trained, *arguments):
    """The result of a study that trains the network of `trained`, which is compiled already."""
    done = rankle(*arguments, *RECIPE.split(), "--device", "gpu", "--json")
    assert trained[1].splitlines()[0] in done.stderr
    return json.loads(done.stdout)


def test_search(rankle, traces, trained, tmp_path):
    on_gpu(rankle, trained, "search", traces, "--vary=lr=0.002,0.005", "--trials=2", "-o", tmp_path)
    assert rankle.json("attack", tmp_path / "model.safetensors", traces)["verdict"] == "recovered"


def test_compare(rankle, traces, trained, tmp_path):
    result = on_gpu(rankle, trained, "compare", traces, "--vary=lr=0.002,0.005", "--seeds=2", "-o", tmp_path)
    assert [setting["n_converged"] for setting in result["settings"]] == [2, 2]


def test_evaluate(rankle, traces, trained, tmp_path):
    result = on_gpu(rankle, trained, "evaluate", traces, "-o", tmp_path)
    assert result["bytes"][0]["verdict"] == "recovered"


@pytest.mark.parametrize(
    ("interface", "code", "words"), [("opencl", 1, "found no GPU"), ("vulkan", 2, "must be cuda or opencl")]
)
def test_a_missing_gpu_is_an_error_and_no_fallback(rankle, traces, tmp_path, interface, code, words):
    environment = os.environ | {"RANKLE_GPU": interface, "OCL_ICD_VENDORS": str(tmp_path)}
    call = ["train", traces, *RECIPE.split(), "--device", "gpu", "-o", tmp_path / "model"]
    assert words in rankle.error(*call, code=code, env=environment)
    assert not (tmp_path / "model").exists()
