"""Each way to install rankle recovers a key, outside the checkout. `make test-packages` builds them first."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RANKLE_BUILD", ROOT / "build"))
EVALUATE = "import rankle, sys; print(rankle.__file__, rankle.evaluate(sys.argv[1]).key)"


def run(*arguments, **variables):
    environment = os.environ | {"PYTHONPATH": ""} | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(arguments, cwd="/", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def newest(pattern):
    return max((ROOT / "dist").glob(pattern), key=os.path.getmtime)


class Device:
    def __init__(self, folder):
        self.path = folder / "device.h5"
        run(BUILD / "rankle", "simulate", "plain", "--profiling=2000", "--attack=200", "-o", self.path)
        with h5py.File(self.path) as file:
            self.key = file["Attack_traces/metadata"]["key"][0].tobytes().hex()

    def check_command(self, command, folder):
        run(command, "evaluate", self.path, "-o", folder / "results")
        assert json.loads((folder / "results" / "result.json").read_text())["key"] == self.key

    def check_module(self, python, folder, **variables):
        module, key = run(python, "-c", EVALUATE, self.path, **variables).split()
        assert Path(module).is_relative_to(folder)
        assert key == self.key


@pytest.fixture(scope="module")
def device(tmp_path_factory):
    return Device(tmp_path_factory.mktemp("device"))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree that has been moved."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def pkg_config(prefix, *arguments):
    folder = next(prefix.rglob("rankle.pc")).parent
    return run("pkg-config", "rankle", *arguments, PKG_CONFIG_PATH=folder).split()


def test_installed_command(prefix, device, tmp_path):
    device.check_command(prefix / "bin" / "rankle", tmp_path)
    assert (prefix / "share/man/man1/rankle.1").read_text().startswith(".TH RANKLE")
    assert "complete" in (prefix / "share/bash-completion/completions/rankle").read_text()


def test_example_with_cmake(prefix, device, tmp_path):
    run("cmake", "-S", ROOT / "examples", "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert f"key: {device.key}" in run(tmp_path / "evaluate", device.path)


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_example_with_pkg_config(prefix, linking, tmp_path):
    flags = pkg_config(prefix, "--cflags", "--libs", *["--static"] * (linking == "static"))
    flags = ["-l:librankle.a" if linking == "static" and flag == "-lrankle" else flag for flag in flags]
    run(
        "cc",
        "-std=c11",
        "-Wall",
        "-Werror",
        ROOT / "examples/evaluate.c",
        *flags,
        "-o",
        tmp_path / "evaluate",
    )
    folder = {"LD_LIBRARY_PATH": pkg_config(prefix, "--variable=libdir")[0]} if linking == "shared" else {}
    done = subprocess.run([tmp_path / "evaluate", "absent.h5"], env=folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert "absent.h5" in done.stderr


def test_each_header_stands_alone_and_the_library_exports_just_what_they_declare(prefix):
    headers = sorted((prefix / "include" / "rankle").glob("*.h"))
    run("cc", "-std=c11", "-Wall", "-Wpedantic", "-Werror", "-fsyntax-only", f"-I{prefix}/include", *headers)
    umbrella = run("cc", "-M", f"-I{prefix}/include", prefix / "include/rankle/rankle.h")
    assert [header.name for header in headers if str(header) not in umbrella] == []
    text = "".join(header.read_text() for header in headers)
    exported = run("nm", "--dynamic", "--defined-only", "--just-symbols", next(prefix.rglob("librankle.so")))
    assert set(exported.split()) == set(re.findall(r"^RK_API [^(]*?(rk_\w+)\(", text, re.MULTILINE))


def test_debian_package(device, tmp_path):
    package = newest("*.deb")
    assert "libhdf5" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path)
    device.check_command(tmp_path / "usr/bin/rankle", tmp_path)
    device.check_module(sys.executable, tmp_path, PYTHONPATH=tmp_path / "usr/lib/python3/dist-packages")


def test_wheel(device, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    python = tmp_path / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", newest("*.whl"))
    device.check_command(tmp_path / "bin" / "rankle", tmp_path)
    device.check_module(python, tmp_path)
    needed = re.findall(r"(\S+?)\.so\S* => (\S+)", run("ldd", next(tmp_path.rglob("librankle.so"))))
    outside = {name for name, path in needed if not Path(path).is_relative_to(tmp_path)}
    assert outside <= {"libc", "libm", "libgcc_s", "libresolv", "libstdc++", "libz"}  # every Linux has these
