"""Data that outgrows memory: the whole command's peak resident size, seen from outside."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import polars as pl

GIGABYTE = 10**9
# Only a parent can see a process's true peak, so a small one runs the command and reports it.
_MEASURE = (
    "import resource, subprocess, sys\n"
    "subprocess.run([sys.executable, '-m', 'hushmine', *sys.argv[1:]], check=True)\n"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)


def run(bench):
    bench.section("Data that outgrows memory")
    if sys.platform == "win32":
        bench.note("skipped: peak memory is measured with getrusage")
        return
    _baskets(bench)
    _table(bench)
    _on_dask(bench)


def _command(bench, work, most_gigabytes, *arguments):
    started = time.perf_counter()
    command = [sys.executable, "-c", _MEASURE, *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    peak = int(done.stderr.split()[-1]) * (1 if sys.platform == "darwin" else 1024)
    bench.note(f"{work}: {time.perf_counter() - started:.0f} s")
    bench.target(f"peak GB, {work}", peak / GIGABYTE, at_most=most_gigabytes)
    return json.loads(done.stdout)


def _table(bench):
    files, rows, columns, k = 32, 1_000_000, 16, 8
    folder = bench.scratch / "parquet"
    rng = np.random.default_rng(0)
    centers = rng.normal(scale=10, size=(k, columns))
    for equal, kind in ((0, ""), (0.9, ", nine rows in ten equal")):
        folder.mkdir()
        for number in range(files):
            points = rng.normal(size=(rows, columns)) + centers[rng.integers(0, k, rows)]
            points[rng.random(rows) < equal] = centers[0]
            options = {"compression": "uncompressed"}
            pl.DataFrame(points).write_parquet(folder / f"{number}.parquet", **options)
        for mode in ("--exact", "--epsilon=1"):
            work = f"clustering {files * points.nbytes / GIGABYTE:.1f} GB{kind}, {mode}"
            result = _command(bench, work, 1.5, "cluster", folder, "-k", k, mode)
            misses = np.abs(centers[:, None] - np.array(result["centers"])).max(axis=2).min(axis=1)
            slack = sum(result["size_margins"])
            bench.agree(work, abs(result["rows"] - files * rows) <= slack and misses.max() < 0.05)
        shutil.rmtree(folder)


def _on_dask(bench):
    from distributed import LocalCluster

    files, rows, columns, k = 100, 1_000_000, 8, 8
    folder = bench.scratch / "dask"
    folder.mkdir()
    rng = np.random.default_rng(0)
    centers = rng.normal(scale=10, size=(k, columns))
    for number in range(files):
        points = (
            rng.standard_normal((rows, columns), np.float32) + centers[rng.integers(0, k, rows)]
        )
        frame = pl.DataFrame(points.astype(np.float32))
        frame.write_parquet(folder / f"{number}.parquet", compression="uncompressed")
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "9GB"}
    with LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster:
        work = f"clustering {files * rows:,} rows on two Dask workers, the client alone"
        place = ["--scheduler", cluster.scheduler_address]
        result = _command(bench, work, 1.5, "cluster", folder, "-k", k, "--min-cell", 5, *place)
    bench.note(f"of which the job took {result['seconds']:.0f} s, after reading")
    misses = np.abs(centers[:, None] - np.array(result["centers"])).max(axis=2).min(axis=1)
    bench.agree(work, misses.max() < 0.05)
    shutil.rmtree(folder)


def _baskets(bench):
    batches, count, items = 10, 1_000_000, 5000
    path = bench.scratch / "baskets.dat"
    rng = np.random.default_rng(0)
    with_both = 0
    with path.open("wb") as file:
        for _ in range(batches):
            holders = np.repeat(np.arange(count), rng.integers(1, 20, count))
            held = (items * rng.random(len(holders)) ** 3).astype(int)
            with_both += len(np.intersect1d(holders[held == 0], holders[held == 1]))
            rows = pl.DataFrame({"basket": holders, "item": held}).set_sorted("basket")
            lines = rows.group_by("basket").agg(pl.col("item").cast(pl.String).str.join(" "))
            lines.select("item").write_csv(file, include_header=False)
    work = f"mining {batches * count:,} baskets at 0.1%"
    result = _command(bench, work, 2, "itemsets", path, "--min-support", "0.1%", "--exact")
    counts = {frozenset(entry["items"]): entry["count"] for entry in result["itemsets"]}
    bench.agree(work, (result["rows"], counts[frozenset("01")]) == (batches * count, with_both))
    path.unlink()
