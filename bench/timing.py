"""The clock of the benchmarks."""

import time
from collections.abc import Callable


def best_time(work: Callable[[], object], seconds: float) -> float:
    """The fastest of as many calls as fit in `seconds`, after one that compiles and warms up."""
    work()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
