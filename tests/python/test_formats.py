"""Files that other libraries wrote read back exactly."""

import resource

import h5py
import numpy as np
import pytest
import scipy.io
from captures import (
    BINARY_WRITERS,
    REFERENCE,
    assert_holds,
    capture,
    read_back,
    write_ascad,
    write_folder,
    write_hdf5,
    write_project,
    write_trs,
)

NATIVE = ["int8", "uint8", "int16", "uint16", "int32", "float16", "float32", "float64"]


def dtypes_of(name):
    if name.endswith(".trs"):
        return ["int8", "int16", "int32", "float32"]
    if name.endswith(".mat"):
        return [dtype for dtype in NATIVE if dtype != "float16"] + ["uint32", "int64"]
    return (
        NATIVE
        + ["uint32", "int64", "uint64"]
        + ([] if name.endswith(".ets") else [">i2", ">f4", ">f8", ">u4"])
    )


@pytest.mark.parametrize("name", BINARY_WRITERS)
def test_every_sample_type_reads_back(rankle, tmp_path, name):
    for i, dtype in enumerate(dtypes_of(name)):
        c = capture(dtype)
        path = BINARY_WRITERS[name](tmp_path / f"{i}-{name}", c).rename(tmp_path / "no-extension")
        found = read_back(rankle, tmp_path, path)
        assert_holds(found, c)
        assert found["traces"].dtype == (c.traces.dtype.name if c.traces.dtype.name in NATIVE else "float64")
    found = read_back(rankle, tmp_path, path, "--traces", "7:31", "--window", "5:43")
    np.testing.assert_array_equal(found["traces"], c.traces[7:31, 5:43])


def test_ches_ctf_layout(rankle, tmp_path):
    c, attack = capture(), capture(seed=1, n_traces=9)
    path = write_hdf5(
        tmp_path / "ctf.h5",
        profiling_traces=c.traces,
        profiling_data=c.packed().astype(float),
        attacking_traces=attack.traces,
        attacking_data=attack.packed(),
    )
    for found, expected in zip(read_back(rankle, tmp_path, path), (c, attack), strict=True):
        assert_holds(found, expected)


def test_ascad_v2_compound_labels_are_passed_over(rankle, tmp_path):
    c = capture()
    path = write_ascad(tmp_path / "v2.h5", c, c[:9])
    with h5py.File(path, "a") as file:
        file["Profiling_traces/labels"] = np.zeros(
            40, [("alpha_mask", "u1", (1,)), ("sbox_masked", "u1", (16,))]
        )
    assert_holds(read_back(rankle, tmp_path, path)[0], c)


BYTE_FORMS = {
    "int64": lambda a: a.astype(np.int64),
    "int8": lambda a: a.view(np.int8),
    "big-endian float": lambda a: a.astype(">f8"),
    "transposed": lambda a: a.T.copy(),
    "fortran": np.asfortranarray,
    "extra axis": lambda a: a[:, None, :],
    "hex": lambda a: np.array([bytes(row).hex().encode() for row in a]),
    "spaced hex": lambda a: np.array([[bytes(row).hex(" ").upper().encode()] for row in a]),
    "raw strings": lambda a: a.view("S16")[:, 0],
}


@pytest.mark.parametrize("form", BYTE_FORMS.values(), ids=BYTE_FORMS)
def test_bytes_in_any_form(rankle, tmp_path, form):
    c = capture()
    arrays = {
        "Traces": c.traces[:, :, None],
        "PT": form(c.plaintext),
        "text_out": form(c.ciphertext),
        "keys": form(c.key),
    }
    assert_holds(read_back(rankle, tmp_path, write_hdf5(tmp_path / "set.h5", **arrays)), c)
    assert_holds(read_back(rankle, tmp_path, write_folder(tmp_path / "set", **arrays)), c)


def test_hex_as_unicode_and_variable_strings(rankle, tmp_path):
    c = capture(fixed_key=True)
    arrays = {
        "traces": c.traces,
        "plaintext": [bytes(row).hex() for row in c.plaintext],
        "key": bytes(c.key[0]).hex(),
    }
    scipy.io.savemat(tmp_path / "set.mat", {"capture": arrays})
    for path in (
        write_hdf5(tmp_path / "set.h5", **arrays),
        write_folder(tmp_path / "set", **arrays),
        tmp_path / "set.mat",
    ):
        assert_holds(read_back(rankle, tmp_path, path), c, ("plaintext", "key"))


