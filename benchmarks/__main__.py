"""Time hushmine beside its peers in one run, check that the answers agree, and print ratios."""

import argparse
import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Bench

AREAS = [
    "clustering",
    "quality",
    "describe",
    "itemsets",
    "itemsets_noisy",
    "itemsets_quality",
    "network",
    "command",
    "reading",
    "growth",
    "scale",
    "protocols",
]

# These slow the peers' linear algebra and their imports. Nothing above has imported NumPy yet.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(variable, None)


def main():
    parser = argparse.ArgumentParser(prog="python3 run.py bench", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)}")
    parser.add_argument("--data", type=Path, help="a folder of real files, in baskets/ and tables/")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.areas) - set(AREAS):
        parser.error(f"no such area: {', '.join(unknown)}")

    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.data, Path(scratch), arguments.repeats)
        for area in arguments.areas or AREAS:
            importlib.import_module(f"benchmarks.{area}").run(bench)
    print(f"\nMissed: {'; '.join(bench.missed)}" if bench.missed else "\nNo target was missed.")
    return bool(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
