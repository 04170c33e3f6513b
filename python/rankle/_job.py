"""What the arguments of every job share: data, options and an output."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

from ._library import Handle, UsageError, call, get, make
from ._options import Value, make_options
from ._progress import Progress, T, log, run
from ._traces import FIELD_KEYWORDS, Part, Traces, part_number


def is_path(thing: object) -> bool:
    return isinstance(thing, str | os.PathLike)


class Job:
    """A command's options and its data. For an array, `keywords` also hold its texts and key."""

    def __init__(self, command: str, keywords: dict[str, Value], data: Any, *inputs: object) -> None:
        if isinstance(data, list | tuple) and data and all(map(is_path, data)):
            inputs, data = (*data, *inputs), ",".join(map(os.fsdecode, data))
        self._data: Any = data
        if not (data is None or is_path(data) or isinstance(data, Traces)):
            fields: dict[str, Any] = {name: keywords.pop(name) for name in FIELD_KEYWORDS if name in keywords}
            self._data = Traces(self._data, **fields)
        self.options = make_options(command, keywords)
        self.output = self.get("output")
        for path in (data, *inputs):
            self._refuse_overwriting(path)
        if self.get("device") == b"gpu":
            name = ctypes.c_char_p()
            call("rk_gpu_name", ctypes.byref(name))
            log.warning("Networks run on %s", os.fsdecode(name.value or b""))

    def _refuse_overwriting(self, path: Any) -> None:
        files = [file for file in (self.output, is_path(path) and path) if file and os.path.isfile(file)]
        if len(files) == 2 and os.path.samefile(*files):
            raise UsageError(f"{path} is an input; choose another output")

    def get(self, option: str) -> bytes | None:
        value: bytes | None = get(ctypes.c_char_p, "rk_options_get", self.options, option.encode())
        return value

    @property
    def path(self) -> bytes | None:
        """The name of the data, if it is a file."""
        return os.fsencode(self._data) if is_path(self._data) else None

    def traces(self, part: Part, data: Any = None) -> Traces:
        """The job's data, or other `data`; of a file, the given part."""
        data = self._data if data is None else data
        if is_path(data):
            return Traces._make("rk_traces_open", os.fsencode(data), part_number(part), self.options)
        if not isinstance(data, Traces):
            raise UsageError("give this set as a path, or as rankle.Traces(samples, plaintext=..., key=...)")
        return data

    def make(self, function: str, *arguments: Any, noun: str) -> Handle:
        """Calls a function that ends with the options and a new rk_NOUN."""
        return make(function, *arguments, self.options, free=f"rk_{noun}_free")

    def run(self, work: Callable[[], T], progress: Progress) -> T:
        return run(work, self.options, progress)
