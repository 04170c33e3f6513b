"""`explain`, against finite differences in NumPy."""

from xml.etree import ElementTree

import numpy as np
import pytest
from reference import TARGET, Model, Set, log_softmax


@pytest.fixture
def explain(rankle, tmp_path):
    traces = Set(tmp_path / "set.h5", 3000, 1, noise=0.5)

    def run(*options):
        rankle("train", traces.path, *TARGET, "--epochs", 5, "--batch", 50, *options, "-o", tmp_path / "m")
        result = rankle.json("explain", tmp_path / "m", traces.path, "-o", tmp_path / "plot.svg")
        return result, Model(tmp_path / "m"), traces

    return run


@pytest.mark.parametrize("options", ["--scale none", "--start regression"])
def test_the_gradient_is_in_raw_sample_numbers(explain, options):
    result, model, traces = explain("--model", "dense:12,selu", "--windows", "4:14,16:24", *options.split())

    def losses(x):
        return log_softmax(model.outputs(x))[np.arange(len(x)), traces.values]

    base = losses(traces.traces)
    expected = [np.abs(losses(traces.traces + 1e-6 * step) - base).mean() / 1e-6 for step in np.eye(32)[4:24]]
    assert result["first_sample"] == 4
    np.testing.assert_allclose(result["gradient"], expected, rtol=1e-3, atol=1e-6)
    assert all(10 <= result[peak] < 18 for peak in ("gradient_peak", "weights_peak", "snr_peak"))


def test_weights_are_stretched_over_pooled_samples(explain, tmp_path):
    result, model, _ = explain("--model", "conv:2x3,selu,avgpool:3,dense:8,selu")
    by_position = np.abs(model.array("3.kernel")).reshape(10, -1).mean(1)
    np.testing.assert_allclose(result["weights"], [*np.repeat(by_position, 3), 0, 0], rtol=1e-6)
    assert "sbox byte 2" in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
