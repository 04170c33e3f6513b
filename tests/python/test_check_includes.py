"""The check on the direction of includes must itself be able to fail."""

import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.mark.parametrize(
    ("file", "header", "complaint"),
    [
        ("src/net/a.c", '"aes/rivals.h"', ""),
        ("src/gpu/a.c", '"net/net.h"', ""),
        ("src/formats/a.c", "<hdf5.h>", ""),
        ("src/aes/a.c", '"net/net.h"', "net stands below aes"),
        ("src/aes/a.c", '"../net/net.h"', "name it from src/"),
        ("src/model/a.c", "<hdf5.h>", "only src/formats"),
        ("cli/commands/a.c", '"base/error.h"', "cli sees only include/rankle"),
        ("src/new/a.c", '"base/error.h"', "give new a place"),
    ],
)
def test_includes_point_up(tmp_path, file, header, complaint):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {header}\n")
    script = ROOT / "scripts" / "check_includes.py"
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == bool(complaint)
    assert complaint in done.stderr
