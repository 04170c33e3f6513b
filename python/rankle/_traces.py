"""Trace sets, from files or over the caller's arrays."""

import ctypes
import os
from collections.abc import Sequence
from ctypes import c_size_t
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._library import Array, Handle, PathLike, UsageError, address, call, get, get_text, make
from ._options import Value, as_bytes, make_options

Part = Literal["whole", "profiling", "attack"]
Bytes = ArrayLike | bytes | str | None

# In the order of rk_part, rk_dtype and rk_field.
_PARTS = ("whole", "profiling", "attack")
_DTYPES = tuple(map(np.dtype, ("int8", "uint8", "int16", "uint16", "int32", "float16", "float32", "float64")))
_FIELDS = ("plaintext", "ciphertext", "key", "masks", "labels", "desync")


class _Bytes(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_void_p), ("n_rows", c_size_t), ("width", c_size_t))


class _Arrays(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("samples", ctypes.c_void_p),
        ("dtype", ctypes.c_int),
        ("n_traces", c_size_t),
        ("n_samples", c_size_t),
        ("stride", c_size_t),
        ("fields", _Bytes * len(_FIELDS)),
    )


def part_number(part: str) -> int:
    if part not in _PARTS:
        raise UsageError(f"part is '{part}'; choose one of {', '.join(_PARTS)}")
    return _PARTS.index(part)


def _as_samples(samples: ArrayLike) -> Array:
    """The array itself if the library can read it in place: any run of rows and columns of a C array."""
    array = np.asarray(samples)
    if array.ndim == 3 and array.shape[2] == 1:  # as Keras takes traces
        array = array[:, :, 0]
    if array.ndim != 2 or array.dtype.kind not in "iuf":
        raise UsageError(f"traces must be numbers with a row for each trace, not {array.dtype}{array.shape}")
    dtype = array.dtype.newbyteorder("=")
    array = array.astype(dtype if dtype in _DTYPES else np.float64, copy=False)
    pitch, step = array.strides
    in_place = array.flags.aligned and step == array.itemsize and pitch >= array.shape[1] * step
    return array if in_place else array.copy()


def _as_field(value: Bytes, name: str) -> Array:
    """A row of bytes for each trace; a single key is one row."""
    array = as_bytes(value, name)
    if array.ndim == 1:
        return array[None] if name == "key" else array[:, None]
    if array.ndim != 2:
        raise UsageError(f"{name} must have a row for each trace, not the shape {array.shape}")
    return array


class Traces:
    """Samples, with each trace's texts and key.

    `samples` has a row for each trace, and is used in place. Texts have 16 bytes a row. `key` is one cipher
    key, as hex, bytes or numbers, or a row for each trace.
    """

    _handle: Handle

    def __init__(
        self,
        samples: ArrayLike,
        /,
        *,
        plaintext: Bytes = None,
        ciphertext: Bytes = None,
        key: Bytes = None,
        masks: Bytes = None,
        labels: Bytes = None,
    ) -> None:
        self._samples = array = _as_samples(samples)
        stride = array.strides[0] // array.itemsize
        arrays = _Arrays(None, address(array), _DTYPES.index(array.dtype), *array.shape, stride)
        given = enumerate((plaintext, ciphertext, key, masks, labels))
        fields = {i: _as_field(value, _FIELDS[i]) for i, value in given if value is not None}
        for i, field in fields.items():
            arrays.fields[i] = _Bytes(address(field), *field.shape)
        self._handle = make("rk_traces_wrap", ctypes.byref(arrays), free="rk_traces_free")

    @classmethod
    def open(cls, path: PathLike, part: Part = "whole", **options: Value) -> "Traces":
        """A file or folder, whose samples are read when needed. Options: `field` and `layout`."""
        if unused := options.keys() - {"field", "layout"}:
            raise UsageError(f"'{unused.pop()}' does not describe a file; give it to the job")
        return cls._make(
            "rk_traces_open", os.fsencode(path), part_number(part), make_options("info", options)
        )

    @classmethod
    def _make(cls, function: str, *arguments: Any) -> "Traces":
        traces = cls.__new__(cls)
        traces._handle = make(function, *arguments, free="rk_traces_free")
        return traces

    @property
    def _as_parameter_(self) -> Handle:
        return self._handle

    def __len__(self) -> int:
        return int(get(c_size_t, "rk_traces_count", self))

    @property
    def name(self) -> str:
        return get_text("rk_traces_name", self)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), get(c_size_t, "rk_traces_length", self)

    @property
    def dtype(self) -> np.dtype[Any]:
        return _DTYPES[int(get(ctypes.c_int, "rk_traces_dtype", self))]

    @property
    def part(self) -> str:
        """The part of its file: "whole" where that has none."""
        return _PARTS[int(get(ctypes.c_int, "rk_traces_part", self))]

    def read(self, traces: slice = slice(None), window: slice = slice(None)) -> Array:
        """A run of traces and of samples, exactly as stored."""
        rows, columns = range(self.shape[0])[traces], range(self.shape[1])[window]
        if rows.step != 1 or columns.step != 1:
            raise UsageError("read takes slices with no step")
        out = np.empty((len(rows), len(columns)), self.dtype)
        if out.size:
            sizes = map(c_size_t, (rows.start, len(rows), columns.start, len(columns)))
            call("rk_traces_read", self, *sizes, address(out))
        return out

    def _field(self, name: str) -> Array | None:
        """A read-only view, which keeps the set alive."""
        field = get(_Bytes, "rk_traces_field", self, _FIELDS.index(name))
        if not field.bytes:
            return None
        memory: Any = (ctypes.c_uint8 * (field.n_rows * field.width)).from_address(field.bytes)
        memory.owner = self
        return np.frombuffer(memoryview(memory).toreadonly(), np.uint8).reshape(field.n_rows, field.width)

    @property
    def plaintext(self) -> Array | None:
        return self._field("plaintext")

    @property
    def ciphertext(self) -> Array | None:
        return self._field("ciphertext")

    @property
    def key(self) -> Array | None:
        return self._field("key")

    @property
    def masks(self) -> Array | None:
        return self._field("masks")

    @property
    def labels(self) -> Array | None:
        labels = self._field("labels")
        return None if labels is None else labels[:, 0]

    def __repr__(self) -> str:
        fields = "".join(f", {name}" for name in _FIELDS if self._field(name) is not None)
        return f"<Traces {self.name}: {self.shape[0]} x {self.shape[1]} {self.dtype}{fields}>"


Data = Traces | PathLike | Sequence[PathLike] | ArrayLike
FIELD_KEYWORDS = _FIELDS[:-1]
