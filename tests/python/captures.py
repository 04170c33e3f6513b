"""A small capture, and writers that save it in each format with the format's own library."""

import runpy
import zipfile
from dataclasses import dataclass

import h5py
import numpy as np
import scipy.io
from conftest import ROOT

REFERENCE = runpy.run_path(str(ROOT / "bench" / "make_benchmark.py"))
FIELDS = ("plaintext", "ciphertext", "key")


@dataclass
class Capture:
    traces: np.ndarray
    plaintext: np.ndarray
    ciphertext: np.ndarray
    key: np.ndarray

    def fields(self):
        return {name: getattr(self, name) for name in FIELDS}

    def packed(self):
        return np.hstack(list(self.fields().values()))

    def __getitem__(self, rows):
        return Capture(self.traces[rows], *(field[rows] for field in self.fields().values()))


def capture(dtype="int16", n_traces=40, n_samples=70, seed=0, fixed_key=False):
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype)
    if kind.kind == "f":
        traces = rng.normal(size=(n_traces, n_samples))
    else:
        limits = np.iinfo(kind)
        traces = rng.integers(max(limits.min, -(2**40)), min(limits.max, 2**40), (n_traces, n_samples))
    plaintext, key = rng.integers(256, size=(2, n_traces, 16), dtype=np.uint8)
    if fixed_key:
        key[:] = key[0]
    return Capture(traces.astype(kind), plaintext, REFERENCE["encrypt"](plaintext, key)[0], key)


def read_group(group):
    found = {name: group[name][:] for name in ("traces", "labels") if name in group}
    if "metadata" in group:
        found |= {name: group["metadata"][name] for name in group["metadata"].dtype.names}
    return found


def read_back(rankle, folder, source, *options):
    """What rankle sees in `source`: its arrays by name, or those of each part."""
    copy = folder / "copy.out"
    rankle("convert", source, "-o", copy, *options)
    with h5py.File(copy) as file:
        if "traces" in file:
            return read_group(file)
        return read_group(file["Profiling_traces"]), read_group(file["Attack_traces"])


def assert_holds(found, expected, fields=FIELDS):
    np.testing.assert_array_equal(found["traces"], expected.traces)
    assert [name for name in FIELDS if name in found] == list(fields)
    for name in fields:
        np.testing.assert_array_equal(found[name], getattr(expected, name))


def fill_ascad(group, c, **storage):
    metadata = np.zeros(len(c.traces), [(name, "u1", (16,)) for name in FIELDS])
    for name, field in c.fields().items():
        metadata[name] = field
    group.create_dataset("traces", data=c.traces, **storage)
    group.create_dataset("metadata", data=metadata, **storage)


def write_ascad(path, c, attack=None, **storage):
    with h5py.File(path, "w") as file:
        fill_ascad(file.create_group("Profiling_traces") if attack else file, c, **storage)
        if attack:
            fill_ascad(file.create_group("Attack_traces"), attack, **storage)
    return path


def write_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def write_ets(path, c):
    import estraces

    writer = estraces.ETSWriter(str(path))
    writer.add_trace_header_set(estraces.read_ths_from_ram(c.traces, **c.fields()))
    writer.close()
    return path


def write_npz(path, c, save=np.savez):
    with open(path, "wb") as file:
        save(file, traces=c.traces, **c.fields())
    return path


def write_folder(path, **arrays):
    path.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(path / f"{name}.npy", array)
    return path


def write_mat(path, c, **how):
    scipy.io.savemat(path, {"traces": c.traces, **c.fields()}, appendmat=False, **how)
    return path


def write_mat73(path, c):
    """What MATLAB writes for -v7.3: HDF5 after a block of text, with each array's axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({name: array.T for name, array in {"traces": c.traces, **c.fields()}.items()})
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return path


def write_trs(path, c, parameters=None, headers=None):
    import trsfile
    from trsfile.parametermap import TraceParameterMap
    from trsfile.traceparameter import ByteArrayParameter

    coding = {"int8": "BYTE", "int16": "SHORT", "int32": "INT", "float32": "FLOAT"}[c.traces.dtype.name]
    parameters = parameters or {"INPUT": c.plaintext, "OUTPUT": c.ciphertext, "KEY": c.key}
    with trsfile.trs_open(str(path), "w", engine="TrsEngine", headers=headers) as file:
        for i, samples in enumerate(c.traces):
            values = {name: ByteArrayParameter(rows[i].tolist()) for name, rows in parameters.items()}
            file.append(trsfile.Trace(trsfile.SampleCoding[coding], samples, TraceParameterMap(values)))
    return path


def write_project(path, *segments, disabled=()):
    """Arrays are padded with rows of zeros and the known key is a pickle, as ChipWhisperer leaves them."""
    folder = path.parent / f"{path.stem}_data" / "traces"
    folder.mkdir(parents=True)
    lines = ["[Trace Management]"]
    for k, c in enumerate(segments):
        lines += [
            rf"tracefile{k} = {path.stem}_data\traces\config_run_{k}.cfg",
            f"enabled{k} = {k not in disabled}",
        ]
        (folder / f"config_run_{k}.cfg").write_text(
            f"[Trace Config]\nnumTraces = {len(c.traces)}\nprefix = run_{k}\n"
        )
        arrays = {"traces": np.pad(c.traces, ((0, 3), (0, 0))), "knownkey": np.array(None)}
        arrays |= {"textin": c.plaintext, "textout": c.ciphertext, "keylist": c.key}
        write_folder(folder, **{f"run_{k}{name}": array for name, array in arrays.items()})
    path.write_text("\r\n".join([*lines, "[ChipWhisperer]", "[[General Settings]]", "Project Name = x"]))
    return path


def write_zipped_project(path, c):
    tree = path.with_suffix(".tree")
    write_project(tree / "capture.cwp", c[:15], c[15:])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in tree.rglob("*"):
            archive.write(file, file.relative_to(tree))
    return path


BINARY_WRITERS = {
    "plain.h5": write_ascad,
    "packed.h5": lambda path, c: write_ascad(path, c, chunks=True, compression="gzip"),
    "set.ets": write_ets,
    "stored.npz": write_npz,
    "packed.npz": lambda path, c: write_npz(path, c, np.savez_compressed),
    "plain.mat": write_mat,
    "packed.mat": lambda path, c: write_mat(path, c, do_compression=True),
    "v73.mat": write_mat73,
    "set.trs": write_trs,
    "project.zip": write_zipped_project,
}
