"""`rankle info` finds each fault of a capture and names its rows."""

import h5py
import numpy as np
import pytest
from captures import REFERENCE, capture, write_ascad, write_hdf5


def faults(rankle, path, *options):
    found = rankle.json("info", path, *options)["faults"]
    return {fault["fault"]: fault.get("rows") or fault.get("samples") or fault["classes"] for fault in found}


def test_a_sound_capture_and_its_figures(rankle, tmp_path):
    c = capture("float32", n_traces=5000, n_samples=1100, fixed_key=True)
    info = rankle.json("info", write_ascad(tmp_path / "set.h5", c))
    part = info["parts"][0]
    assert info["faults"] == [] and part["key"] == bytes(c.key[0]).hex()
    expected = [
        c.traces.min(),
        c.traces.max(),
        c.traces.mean(dtype=float),
        c.traces.var(0, dtype=float).mean() ** 0.5,
    ]
    assert [part[name] for name in ("lowest", "highest", "mean", "deviation")] == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_faulty_rows_are_named(rankle, tmp_path, dtype):
    c = capture(dtype, n_traces=100)
    c.traces[:, [11, 69]] = 2
    c.traces[[3, 4, 5, 99]] = 0
    c.traces[[30, 31]] = c.traces[20]
    c.traces[40, 68], c.traces[41, 0], c.traces[50, 33] = np.inf, -np.inf, np.nan
    for field in c.fields().values():
        field[60] = 0
    c.key[70, 15] ^= 1
    path = write_ascad(tmp_path / "set.h5", c)
    expected = {
        "zero-traces": [3, 4, 5, 99],
        "zero-metadata": [60],
        "duplicates": [30, 31],
        "infinite": [40, 41],
        "nan": [50],
        "key-mismatch": [70],
        "constant-samples": [11, 69],
    }
    assert faults(rankle, path) == expected
    assert faults(rankle, path, "--traces", "2:100", "--memory", "3K") == expected
    assert "all-zero traces (4): rows 3-5, 99" in rankle("info", path).stdout


def test_a_zero_key_or_window_is_no_fault(rankle, tmp_path):
    c = capture()
    c.key[:] = 0
    c.ciphertext = REFERENCE["encrypt"](c.plaintext, c.key)[0]
    c.traces[7, :50] = 0
    assert faults(rankle, write_ascad(tmp_path / "set.h5", c), "--window", "0:40") == {}


def test_zeros_in_place_of_the_key_are_no_key(rankle, tmp_path):
    c = capture()
    c.key[:] = 0
    path = write_ascad(tmp_path / "set.h5", c)
    info = rankle.json("info", path)
    assert info["faults"] == [] and "key" not in info["parts"][0]["fields"]
    assert len(faults(rankle, path, "--key", "00" * 16)["key-mismatch"]) == 40


def test_overlap_of_the_parts(rankle, tmp_path):
    c = capture()
    assert faults(rankle, write_ascad(tmp_path / "set.h5", c[:30], c[28:])) == {"overlap": [0, 1]}


def test_offset(rankle, tmp_path):
    c = capture("float64")
    c.traces += 1e4
    assert faults(rankle, write_ascad(tmp_path / "set.h5", c)) == {"offset": list(range(70))}


def test_labels_and_classes(rankle, tmp_path):
    c = capture(n_traces=4000, n_samples=8)
    c = c[REFERENCE["SBOX"][c.plaintext[:, 5] ^ c.key[:, 5]] != 77]
    labels = REFERENCE["SBOX"][c.plaintext[:, 5] ^ c.key[:, 5]].astype(np.int64)
    path = write_ascad(tmp_path / "set.h5", c)
    assert faults(rankle, path) == {"empty-classes": [77]}

    with h5py.File(path, "a") as file:
        file["labels"] = labels
        file["labels"][9] = labels[8]
    assert rankle.json("info", path)["parts"][0]["labels"] == {"target": "sbox", "byte": 5, "leakage": "id"}
    assert faults(rankle, path) == {"labels": [9], "empty-classes": [77]}

    path = write_hdf5(tmp_path / "other.h5", traces=c.traces, labels=labels[::-1], **c.fields())
    assert len(faults(rankle, path)["labels"]) == 1000
