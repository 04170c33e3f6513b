"""The reference, the man page and the completion follow the command list and the option table."""

import re
import subprocess

import pytest
from conftest import ROOT


def test_the_page_of_commands_is_current(rankle):
    page = (ROOT / "docs" / "commands.md").read_text()
    assert page == rankle("manual", "markdown").stdout, "run `make docs`"


def test_the_man_page_holds_every_command_and_option_of_the_help(rankle):
    page = rankle("manual", "man").stdout.replace("\\-", "-")
    commands = re.findall(r"^  (\w+)  +[A-Za-z]", rankle("--help").stdout, re.MULTILINE)
    assert "manual" in commands
    for command in commands:
        section = page.split(f".SS {command}\n")[1].split("\n.S")[0]
        in_help = re.findall(r"^  (?:-o, )?(--[\w-]+)", rankle(command, "--help").stdout, re.MULTILINE)
        assert re.findall(r"\\fB(--[\w-]+)\\fR", section) == in_help


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("rankle ev", ["evaluate"]),
        ("rankle train --optim", ["--optimizer"]),
        ("rankle info --optim", []),
        ("rankle train x.h5 --target last", ["last-round", "last-sbox-in"]),
        ("rankle train dev", []),
    ],
)
def test_completion(rankle, line, offers):
    ask = f"COMP_WORDS=({line}) COMP_CWORD={line.count(' ')}; _rankle; echo ${{COMPREPLY[@]}}"
    script = rankle("manual", "bash").stdout + ask
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True)
    assert done.stdout.split() == offers
