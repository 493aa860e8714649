"""Three processes through the real relay: beside MPyC, and with 50 ms added to every trip."""

import json
import secrets
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import polars as pl

from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.jobs.documents import read_result
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.kinds import kind_of
from hushmine.sources import ReadOptions
from tests.group.middlemen import Wire
from tests.group.sites import PASSPHRASE, WILLING, Group, Relay, pooled, until

# A message passes the proxy twice: on its way to the relay, and on its way from there.
TRIP_SECONDS = 0.05


def run(bench):
    with ExitStack() as stack:
        stack.enter_context(patch.dict("os.environ", no_proxy="*"))
        folder = bench.scratch / "network"
        relay = Relay(folder)
        stack.callback(relay.kill)
        group = stack.enter_context(Group(folder, relay.url))
        beside_mpyc(bench, group)
        far_apart(bench, group, relay)


def reports_of(commands):
    processes = [
        subprocess.Popen([sys.executable, "-m", *one], stdout=subprocess.PIPE) for one in commands
    ]
    try:
        printed = [process.communicate(timeout=600)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    return [json.loads(one) for one in printed if one.strip()]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def beside_mpyc(bench, group):
    bench.section("Secure arithmetic between three processes (the slowest member's time)")
    settings = [PASSPHRASE, secrets.token_hex(8), str(bench.repeats)]
    members = reports_of([["benchmarks.network_member", site.home, *settings] for site in group])
    parties = [f"-P127.0.0.1:{free_port()}" for _ in range(3)]
    (peer,) = reports_of(
        [["benchmarks.network_peer", *parties, f"-I{seat}", "--no-log"] for seat in range(3)]
    )
    bench.agree(
        "secure arithmetic", all(one["right"] for each in [*members, peer] for one in each.values())
    )

    def compare(title, name, peers):
        seconds, sent = (max(one[name][field] for one in members) for field in ("seconds", "bytes"))
        size = members[0][name]["size"]
        scaled = peers["seconds"] * size / peers["size"]
        detail = f"{size / seconds / 1e6:.1f}M a second; a member sends up to {sent / 1e6:.1f} MB"
        return bench.compare(title, seconds, "MPyC", scaled, detail)

    summed = compare("sum of 1M 32-bit integers", "sum", peer["sum"])
    compare("the same, with 64-bit totals here", "wide sum", peer["sum"])
    tested = compare("threshold test of 1M counts", "threshold", peer["threshold"])
    bench.note(f"MPyC's time for the test is scaled up from {peer['threshold']['size']:,} counts")
    bench.target("secure sum, times faster than MPyC", summed, at_least=50)
    bench.target("threshold test, times faster than MPyC", tested, at_least=1000)


def share_data(group):
    random = np.random.default_rng(0)
    centers = random.normal(size=(32, 16)) * 2
    patterns = [random.choice(500, random.integers(2, 7), replace=False) for _ in range(150)]
    for site in group:
        rows = centers[random.integers(32, size=50_000)] + random.normal(size=(50_000, 16))
        table, baskets = site.home / "blobs.parquet", site.home / "baskets.dat"
        pl.DataFrame(rows, [f"x{at}" for at in range(16)]).write_parquet(table)
        picks = random.integers(len(patterns), size=(20_000, 2))
        held = ({*patterns[a], *patterns[b], random.integers(5000)} for a, b in picks)
        baskets.write_text("".join(" ".join(map(str, basket)) + "\n" for basket in held))
        site.member.share("blobs", table, **WILLING)
        site.member.share("baskets", baskets, ReadOptions(layout="basket"), **WILLING)


def far_apart(bench, group, relay):
    bench.section("Whole jobs in a group of three, from the request to the signed result")
    share_data(group)
    columns = tuple(f"x{at}" for at in range(16))
    rules = ItemsetJob(min_support=Ratio.parse("0.5%", "s"), min_confidence=Ratio.parse("0.5", "c"))
    jobs = {
        "k-means, 150k x 16, k=32": ("blobs", ClusterJob(columns=columns, k=32)),
        "describe, 150k x 16": ("blobs", DescribeJob(columns=columns)),
        "rules, 60k baskets": ("baskets", rules),
    }
    expected = {title: group.exactly(*asked) for title, asked in jobs.items()}
    for asked in jobs.values():
        group.rehearsal(*asked)  # Kernels are compiled here, once.
    group.serve(*group.sites[1:])
    for dataset, job in jobs.values():  # The others load their kernels.
        group.sites[0].run(dataset, job.but(epsilon=2))
    with Wire(relay.port, delay=TRIP_SECONDS / 2) as slow:
        for label, url in (("directly", relay.url), (f"+{TRIP_SECONDS * 1000:g} ms", slow.url)):
            for site in group:
                site.member.move(url)
            until(lambda: sum(one.online for one in group.sites[0].member.overview().members) == 2)
            for title, (dataset, job) in jobs.items():
                noisy = timed(bench, group, f"{title}, noisy, {label}", dataset, job.but(epsilon=2))
                bench.agree(title, abs(noisy.found.rows / expected[title].found.rows - 1) < 0.02)
                if isinstance(job, ClusterJob) and url == slow.url:
                    bench.target("round trips for k-means at k=32", noisy.run.rounds, at_most=150)
                if url == slow.url:
                    exact = timed(
                        bench, group, f"{title}, exact, {label}", dataset, job.but(exact=True)
                    )
                    bench.agree(title, pooled(exact) == pooled(expected[title]))


def timed(bench, group, title, dataset, job):
    """One run. With noise, every run is another one, and spends from the budget."""
    group.sites[0].member.load(dataset, kind_of(job).reads)
    started = time.perf_counter()
    result = group.sites[0].run(dataset, job)
    seconds = time.perf_counter() - started
    sent = " / ".join(f"{sent_by(site, result) / 1e6:.2f}" for site in group)
    bench.note(f"{title:<46} {seconds:8.3f} s  {result.run.rounds} rounds; MB sent: {sent}")
    return result


def sent_by(site, result):
    job_id = result.attestation.job_id
    until(lambda: site.tracked(job_id).stage == "done")
    return read_result(site.member.result(job_id).document).run.bytes_sent
