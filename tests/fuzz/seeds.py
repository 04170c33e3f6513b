"""Write the first inputs of one fuzz target: seeds.py TARGET FOLDER RANKLE, in its scratch folder."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

from captures import capture, write_project, write_trs
from test_csv import FORMS

SMALL = capture(n_traces=3, n_samples=9)


def trs():
    yield write_trs(Path("named.trs"), SMALL).read_bytes()
    yield write_trs(Path("packed.trs"), SMALL, {"LEGACY_DATA": SMALL.packed()}).read_bytes()


def npy():
    x = SMALL.traces
    records = np.ones(3, [("trace", "i2", 9), ("plaintext", "u1", 16), ("key", "S32")])
    for array in x, x.T.astype(">f4"), x[:, :, None].astype("u8"), x.astype("f2"), x.astype("U9"), records:
        np.save(file := io.BytesIO(), array)
        yield file.getvalue()


def csv():
    for text in FORMS.values():
        yield text.encode()


def project():
    shutil.rmtree("set_data", ignore_errors=True)
    listing = write_project(Path("set.cwp"), SMALL, SMALL).read_bytes()
    yield listing + b"\0" + Path("set_data/traces/config_run_0.cfg").read_bytes()


def layers():
    yield b"\x40conv:4x1,selu,bn,avgpool:2,dense:10,selu"
    yield b"\xffconv:3x5/2:valid,relu,maxpool:3,dense:4,tanh,bn,dense:2,sigmoid"


def model():
    def rankle(arguments):
        subprocess.run([sys.argv[3], *arguments.split()], check=True, capture_output=True)

    rankle("simulate plain --profiling 500 --attack 0 --samples 60 --desync 5 -o set.h5")
    for recipe in "--scale standard", "--scale trace --loss cor --leakage hw", "--scale minmax --align":
        rankle(
            "train set.h5 --target sbox --byte 2 --leakage hw --epochs 1 --window 10:50 --traces 60 "
            f"--model conv:2x3,selu,bn,avgpool:4,dense:2 {recipe} -o seed.safetensors"
        )
        yield Path("seed.safetensors").read_bytes()


if __name__ == "__main__":
    for i, seed in enumerate(globals()[sys.argv[1]]()):
        (Path(sys.argv[2]) / f"seed{i}").write_bytes(seed)
