"""Checks that each folder includes only those above it, and that only formats sees the file libraries."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Top to bottom. Folders in one string stand beside each other.
ORDER = (
    "base",
    "kernels",
    "aes",
    "traces",
    "attack",
    "leakage",
    "net gpu",
    "model",
    "train",
    "study",
    "formats",
    "report",
)
LEVELS = {folder: level for level, folders in enumerate(ORDER) for folder in folders.split()}
FILE_LIBRARIES = re.compile(r"(hdf5|H5\w+|zip|matio)\.h")


def fault(folder: str, header: str) -> str | None:
    """Why code in `folder` may not include `header`, if it may not."""
    target = header.partition("/")[0]
    if target == "..":
        return "name it from src/ or include/"
    if FILE_LIBRARIES.fullmatch(header) and folder != "formats":
        return "only src/formats sees this library"
    if target in LEVELS and folder not in LEVELS:
        return f"{folder} sees only include/rankle"
    if target in LEVELS and LEVELS[target] > LEVELS[folder]:
        return f"{target} stands below {folder}"
    return None


def faults(root: Path) -> Iterator[str]:
    for top in ("include", "src", "cli", "examples"):
        for path in sorted((root / top).rglob("*.[ch]")):
            name = path.relative_to(root)
            folder = name.parts[1] if top == "src" else top
            if top == "src" and folder not in LEVELS:
                yield f"{name}: give {folder} a place in ORDER of {Path(__file__).name}"
                continue
            for header in re.findall(r'^\s*#\s*include\s+["<](.+?)[">]', path.read_text(), re.MULTILINE):
                if why := fault(folder, header):
                    yield f"{name}: includes {header}, but {why}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)) or 0)