def test_numpy_folder_with_parts_affixes_and_one_key(rankle, tmp_path):
    c = capture(fixed_key=True)
    folder = write_folder(
        tmp_path / "set",
        profiling_traces_AES_HD=np.asfortranarray(c.traces[:30]),
        profiling_ciphertext_AES_HD=c.ciphertext[:30],
        attack_traces_AES_HD=c.traces[30:],
        attack_ciphertext_AES_HD=c.ciphertext[30:],
        key=c.key[0],
    )
    (folder / "README.txt").write_text("1, 2, 3")
    for found, expected in zip(read_back(rankle, tmp_path, folder), (c[:30], c[30:]), strict=True):
        assert_holds(found, expected, ("ciphertext", "key"))


def test_labels_and_ciphertexts_stand_in_for_the_key(rankle, tmp_path):
    c = capture(n_traces=300, fixed_key=True)
    last = REFERENCE["encrypt"](c.plaintext, c.key)[1]
    labels = REFERENCE["INV_SBOX"][c.ciphertext[:, 11] ^ last[:, 11]] ^ c.ciphertext[:, 7]
    folder = write_folder(tmp_path / "set", traces=c.traces, ciphertext=c.ciphertext, labels=labels)
    found = rankle.json("info", folder)["parts"][0]
    assert found["labels"] == {"target": "last-round", "byte": 11, "leakage": "id"}
    np.save(tmp_path / "scores.npy", np.eye(256)[labels])
    attack = rankle.json(
        "attack", "--scores", tmp_path / "scores.npy", folder, "--target", "last-round", "--byte", 11
    )
    assert (attack["best_guess"], attack["guessing_entropy"]) == (last[0, 11], 1)
    wrong = ["--target", "last-round", "--byte", 0, "-o", tmp_path / "model"]
    assert "--target last-round --byte 11" in rankle.error("train", folder, *wrong)
    for key in c.key[0], last[0]:
        assert (
            rankle.json("info", folder, "--key", bytes(key).hex())["parts"][0]["key"] == bytes(c.key[0]).hex()
        )


def test_traces_in_columns(rankle, tmp_path):
    c = capture()
    scipy.io.savemat(tmp_path / "rd.mat", {"CompressedTraces": c.traces.T, "plaintext": c.plaintext.T})
    assert_holds(read_back(rankle, tmp_path, tmp_path / "rd.mat"), c, ["plaintext"])

    assert "-v7.3" in rankle.error("info", tmp_path / "rd.mat", "--memory", "2K")
    folder = write_folder(tmp_path / "set", traces=c.traces.T.copy(), plaintext=c.plaintext)
    assert_holds(read_back(rankle, tmp_path, folder, "--memory", "2K"), c, ["plaintext"])

    c = capture(n_samples=40)
    scipy.io.savemat(tmp_path / "square.mat", {"traces": c.traces.T, "plaintext": c.plaintext})
    assert "--layout" in rankle.error("info", tmp_path / "square.mat")
    assert_holds(
        read_back(rankle, tmp_path, tmp_path / "square.mat", "--layout", "columns"), c, ["plaintext"]
    )


def test_columns_in_a_zip_and_a_window_across_panels(rankle, tmp_path):
    c = capture(n_samples=700)
    np.savez_compressed(tmp_path / "set.npz", traces=np.asfortranarray(c.traces), plaintext=c.plaintext)
    options = ["--memory", "10K", "--window", "45:650", "--traces", "3:38"]
    found = read_back(rankle, tmp_path, tmp_path / "set.npz", *options)
    np.testing.assert_array_equal(found["traces"], c.traces[3:38, 45:650])


