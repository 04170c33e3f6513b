"""Runs a job of the library on a thread of its own, so that the caller's is free for signals and progress."""

import ctypes
import logging
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from ._library import Handle, get

T = TypeVar("T")

#: True for a bar on a terminal or in a notebook, False for none, or a function of (stage, done, total).
Progress = bool | Callable[[str, float, float], object]

log = logging.getLogger("rankle")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `result` is what the job could keep, as a training keeps its best model so far; or None."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


class _Report(ctypes.Structure):
    _fields_ = (
        ("stage", ctypes.c_char_p),
        ("done", ctypes.c_double),
        ("total", ctypes.c_double),
        ("notice", ctypes.c_char_p),
    )


_Callback = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.POINTER(_Report))


class _Watcher:
    def __init__(self) -> None:
        self.latest: tuple[str, float, float] | None = None
        self.go_on = True

    def __call__(self, _context: int, pointer: Any) -> bool:
        report = pointer.contents
        if report.notice:
            log.warning("%s", report.notice.decode(errors="replace"))
        else:
            self.latest = report.stage.decode(), report.done, report.total
        return self.go_on


class _Bar:
    def __init__(self, wanted: bool) -> None:
        self._wanted = wanted and sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._bar: Any = None

    def __call__(self, stage: str, done: float, total: float) -> None:
        if not self._wanted:
            return
        from tqdm import tqdm  # slow to import, and batch jobs never need it

        done = min(done, total)
        if self._bar is None or (self._bar.desc, self._bar.total) != (stage, total) or done < self._bar.n:
            self.close()
            form = "{desc} |{bar}| {percentage:3.0f}% {remaining} left"
            self._bar = tqdm(desc=stage, total=total, initial=done, leave=False, bar_format=form)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def run(work: Callable[[], T], options: Handle, progress: Progress) -> T:
    """Calls `work`, which hands `options` to the library. An exception while waiting cancels it."""
    watcher, bar = _Watcher(), _Bar(progress is True)
    show = progress if callable(progress) else bar

    def watched() -> T:
        callback = _Callback(watcher)
        get(None, "rk_options_watch", options, callback, None)
        try:
            return work()
        finally:
            get(None, "rk_options_watch", options, None, None)

    thread = ThreadPoolExecutor(1, "rankle")
    future = thread.submit(watched)
    try:
        while not wait([future], 0.1).done:
            if watcher.latest:
                show(*watcher.latest)
    except BaseException as cause:
        watcher.go_on = False
        result = None if future.exception() else future.result()
        if isinstance(cause, KeyboardInterrupt):
            raise Interrupted(result) from None
        raise
    finally:
        bar.close()
        thread.shutdown(wait=False)
    return future.result()
