"""tidy.py BUILD: runs clang-tidy once on each C file, although a kernel is built for each instruction set.

It prints a line for each finding; `clang-tidy -p BUILD FILE` shows the path that leads there.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def passes(folder: str, file: str) -> bool:
    done = subprocess.run(["clang-tidy", "-p", folder, "--quiet", file], capture_output=True, text=True)
    if done.returncode:
        findings = [line for line in done.stdout.splitlines() if "error: " in line]
        print("\n".join(findings) or done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path) -> int:
    commands: dict[str, dict[str, str]] = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        if not Path(command["file"]).is_relative_to(build):
            commands.setdefault(command["file"], command)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        results = list(pool.map(lambda file: passes(folder, file), commands))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
