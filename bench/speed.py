"""Times rankle beside its peers, and prints each table in Markdown."""

import argparse
import tempfile
from pathlib import Path

import against_frameworks
import against_itself
import against_statistics
from harness import HERE, MODES, Bench, run

SECTIONS = {
    section.__name__: section
    for section in (
        against_frameworks.networks,
        against_frameworks.random,
        against_frameworks.prediction,
        against_statistics.curves,
        against_statistics.leakage,
        against_itself.losses,
        against_itself.avx2,
        against_itself.parallel,
        against_itself.busy,
        against_itself.growth,
        against_itself.memory,
        against_frameworks.libraries,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument(
        "--modes", nargs="+", choices=MODES, default=MODES, help="how to drive the frameworks"
    )
    parser.add_argument("--seconds", type=float, default=2, help="the least time of one measurement")
    parser.add_argument("--seed", type=int, default=1, help="of the random networks")
    parser.add_argument("--only", default="", help="a regular expression that picks networks by name")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")

    with tempfile.TemporaryDirectory(prefix="rankle-bench-") as folder:
        bench = Bench(
            arguments.build.resolve(),
            Path(folder),
            arguments.modes,
            arguments.seconds,
            arguments.seed,
            arguments.only,
        )
        print(run([bench.rankle, "--version"]).output, end="")
        for name in arguments.sections or SECTIONS:
            SECTIONS[name](bench)


if __name__ == "__main__":
    main()
