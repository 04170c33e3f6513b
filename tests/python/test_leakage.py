"""`rankle leakage` against SCALib, NumPy and measured traces."""

import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import ROOT

sys.path.insert(0, str(ROOT / "bench"))
from make_benchmark import INV_SBOX, SBOX, SHIFT_ROWS, encrypt

WEIGHTS = np.array([bin(value).count("1") for value in range(256)])
KEY = np.arange(0x20, 0x30, dtype=np.uint8)


def capture(count, target="sbox"):
    """Sample 8 j leaks the weight of byte j. Returns the arrays of the set, and the values that leak."""
    rng = np.random.default_rng(1)
    plaintext = rng.integers(256, size=(count, 16), dtype=np.uint8)
    ciphertext, last_key = encrypt(plaintext, np.tile(KEY, (count, 1)))
    last = INV_SBOX[ciphertext ^ last_key] ^ ciphertext[:, SHIFT_ROWS]
    values = SBOX[plaintext ^ KEY] if target == "sbox" else last
    traces = 3000 + 40 * rng.standard_normal((count, 131))
    traces[:, :128:8] += 20 * WEIGHTS[values]
    return {
        "traces": traces.astype(np.int16),
        "plaintext": plaintext,
        "ciphertext": ciphertext,
        "key": KEY,
    }, values


@pytest.fixture
def measure(rankle, tmp_path):
    def run(arrays, *options):
        np.savez(tmp_path / "set.npz", **arrays)
        return rankle.json("leakage", tmp_path / "set.npz", *options)

    return run


@pytest.mark.parametrize("target", ["sbox", "last-round"])
def test_snr_agrees_with_scalib(measure, target):
    from scalib.metrics import SNR

    arrays, values = capture(6000, target)
    result = measure(arrays, "--curves", "--byte", "1,6")
    peer = SNR(nc=256)
    peer.fit_u(arrays["traces"], np.ascontiguousarray(values[:, [1, 6]], np.uint16))
    assert result["target"] == target
    np.testing.assert_allclose([byte["snr"]["curve"] for byte in result["bytes"]], peer.get_snr(), rtol=1e-4)


def test_cpa_agrees_with_scalib(measure):
    from scalib.attacks import Cpa

    arrays, _ = capture(6000)
    found = measure(arrays, "--curves", "--byte", 3)["bytes"][0]["cpa"]
    peer = Cpa(256, Cpa.Xor)
    peer.fit_u(arrays["traces"], arrays["plaintext"][:, [3]].astype(np.uint16))
    expected = peer.get_correlation(np.tile(WEIGHTS[SBOX, None].astype(float), (1, 1, 131)))[0]
    # SCALib takes the weight's variance from the model, and not from the texts at hand.
    np.testing.assert_allclose(found["curve"], expected[KEY[3]], rtol=0.005)
    np.testing.assert_allclose(found["rival_curve"], abs(np.delete(expected, KEY[3], 0)).max(0), rtol=0.03)


@pytest.mark.parametrize("byte", [0, 11])
def test_cpa_of_a_transition_agrees_with_numpy(measure, byte):
    arrays, values = capture(1000, "last-round")
    found = measure(arrays, "--curves", "--byte", byte)["bytes"][0]["cpa"]["curve"]
    np.testing.assert_allclose(
        found, np.corrcoef(WEIGHTS[values[:, byte]], arrays["traces"].T)[0, 1:], atol=1e-5
    )


@pytest.mark.parametrize("target", ["sbox", "last-round"])
def test_an_unknown_key_and_its_target_are_found(measure, target):
    arrays, _ = capture(500, target)
    del arrays["key"]
    result = measure(arrays)
    assert (result["target"], result["key"], result["snr_model"]) == (target, bytes(KEY).hex(), "hw")
    assert [byte["cpa"]["peak_sample"] for byte in result["bytes"]] == list(range(0, 128, 8))


def test_a_fixed_text_gives_no_guess(measure):
    arrays, _ = capture(100)
    arrays["plaintext"][:], arrays["ciphertext"][:] = arrays["plaintext"][0], arrays["ciphertext"][0]
    result = measure(arrays)
    assert result["key"] is None and {byte["best_guess"] for byte in result["bytes"]} == {None}


def test_traces_that_are_left_out_change_no_figure(measure):
    arrays, _ = capture(600)
    sound = measure({name: array if name == "key" else array[200:] for name, array in arrays.items()})
    arrays["traces"][:200] = 0
    faulty = measure(arrays)
    assert (faulty["bytes"], faulty["n_traces"], faulty["mends"]["blank"]) == (sound["bytes"], 400, 200)


def test_labels_alone_are_one_byte(measure):
    arrays, values = capture(1000)
    result = measure({"traces": arrays["traces"], "labels": values[:, 5]})
    assert result["labels_only"] and [byte["snr"]["peak_sample"] for byte in result["bytes"]] == [40]


def test_stored_masks_show_their_shares(rankle, tmp_path):
    rankle("simulate", "masked", "--profiling", 3000, "-o", tmp_path / "set.h5")
    byte = rankle.json("leakage", tmp_path / "set.h5", "--byte", 5, "-o", tmp_path / "plot.svg")["bytes"][0]
    assert byte["snr"]["peak"] < byte["snr"]["threshold"]
    assert [share["name"] for share in byte["shares"]] == ["sbox byte 5 ^ mask 5", "mask 5"]
    assert all(share["peak"] > 3 * share["threshold"] for share in byte["shares"])
    assert "mask 5" in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


@pytest.mark.parametrize("arguments", ["xmega.ets", "chipwhisperer/jittertime.cwp --align"])
def test_cpa_finds_measured_keys(rankle, data, arguments):
    name, *options = arguments.split()
    assert rankle.json("leakage", data / name, *options)["key"] == "2b7e151628aed2a6abf7158809cf4f3c"
