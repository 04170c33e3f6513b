"""Damaged input is refused by name, and failed output leaves earlier files whole."""

import gzip
import html
import io
import resource
import signal
import struct
import subprocess
import time

import h5py
import numpy as np
import pytest
from captures import BINARY_WRITERS, capture, write_ascad, write_folder, write_hdf5


def write_npy(path, c):
    np.save(path, c.traces)
    return path


@pytest.mark.parametrize("name", [*BINARY_WRITERS, "traces.npy"])
def test_cut_short_at_twenty_places(rankle, tmp_path, name):
    path = BINARY_WRITERS.get(name, write_npy)(tmp_path / name, capture())
    whole = path.read_bytes()
    for size in [0, 3, 9, *np.linspace(60, len(whole) - 1, 17, dtype=int)]:
        path.write_bytes(whole[:size])
        message = rankle.error("info", path)
        assert name in message and message.count("\n") == 1, size


def npy_header(shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return header.getvalue()


def trs_header(n_traces, n_samples):
    return struct.pack("<BBIBBIBBBBB", 0x41, 4, n_traces, 0x42, 4, n_samples, 0x43, 1, 0x14, 0x5F, 0)


REFUSED = {
    "vast.npy": (npy_header((10**8, 10**8)) + bytes(99), "truncated"),
    "overflow.npy": (npy_header((2**61, 8)) + bytes(99), "truncated"),
    "cube.npy": (npy_header((2, 2, 2)) + bytes(64), "more than two dimensions"),
    "none.npy": (npy_header((0, 8)), "is empty"),
    "vast.trs": (trs_header(2**32 - 1, 2**32 - 1) + bytes(99), "truncated"),
    "pointer.h5": (
        b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 46566904\n",
        "git lfs pull",
    ),
    "page.h5": (b"<!DOCTYPE html><html>Sign in</html>", "web page"),
    "traces.csv.gz": (gzip.compress(b"1,2,3"), "unpack it first"),
    "wide.csv": ("1,2,3".encode("utf-16"), "save it as CSV in UTF-8"),
    "noise.bin": (bytes(range(256)), "no known format"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_with_the_cause(rankle, tmp_path, name):
    content, words = REFUSED[name]
    (tmp_path / name).write_bytes(content)
    message = rankle.error("info", tmp_path / name)
    assert name in message and words in message


def test_hdf5_that_holds_less_than_it_claims(rankle, tmp_path):
    with h5py.File(tmp_path / "hollow.h5", "w") as file:
        file.create_dataset("traces", (10**8, 10**6), "i1", chunks=(1, 1000))
    assert "claims far more" in rankle.error("info", tmp_path / "hollow.h5")


def test_a_missing_filter_is_named(rankle, tmp_path):
    path = write_ascad(tmp_path / "set.h5", capture(), compression="lzf")
    assert "HDF5_PLUGIN_PATH" in rankle.error("info", path, env={"HDF5_PLUGIN_PATH": str(tmp_path)})


def test_hdf5_never_reads_other_files(rankle, tmp_path):
    other = write_ascad(tmp_path / "other.h5", capture())
    with h5py.File(tmp_path / "outer.h5", "w") as file:
        file.create_dataset("traces", (10, 10), "i1", external=[(str(other), 0, 100)])
    assert "other files" in rankle.error("info", tmp_path / "outer.h5")
    assert "no array fits" in rankle.error(
        "info", write_hdf5(tmp_path / "link.h5", traces=h5py.ExternalLink(other, "traces"))
    )


def test_wrong_fields(rankle, tmp_path):
    c = capture()
    for words, arrays in {
        "must be 40 rows of 16 bytes": {"traces": c.traces, "plaintext": c.plaintext[:39]},
        "found plaintext (40 x 8)": {"traces": c.traces, "plaintext": c.plaintext[:, :8]},
        "whole numbers from 0 to 255": {"traces": c.traces, "plaintext": c.plaintext + 0.5},
        "traces holds text": {"traces": c.traces[:, 0].astype("S32"), "plaintext": c.plaintext},
        "pickle": {"traces": c.traces.astype(object), "plaintext": c.plaintext},
    }.items():
        assert words in rankle.error("info", write_folder(tmp_path / "set", **arrays))
    assert "No such file" in rankle.error("info", tmp_path / "absent.h5")


@pytest.mark.parametrize("room", [100, 50_000, 2_000_000])
def test_full_disk_keeps_the_earlier_file(rankle, tmp_path, room):
    path = tmp_path / "set.h5"
    path.write_bytes(b"earlier")
    message = rankle.error(
        "simulate",
        "plain",
        "-o",
        path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "cannot write" in message and "set.h5" in message
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_write_keeps_the_earlier_file(rankle, tmp_path, how):
    path = tmp_path / "set.h5"
    path.write_bytes(b"earlier")
    with subprocess.Popen(
        [rankle.path, "simulate", "plain", "--samples", "20000", "--threads", "1", "-o", path]
    ) as job:
        while job.poll() is None and len(list(tmp_path.iterdir())) == 1:
            time.sleep(0.002)
        job.send_signal(how)
    assert job.returncode != 0 and path.read_bytes() == b"earlier"
    for leftover in tmp_path.glob("*.part"):
        assert how == signal.SIGKILL
        leftover.unlink()


def test_markup_in_a_file_name_stays_text_in_the_report(rankle, tmp_path):
    path = tmp_path / "<script>alert(1)<!--.h5"
    rankle("simulate", "plain", "--traces", 400, "--attack", 0, "--samples", 40, "--byte", 2, "-o", path)
    rankle("evaluate", path, "--byte", 2, "--budget", 0, "-o", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert html.escape(path.name) in page and "<script>alert" not in page