def test_numpy_records(rankle, tmp_path):
    c = capture()
    with h5py.File(write_ascad(tmp_path / "set.h5", c)) as file:
        folder = write_folder(tmp_path / "set", traces=c.traces, metadata=file["metadata"][:])
    assert_holds(read_back(rankle, tmp_path, folder), c)

    kinds = [("shape", "u1"), ("trace", ">i2", 70), ("plaintext", "u8", (4, 4))]
    records = np.zeros(40, np.dtype(kinds, align=True))
    records["trace"], records["plaintext"] = c.traces, c.plaintext.reshape(40, 4, 4)
    np.save(tmp_path / "records.npy", records)
    assert_holds(read_back(rankle, tmp_path, tmp_path / "records.npy"), c, ["plaintext"])


def test_a_field_that_is_lost_is_mentioned(rankle, tmp_path):
    c = capture()
    folder = write_folder(tmp_path / "set", traces=c.traces, key=c.key.astype(object))
    assert "passing over key, which is a pickle" in rankle("info", folder).stderr
    keyless = write_hdf5(tmp_path / "b.h5", traces=c.traces, plaintext=c.plaintext)
    notices = rankle("info", f"{write_ascad(tmp_path / 'a.h5', c)},{keyless}").stderr
    assert f"a.h5 but 0 in {keyless}" in notices


def test_more_files_than_descriptors(rankle, tmp_path):
    c = capture()
    (tmp_path / "runs").mkdir()
    for i in range(40):
        write_ascad(tmp_path / "runs" / f"run{i}.h5", c[i : i + 1])
    info = rankle.json(
        "info", tmp_path / "runs", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20))
    )
    assert (info["n_traces"], info["faults"]) == (40, [])


def test_ambiguous_names_are_settled_by_field(rankle, tmp_path):
    c, other = capture(), capture(seed=1)
    path = write_hdf5(
        tmp_path / "two.h5", em_traces=other.traces, power_traces=c.traces, challenge=c.plaintext, key=c.key
    )
    message = rankle.error("info", path)
    assert "em_traces (40 x 70), power_traces (40 x 70)" in message and "--field traces=NAME" in message
    assert "--field plaintext=challenge" in rankle("info", path, "--field", "traces=em_traces").stderr
    options = ["--field", "traces=power_traces", "--field", "pt=challenge", "--field", "key=none"]
    assert_holds(read_back(rankle, tmp_path, path, *options), c, ["plaintext"])
    assert "ROLE=WHERE" in rankle.error("info", path, "--field", "colour=red", code=2)


def test_metadata_comes_from_the_group_of_the_traces(rankle, tmp_path):
    sets = {"fixed": capture(), "random": capture(seed=1)}
    arrays = {
        f"{group}/{name}": getattr(c, name) for group, c in sets.items() for name in ("traces", "plaintext")
    }
    found = read_back(
        rankle, tmp_path, write_hdf5(tmp_path / "two.h5", **arrays), "--field", "traces=random/traces"
    )
    assert_holds(found, sets["random"], ["plaintext"])


def test_unnamed_trs_data(rankle, tmp_path):
    c = capture(fixed_key=True)
    for order, fields in [
        (("plaintext", "ciphertext", "key"),) * 2,
        (("key", "plaintext", "ciphertext"), ("plaintext", "ciphertext", "key")),
        (("plaintext", "ciphertext"),) * 2,
        (("plaintext", "key"),) * 2,
    ]:
        path = write_trs(
            tmp_path / "set.trs", c, {"LEGACY_DATA": np.hstack([getattr(c, name) for name in order])}
        )
        assert_holds(read_back(rankle, tmp_path, path), c, fields)

    path = write_trs(tmp_path / "odd.trs", c, {"BLOCK": np.hstack([c.key[:, :3], c.ciphertext])})
    assert "--field plaintext=@0" in rankle("info", path).stderr
    assert_holds(read_back(rankle, tmp_path, path, "--field", "ciphertext=@3"), c, ["ciphertext"])
    assert "beyond the 19" in rankle.error("info", path, "--field", "key=@4")


