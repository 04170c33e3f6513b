"""Keywords as rows of the library's option table: `stop_on="mi"` is the command's `--stop-on mi`."""

import ctypes
import difflib
import functools
import inspect
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from ._library import Array, Handle, PathLike, UsageError, call, get, make

Value = bool | int | float | bytes | PathLike | slice | Iterable[Any] | np.generic | Array | None
Function = TypeVar("Function", bound=Callable[..., Any])

_FLAG, _INT, _REAL, _CHOICE, _SPAN, _BYTES, _KEY, _PATH, _TEXT, _LIST = range(10)


class _Row(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        ("form", ctypes.c_char_p),
        ("fallback", ctypes.c_char_p),
        ("commands", ctypes.c_char_p),
        ("help", ctypes.c_char_p),
        ("min", ctypes.c_double),
        ("max", ctypes.c_double),
    )


@functools.cache
def _rows(command: str) -> dict[str, _Row]:
    count = get(ctypes.c_size_t, "rk_option_count")
    rows = (get(ctypes.POINTER(_Row), "rk_option_at", ctypes.c_size_t(i)) for i in range(count))
    return {
        row.contents.name.decode().replace("-", "_"): row.contents
        for row in rows
        if get(ctypes.c_bool, "rk_option_applies", row, command.encode()) and row.contents.name != b"json"
    }


def _spell(value: Any, kind: int = _TEXT) -> str:
    """The value as it would be typed after its flag."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if kind == _KEY:
        return as_bytes(value, "key").tobytes().hex()
    if isinstance(value, slice) or (kind == _SPAN and isinstance(value, range)):
        if value.step not in (None, 1):
            raise UsageError(f"{value} has a step; give a run with none")
        value, kind = (value.start, value.stop), _SPAN
    if isinstance(value, Iterable):
        return (":" if kind == _SPAN else ",").join("" if item is None else _spell(item) for item in value)
    return str(value)


def _texts(value: Any, kind: int) -> list[str]:
    if kind != _LIST or isinstance(value, str):
        return [_spell(value, kind)]
    if isinstance(value, Mapping):
        return [f"{name}={_spell(item)}" for name, item in value.items()]
    return [_spell(item) for item in value]


def _from_hex(text: str, name: str) -> bytes:
    try:
        return bytes.fromhex(text.lower().removeprefix("0x"))
    except ValueError:
        raise UsageError(f"{name} has '{text}', which is not bytes in hex") from None


def _stack(rows: Sequence[bytes], name: str) -> Array:
    if len(widths := sorted(set(map(len, rows)))) > 1:
        raise UsageError(f"{name} has rows of {widths[0]} and of {widths[-1]} bytes")
    return np.frombuffer(b"".join(rows), np.uint8)


def as_bytes(value: Any, name: str) -> Array:
    """Hex, bytes or integers, or rows of them, as uint8; with no copy if they are that already."""
    array = np.asarray(value)
    if array.dtype.kind == "U":
        rows = [_from_hex(text, name) for text in array.ravel().tolist()]
        array = _stack(rows, name).reshape(*array.shape, -1)
    elif array.dtype.kind == "S":
        rows = list(value) if isinstance(value, list | tuple) else [array.tobytes()]  # NumPy pads short rows
        array = _stack(rows, name).reshape(*array.shape, -1)
    if array.dtype.kind not in "iuf":
        raise UsageError(f"{name} holds {array.dtype}; give numbers from 0 to 255")
    with np.errstate(invalid="ignore"):
        converted = np.ascontiguousarray(array, np.uint8)
    if array.itemsize > 1 and (converted != array).any():
        raise UsageError(f"{name} holds {array[converted != array][0]}; give numbers from 0 to 255")
    return converted


def make_options(command: str, keywords: Mapping[str, Value]) -> Handle:
    rows = _rows(command)
    options = make("rk_options_create", free="rk_options_free")
    for name, value in keywords.items():
        if name not in rows:
            hint = "".join(f"; did you mean '{near}'?" for near in difflib.get_close_matches(name, rows, 1))
            raise UsageError(f"{command} has no option '{name}'{hint}")
        for text in [] if value is None else _texts(value, rows[name].type):
            call("rk_options_set", options, rows[name].name, os.fsencode(text))
    return options


def lists_options(function: Function) -> Function:
    """Appends to a function's help the options of the command that its name begins with."""
    lines = [inspect.getdoc(function) or "", "", "Options:"]
    for name, row in _rows(function.__name__.partition("_")[0]).items():
        form = "True" if row.type == _FLAG else row.form.decode()
        default = f" (default: {row.fallback.decode()})" if row.fallback and row.type != _FLAG else ""
        lines += [f"    {name}={form}", textwrap.indent(textwrap.fill(row.help.decode() + default), " " * 8)]
    function.__doc__ = "\n".join(lines)
    return function
