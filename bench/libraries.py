"""Times a library's sgemm on the matrix products of a network's dense layers, on one core.

    libraries.py numpy|openblas|blis|dnnl SAMPLES BATCH LAYERS

Prints traces a second for those products alone: no activation, loss or optimiser.
"""

import ctypes
import ctypes.util
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from networks import Network
from timing import best_time

ROW_MAJOR, PLAIN, TRANSPOSED = 101, 111, 112


def product(library: str, m: int, n: int, k: int, flips: str) -> Callable[[], object]:
    """C[m][n] = A B, where `flips` says which of the two is stored transposed."""
    a, b, c = (np.ones(size, np.float32) for size in (m * k, k * n, m * n))
    if library == "numpy":
        left = a.reshape(k, m).T if flips[0] == "T" else a.reshape(m, k)
        right = b.reshape(n, k).T if flips[1] == "T" else b.reshape(k, n)
        return lambda: np.matmul(left, right, out=c.reshape(m, n))
    shared = ctypes.CDLL(ctypes.util.find_library(library))
    size: Any = ctypes.c_int64 if library == "dnnl" else ctypes.c_int
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in (a, b, c)]
    strides = size(m if flips[0] == "T" else k), size(k if flips[1] == "T" else n), size(n)
    arguments = (
        size(m),
        size(n),
        size(k),
        ctypes.c_float(1),
        pointers[0],
        strides[0],
        pointers[1],
        strides[1],
        ctypes.c_float(0),
        pointers[2],
        strides[2],
    )
    if library == "dnnl":
        return lambda: shared.dnnl_sgemm(ord(flips[0]), ord(flips[1]), *arguments)
    layouts = [TRANSPOSED if flip == "T" else PLAIN for flip in flips]
    return lambda: shared.cblas_sgemm(ROW_MAJOR, *layouts, *arguments)


def main() -> None:
    library, samples, batch, layers = sys.argv[1:]
    network = Network("", int(samples), int(batch), layers)
    products = []
    for index, layer in enumerate(layer for layer in network.layers() if layer.kind == "dense"):
        products.append(product(library, network.batch, layer.units, layer.fan_in, "NN"))
        products.append(product(library, layer.fan_in, layer.units, network.batch, "TN"))
        if index > 0:
            products.append(product(library, network.batch, layer.fan_in, layer.units, "NT"))
    print(network.batch / best_time(lambda: [run() for run in products], 1))


if __name__ == "__main__":
    main()
