"""Time `rankle simulate`, `convert`, and `info` on each file format: formats.py RANKLE [TRACES]."""

import io
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import scipy.io

SAMPLES = 5000


def write_formats(folder: Path) -> Iterator[tuple[str, Path]]:
    with h5py.File(folder / "set.h5") as file:
        traces, plaintext = file["traces"][:], file["metadata"]["plaintext"]
    yield "HDF5", folder / "set.h5"

    path = folder / "other"
    with h5py.File(path, "w") as file:
        file.create_dataset("traces", data=traces, compression="gzip", compression_opts=1)
    yield "HDF5, gzip", path

    with path.open("wb") as stream:
        np.savez(stream, traces=traces, plaintext=plaintext)
    yield "`.npz`", path

    header = struct.pack("<BBIBBI", 0x41, 4, len(traces), 0x42, 4, SAMPLES) + b"\x43\1\1\x44\1\x10\x5f\0"
    path.write_bytes(header + np.hstack([plaintext, traces.view(np.uint8)]).tobytes())
    yield "TRS", path

    scipy.io.savemat(path, {"traces": traces, "plaintext": plaintext}, appendmat=False)
    yield "MATLAB 5", path

    for name, rows, form in (
        ("CSV, whole numbers", traces[:50], "%d"),
        ("CSV, `%.4f`", traces[:50] / 97, "%.4f"),
    ):
        np.savetxt(text := io.BytesIO(), rows, form, ",")
        path.write_bytes(text.getvalue() * (len(traces) // 50))
        yield name, path


def report(name: str, path: Path, *arguments: object) -> None:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.argv[1], *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    print(f"| {name} | {path.stat().st_size / 1e6:.0f} MB | {min(times):.2f} s |", flush=True)


def main() -> None:
    sizes = ["--traces", sys.argv[2] if sys.argv[2:] else 20000, "--samples", SAMPLES, "--attack", 0]
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "set.h5"
        report("`simulate`", path, "simulate", "plain", *sizes, "-o", path)
        report("`convert`", path, "convert", path, "-o", path.with_name("other"))
        for kind, file in write_formats(path.parent):
            report(f"`info`: {kind}", file, "info", file)


if __name__ == "__main__":
    main()