def test_trs_offset_tags_and_key_of_the_whole_set(rankle, tmp_path):
    from trsfile import Header
    from trsfile.parametermap import TraceSetParameterMap
    from trsfile.traceparameter import ByteArrayParameter

    c = capture(fixed_key=True)
    headers = {
        Header.INPUT_OFFSET: 16,
        Header.INPUT_LENGTH: 16,
        Header.OUTPUT_OFFSET: 0,
        Header.OUTPUT_LENGTH: 16,
        Header.TRACE_SET_PARAMETERS: TraceSetParameterMap({"KEY": ByteArrayParameter(c.key[0].tolist())}),
    }
    path = write_trs(tmp_path / "set.trs", c, {"BLOCK": np.hstack([c.ciphertext, c.plaintext])}, headers)
    assert_holds(read_back(rankle, tmp_path, path), c)


def test_project_segments(rankle, tmp_path):
    c = capture("float64")
    path = write_project(tmp_path / "set.cwp", c[:11], capture(seed=1), c[11:], disabled=[1])
    assert_holds(read_back(rankle, tmp_path, path), c)
    write_project(tmp_path / "other.cwp", c[:11], c[11:])
    assert_holds(read_back(rankle, tmp_path, tmp_path / "other_data" / "traces"), c)
    member = tmp_path / "set_data" / "traces" / "run_2traces.npy"
    assert "is an input" in rankle.error("convert", path, "-o", member, code=2)
    member.unlink()
    assert "run_2traces.npy, which is missing" in rankle.error("info", path)


def test_several_files_are_one_set(rankle, tmp_path):
    c = capture()
    (tmp_path / "runs").mkdir()
    first, second = (
        write_trs(tmp_path / "runs" / "run9.trs", c[:25]),
        write_ascad(tmp_path / "runs" / "run10.h5", c[25:]),
    )
    for operand in f"{first},{second}", tmp_path / "runs" / "run*", tmp_path / "runs":
        assert_holds(read_back(rankle, tmp_path, operand), c)
    short = write_ascad(tmp_path / "short.h5", capture(n_samples=50))
    assert "70 samples a trace and" in rankle.error("info", f"{first},{short}")

    named = f"{write_ascad(tmp_path / 'test.h5', c[25:])},{write_ascad(tmp_path / 'train.h5', c[:25])}"
    assert_holds(read_back(rankle, tmp_path, named)[1], c[25:])


def test_numbered_arrays_are_pieces_of_one(rankle, tmp_path):
    parts = {2: capture(fixed_key=True), 10: capture(seed=1, n_traces=7, fixed_key=True)}
    for k, c in parts.items():
        write_folder(
            tmp_path / "set", **{f"traces_{k}": c.traces, f"textin_{k}": c.plaintext, f"key_{k}": c.key[0]}
        )
    found = read_back(rankle, tmp_path, tmp_path / "set")
    for name in "traces", "plaintext", "key":
        np.testing.assert_array_equal(found[name], np.vstack([getattr(c, name) for c in parts.values()]))


MEASURED = {
    "fpga-power/key2.h5": (20000, 129, "02" * 16),
    "fpga-power/key1-ascad-layout.h5": (20000, 129, "01" * 16),
    "dpa-contest-v2.ets": (20000, 50, "0000000000000003243f6a8885a308d3"),
    "xmega-mat": (1000, 3000, "2b7e2b1628aed2a6abf7158809cf4f3c"),
    "xmega.ets": (50, 3000, "2b7e151628aed2a6abf7158809cf4f3c"),
    "chipwhisperer/jittertime.cwp": (50, 5000, "2b7e151628aed2a6abf7158809cf4f3c"),
    "chipwhisperer/aes_128_ecb_static.zip": (100, 1200, "811e3731b0120a7842781e22b25cddf9"),
    "course-board.csv": (100, 2500, None),
    "trs/90x500xfloat.trs": (90, 500, None),
    "no-leak": (60000, 65, "4dfbe0f27221fe10a78d4adc8e490469"),
}


@pytest.mark.parametrize("name", MEASURED)
def test_measured_sets_open_with_no_option(rankle, data, name):
    info = rankle.json("info", data / name)
    assert (info["n_traces"], info["n_samples"], info["parts"][0]["key"]) == MEASURED[name]
    assert "key-mismatch" not in [fault["fault"] for fault in info["faults"]]
