"""The whole `hushmine cluster` command beside a pandas and scikit-learn script."""

import json
import os
import subprocess
import sys
import time
from functools import partial

import polars as pl

from benchmarks.tables import blobs, members

SCRIPT = """
import json, sys
import pandas as pd
from sklearn.cluster import KMeans
rows = pd.concat([pd.read_csv(path) for path in sys.argv[2:]])
model = KMeans(int(sys.argv[1]), random_state=0).fit(rows)
print(json.dumps({"rows": len(rows), "sse": model.inertia_}))
"""


def printed(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def _compiling(bench):
    """The demo, which runs every kind of job, with and then without an empty cache of kernels."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(bench.scratch / "kernels")}
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        demo = [sys.executable, "-m", "hushmine", "demo"]
        subprocess.run(demo, env=environment, capture_output=True, check=True)
        seconds.append(time.perf_counter() - started)
    bench.note(f"the first demo takes {seconds[0]:.1f} s, and the second {seconds[1]:.1f} s")
    bench.target("seconds of compiling", seconds[0] - seconds[1], at_most=30)


def run(bench):
    bench.section("Compiling the kernels")
    _compiling(bench)
    bench.section("The whole command, on three CSV files")
    for rows, columns, k, goal in [(300, 4, 3, 2.3), (1_000_000, 16, 32, 4.9)]:
        paths = [bench.scratch / f"{name}.csv" for name in ("north", "south", "west")]
        for path, own in zip(paths, members(blobs(rows, columns, k)), strict=True):
            pl.DataFrame(own).write_csv(path, float_precision=5)
        command = partial(printed, "-m", "hushmine", "cluster", *paths, "-k", k, "--json")
        peer, theirs = bench.time(partial(printed, "-c", SCRIPT, k, *paths))
        seconds, ours = bench.time(command)
        work = f"{rows:,} x {columns}, k={k}"
        same_rows = abs(ours["rows"] - theirs["rows"]) <= sum(ours["size_margins"])
        bench.agree(
            work, same_rows and ours["sse"] - 2 * ours["sse_margin"] <= 1.02 * theirs["sse"]
        )
        ratio = bench.compare(work, seconds, "script", peer)
        bench.target(f"the command at {rows:,} rows", ratio, at_least=goal)
        seconds, _ = bench.time(partial(command, "--out", bench.scratch / "out"))
        bench.compare("  with --out: labels and report too", seconds, "script", peer)
