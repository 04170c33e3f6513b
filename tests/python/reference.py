"""Small trace sets, and a model file's network in NumPy, for tests that must not trust the library."""

import json

import h5py
import numpy as np
from safetensors import safe_open

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
WEIGHT = np.array([bin(value).count("1") for value in range(256)])
BITS = np.arange(256)[:, None] >> np.arange(8) & 1
CLASS_OF = {"id": np.arange(256), "hw": WEIGHT, "bit0": BITS[:, 0]}
TARGET = ["--target", "sbox", "--byte", 2]


def make_sbox():
    powers = [1]
    for _ in range(254):
        powers.append(powers[-1] ^ (powers[-1] << 1) ^ (0x11B if powers[-1] & 0x80 else 0))
    inverse = np.zeros(256, int)
    inverse[powers] = np.array(powers)[-np.arange(255) % 255]
    spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4
    return (spread ^ spread >> 8 ^ 0x63) & 255


SBOX = make_sbox()


class Set:
    """A device whose samples 10 to 17 each leak one bit of the S-box output of byte 2."""

    def __init__(self, path, n_traces, seed, n_samples=32, noise=1.0, key=None):
        rng = np.random.default_rng(seed)
        self.path = path
        self.plaintext = rng.integers(256, size=(n_traces, 16), dtype=np.uint8)
        self.key = rng.integers(256, size=(n_traces, 16), dtype=np.uint8)
        if key is not None:
            self.key[:] = key
        self.rivals = SBOX[(self.plaintext ^ self.key)[:, 2:3] ^ np.arange(256)]
        self.values = self.rivals[:, 0]
        self.traces = rng.normal(3, noise, (n_traces, n_samples)).astype(np.float32)
        self.traces[:, 10:18] += BITS[self.values]
        self.save()

    def save(self):
        with h5py.File(self.path, "w") as file:
            file.update(traces=self.traces, plaintext=self.plaintext, key=self.key)


def log_softmax(x):
    x = x - x.max(1, keepdims=True)
    return x - np.log(np.exp(x).sum(1, keepdims=True))


class Model:
    """A model file, read by the safetensors package. It runs dense and SELU layers."""

    def __init__(self, path):
        with safe_open(path, "np") as file:
            self.metadata = file.metadata()
            self.arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        self.members = json.loads(self.metadata["members"])
        self.profiling = json.loads(self.metadata["profiling"])

    def array(self, name, member=0):
        return self.arrays[f"member{member}.{name}"].astype(np.float64)

    def inputs(self, traces, member=0):
        steps = self.members[member]["preprocessing"]
        x = np.hstack([traces[:, start:end] for start, end in steps["windows"]]).astype(np.float64)
        if steps["projection"]["n_features"]:
            x = x[:, self.array("projection.columns", member).astype(int)]
            x = (x - self.array("projection.centre", member)) @ self.array("projection.matrix", member)
        if steps["scaling"] == "position":
            x = (x - self.array("scaling.centre", member)) * self.array("scaling.gain", member)
        if steps["scaling"] == "trace":
            x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x

    def outputs(self, traces, member=0):
        x = self.inputs(traces, member)
        for index, layer in enumerate(self.members[member]["layers"].split(",")):
            if layer == "selu":
                x = SELU_SCALE * np.where(x > 0, x, SELU_ALPHA * np.expm1(np.minimum(x, 0)))
            else:
                x = x @ self.array(f"{index}.kernel", member) + self.array(f"{index}.bias", member)
        return x

    def member_scores(self, traces, member):
        about, y = self.members[member], self.outputs(traces, member)
        calibration, class_of = about["calibration"], CLASS_OF[about["leakage"]]
        if calibration["kind"] == "gaussian":
            means = calibration["slope"] * class_of + calibration["intercept"]
            return -0.5 * ((y - means) / calibration["deviation"]) ** 2
        return ((y - self.array("log_prior", member)) / calibration["temperature"])[:, class_of]

    def scores(self, traces):
        return log_softmax(
            sum(m["weight"] * self.member_scores(traces, i) for i, m in enumerate(self.members))
        )
