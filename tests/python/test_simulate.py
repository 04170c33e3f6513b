"""Simulated devices leak what they should, and `convert` writes what it is asked to."""

import h5py
import numpy as np
import pytest
from captures import REFERENCE, assert_holds, capture, read_back, read_group, write_ascad, write_trs

WEIGHT = np.array([value.bit_count() for value in range(256)])


def simulate(rankle, folder, kind, *options, part="Profiling_traces"):
    rankle("simulate", kind, "--profiling", 8000, "--attack", 300, "-o", folder / "set.h5", *options)
    with h5py.File(folder / "set.h5") as file:
        return read_group(file[part])


def peaks(found, values, model=WEIGHT):
    """For each byte, the largest correlation of any sample with the model of its value."""
    x, y = (a - a.mean(0) for a in (found["traces"].astype(float), model[values]))
    return np.abs(y.T @ x / np.linalg.norm(x, axis=0)).max(1) / np.linalg.norm(y, axis=0)


def sbox(found):
    return REFERENCE["SBOX"][found["plaintext"] ^ found["key"]]


def test_what_each_kind_leaks(rankle, tmp_path):
    found = simulate(rankle, tmp_path, "plain")
    assert peaks(found, sbox(found)).min() > 0.7
    np.testing.assert_array_equal(found["labels"], sbox(found)[:, 2])

    found = simulate(rankle, tmp_path, "masked")
    assert peaks(found, sbox(found)).max() < 0.06
    assert min(peaks(found, found["masks"]).min(), peaks(found, sbox(found) ^ found["masks"]).min()) > 0.7

    found = simulate(rankle, tmp_path, "hardware")
    ciphertext, last_key = REFERENCE["encrypt"](found["plaintext"], found["key"])
    np.testing.assert_array_equal(found["ciphertext"], ciphertext)
    strength = peaks(
        found, REFERENCE["INV_SBOX"][ciphertext ^ last_key] ^ ciphertext[:, REFERENCE["SHIFT_ROWS"]]
    )
    assert strength.min() > 0.09 and strength.max() < 0.22

    found = simulate(rankle, tmp_path, "plaintext")
    assert peaks(found, sbox(found)).max() < 0.06 and peaks(found, found["plaintext"]).min() > 0.7
    found = simulate(rankle, tmp_path, "noise")
    assert max(peaks(found, sbox(found)).max(), peaks(found, found["plaintext"]).max()) < 0.06


def test_one_byte_and_the_stated_snr(rankle, tmp_path):
    found = simulate(rankle, tmp_path, "plain", "--byte", 9, "--noise", 2)
    strength = peaks(found, sbox(found))
    assert np.flatnonzero(strength > 0.06).tolist() == [9]
    assert strength[9] ** 2 / (1 - strength[9] ** 2) == pytest.approx(2 / 2**2, rel=0.3)


@pytest.mark.parametrize("option", [("--jitter", 2), ("--nonlinear", 1), ("--desync", 40)])
def test_countermeasures_weaken_the_correlation(rankle, tmp_path, option):
    found = simulate(rankle, tmp_path, "plain", *option)
    assert np.median(peaks(found, sbox(found))) < 0.3


def test_stored_shifts_undo_the_desync(rankle, tmp_path):
    found = simulate(rankle, tmp_path, "plain", "--desync", 40)
    found["traces"] = np.take_along_axis(found["traces"], np.arange(40, 440) - found["desync"], 1)
    assert peaks(found, sbox(found)).min() > 0.7


def test_drift(rankle, tmp_path):
    x = simulate(rankle, tmp_path, "noise", "--drift", 0.5)["traces"]
    assert x[-200:].std() / x[:200].std() == pytest.approx(1.46, abs=0.04)


def test_keys(rankle, tmp_path):
    assert len(np.unique(simulate(rankle, tmp_path, "plain")["key"], axis=0)) == 8000
    key = bytes(range(24))
    assert (
        simulate(rankle, tmp_path, "plain", "--keys", "fixed", "--key", key.hex())["key"] == list(key)
    ).all()
    assert simulate(rankle, tmp_path, "hardware", "--key-bits", 256, part="Attack_traces")["key"].shape == (
        300,
        32,
    )
    info = rankle.json("info", tmp_path / "set.h5")
    assert info["faults"] == [] and info["parts"][1]["labels"] == {
        "target": "last-round",
        "byte": 11,
        "leakage": "id",
    }


def test_the_seed_alone_decides_the_file(rankle, tmp_path):
    files = []
    for options in ("--threads", 1), ("--threads", 3, "--memory", "100K"), ("--seed", 2):
        simulate(rankle, tmp_path, "masked", "--jitter", 1, *options)
        files.append((tmp_path / "set.h5").read_bytes())
    assert files[0] == files[1] != files[2]


def test_another_key_is_another_capture_of_the_same_device(rankle, tmp_path):
    one, other = (simulate(rankle, tmp_path, "plain", "--key", byte * 16) for byte in ("01", "02"))
    assert (one["plaintext"] != other["plaintext"]).mean() > 0.99
    assert abs(np.corrcoef(one["traces"][:, 5], other["traces"][:, 5])[0, 1]) < 0.05
    for moment in np.mean, np.std:
        np.testing.assert_allclose(moment(one["traces"], 0), moment(other["traces"], 0), atol=0.8)


def test_wrong_calls(rankle, tmp_path):
    assert "choose plain" in rankle.error("simulate", "quantum", "-o", tmp_path / "x", code=2)
    assert "--samples 140" in rankle.error(
        "simulate", "plain", "--desync", 100, "--samples", 99, "-o", tmp_path / "x", code=2
    )


def test_convert_window_resample_and_labels(rankle, tmp_path):
    c = capture()
    options = ["--window", "3:68", "--resample", 4, "--target", "sbox-in", "--byte", 7]
    found = read_back(rankle, tmp_path, write_trs(tmp_path / "set.trs", c), *options)
    np.testing.assert_array_equal(found["traces"], c.traces[:, 3:67].reshape(40, 16, 4).mean(2))
    np.testing.assert_array_equal(found["labels"], (c.plaintext ^ c.key)[:, 7])
    assert "ends at 90" in rankle.error(
        "convert", tmp_path / "set.trs", "--window", "0:90", "-o", tmp_path / "x"
    )


@pytest.mark.parametrize("split", [10, 0.25])
def test_convert_splits_with_no_duplicate_across(rankle, tmp_path, split):
    c = capture()
    c.traces[20:] = c.traces[:20]
    parts = read_back(rankle, tmp_path, write_ascad(tmp_path / "set.h5", c), "--split", split)
    rows = [[c.plaintext.tolist().index(text) for text in part["plaintext"].tolist()] for part in parts]
    assert sorted(rows[0] + rows[1]) == list(range(40)) and len(rows[1]) == 10
    assert {row % 20 for row in rows[0]}.isdisjoint(row % 20 for row in rows[1])
    for part, own in zip(parts, rows, strict=True):
        assert_holds(part, c[sorted(own)])
        np.testing.assert_array_equal(part["labels"], sbox(part)[:, 2])
