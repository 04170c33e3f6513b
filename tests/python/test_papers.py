"""The commands in docs/papers.md are accepted as they stand."""

import os
import re
import subprocess
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "papers.md"


def test_the_papers_commands_pass_every_check(rankle, tmp_path):
    """The last of very many shards has no trial to run, and ends after the checks."""
    rankle(
        "simulate", "plain", "--profiling", 50000, "--attack", 100, "--samples", 200, "-o", tmp_path / "set"
    )
    script = "\n".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.S))
    script = re.sub(r'^(\w+)="\S+ --target', r'\1="set --target', script, flags=re.M)
    stand_in = 'rankle() { [ "$1" != compare ] || "$RANKLE" "$@" --shard 99999/100000; }'
    environment = os.environ | {"RANKLE": str(rankle.path.resolve())}
    subprocess.run(["bash", "-ec", f"{stand_in}\n{script}"], cwd=tmp_path, env=environment, check=True)
    assert len(list(tmp_path.glob("*/trials/manifest.json"))) == script.count("rankle compare") > 10
