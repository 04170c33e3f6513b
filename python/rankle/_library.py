"""Calls into librankle. ctypes releases the interpreter lock for each.

Arguments carry their own C types: sizes are wrapped in c_size_t, text is bytes, and None is NULL.
"""

import ctypes
import os
import weakref
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
PathLike = str | os.PathLike[str]

_library = ctypes.CDLL(str(Path(__file__).with_name("librankle.so")))


class Error(Exception):
    """A failure of the library, with its message."""


class UsageError(Error, ValueError):
    """A wrong call: an unknown option, a value out of range."""


class DataError(Error, ValueError):
    """A file or array whose content cannot be used."""


class FileError(Error, OSError):
    """The system refused a read or a write."""


class OutOfMemoryError(Error, MemoryError):
    """Out of memory, or over the `memory` option."""


class JobError(Error, RuntimeError):
    """The job ran and failed, as a diverging training does."""


class Cancelled(Error):
    """The job was asked to stop."""


class Unfinished(Error):
    """With `shard`: this process has done its share of the trials, and a call without it gathers them."""


# In the order of rk_status, after RK_OK.
_ERRORS = (UsageError, DataError, FileError, OutOfMemoryError, JobError, Cancelled, Unfinished)


def get(kind: Any, name: str, *arguments: Any) -> Any:
    """Calls a function that cannot fail and returns a `kind`."""
    function = _library[name]
    function.restype = kind
    return function(*arguments)


def get_text(name: str, *arguments: Any) -> str:
    """Calls a function that returns a string which the library keeps."""
    return os.fsdecode(get(ctypes.c_char_p, name, *arguments))


def call(name: str, *arguments: Any) -> None:
    """Calls a function that returns a status."""
    if status := get(ctypes.c_int, name, *arguments):
        raise _ERRORS[status - 1](get_text("rk_last_error"))


class Handle:
    """An object of the library, which is released with the last reference to this."""

    def __init__(self, pointer: int | None, free: str) -> None:
        self._as_parameter_ = ctypes.c_void_p(pointer)
        weakref.finalize(self, get, None, free, self._as_parameter_).atexit = False


class Loan:
    """An object that another one owns, and that keeps its owner alive."""

    def __init__(self, pointer: int, owner: Handle) -> None:
        self._as_parameter_, self._owner = ctypes.c_void_p(pointer), owner


def make(name: str, *arguments: Any, free: str) -> Handle:
    """Calls a function whose last argument receives a new object."""
    pointer = ctypes.c_void_p()
    call(name, *arguments, ctypes.byref(pointer))
    return Handle(pointer.value, free)


def make_text(name: str, *arguments: Any) -> str:
    text = make(name, *arguments, free="rk_free")
    return ctypes.string_at(text._as_parameter_).decode()


def address(array: Array | None) -> ctypes.c_void_p:
    """A pointer that keeps its array alive."""
    return ctypes.c_void_p() if array is None else array.ctypes.data_as(ctypes.c_void_p)
