"""Runs each page's `rankle` commands and Python blocks, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RANKLE_BUILD", ROOT / "build"))


def steps(page):
    """A page's Python blocks are one program, which runs after its commands."""
    program = ""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language == "python":
            program += block
        for line in re.findall(
            r"^(?:\$ )?(?:build/)?(rankle [a-z-]+\b(?!:).*)", block.replace("\\\n", ""), re.M
        ):
            yield ["bash", "-o", "pipefail", "-c", line]
    if program:
        yield [sys.executable, "-c", program]


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/python.md"])
def test_page_runs(page, tmp_path):
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    shown = list(steps((ROOT / page).read_text()))
    assert shown
    for step in shown:
        done = subprocess.run(step, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{step[-1]}\n{done.stderr}"
