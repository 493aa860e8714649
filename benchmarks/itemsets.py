"""Exact itemsets and rules beside pyfim, rusket and mlxtend.

Each miner starts from data in memory, in the form that suits it best: a SciPy sparse matrix for
hushmine and rusket, lists for pyfim, a one-hot frame for mlxtend. pyfim's time is the better of
its FP-growth and Eclat. rusket runs FP-growth, its default; its Eclat was slower on every file.
"""

import logging
import time
from functools import partial
from statistics import geometric_mean

import fim
import rusket
from mlxtend.frequent_patterns import fpgrowth

import hushmine as hm
from benchmarks.itemsets_data import from_file, shop, survey

FILES = {
    "retail.dat": "0.001",
    "T10I4D100K.dat": "0.001",
    "mushroom.dat": "0.1",
    "chess.dat": "0.6",
}
RULE_FILES = {"groceries.csv": "0.001", "retail.dat": "0.001"}
# Just under a half, so that no peer's rounding matters.
CONFIDENCE = 0.4999999


def run(bench):
    logging.getLogger("hushmine").setLevel(logging.ERROR)  # The same notes on every repeat.
    generated = [
        shop(20_000, 500, "0.001"),
        shop(150_000, 3000, "0.0005"),
        survey(5000, 20, "0.085"),
        survey(30_000, 12, "0.03"),
    ]
    for kind, workloads, rule_workloads in (
        ("real", _real(bench, FILES), _real(bench, RULE_FILES)),
        ("generated", generated, generated[:2]),
    ):
        if workloads:
            _itemsets(bench, kind, workloads)
        if rule_workloads:
            _rules(bench, kind, rule_workloads)
    _other_forms(bench, generated[0], generated[2])
    _large_results(bench, survey(5000, 20, "0.07"))


def _real(bench, files):
    paths = {bench.real(f"baskets/{name}"): support for name, support in files.items()}
    return [from_file(path, support) for path, support in paths.items() if path]


def _counts(found):
    table = found.to_polars(extended=True)
    return dict(zip(map(frozenset, table["itemsets"].to_list()), table["count"], strict=True))


def _frame_counts(frame, work):
    counts = (frame["support"] * work.matrix.shape[0]).round().astype(int).tolist()
    return dict(zip(map(frozenset, frame["itemsets"].tolist()), counts, strict=True))


def _time_pyfim(bench, work):
    miners = (partial(one, work.lists, supp=-work.threshold) for one in (fim.fpgrowth, fim.eclat))
    return min(map(bench.time, miners), key=lambda timed: timed[0])


def _rusket(work):
    return rusket.mine(work.matrix, work.float_support)


def time_fastest_peer(bench, work):
    """Its name and its seconds, from two runs of each."""
    miners = [
        ("pyfim", partial(one, work.lists, supp=-work.threshold))
        for one in (fim.fpgrowth, fim.eclat)
    ]
    miners.append(("rusket", partial(_rusket, work)))
    timed = [(name, min(once(mine)[0] for _ in range(2))) for name, mine in miners]
    return min(timed, key=lambda peer: peer[1])


def once(work):
    started = time.perf_counter()
    answer = work()
    return time.perf_counter() - started, answer


def _pyfim_agrees(answer, counts, rows):
    """pyfim leaves out the sets of items that are in every basket."""
    theirs = {frozenset(items): count for items, count in answer}
    return theirs == {key: count for key, count in counts.items() if count < rows or key in theirs}


def _itemsets(bench, kind, workloads):
    bench.section(f"Frequent itemsets, {kind} data")
    alone, together, over_mlxtend = [], [], []
    for work in workloads:
        label, sites = f"{work.name} at {work.support}", hm.Sites(work.members())
        ours, found = bench.time(partial(hm.frequent_itemsets, work.matrix, work.support))
        private, pooled = bench.time(partial(hm.frequent_itemsets, sites, work.support, exact=True))
        counts = _counts(found)
        bench.agree(label, _counts(pooled) == counts)

        pyfim_time, answer = _time_pyfim(bench, work)
        bench.agree(label, _pyfim_agrees(answer, counts, found.rows))
        rusket_time, answer = bench.time(partial(_rusket, work))
        bench.agree(label, _frame_counts(answer, work) == counts)
        frame = work.frame()
        slow, answer = once(partial(fpgrowth, frame, work.float_support, use_colnames=True))
        bench.agree(label, _frame_counts(answer, work) == counts)
        del counts, frame, answer

        best = min(("pyfim", pyfim_time), ("rusket", rusket_time), key=lambda peer: peer[1])
        cost = pooled.result.run
        alone.append(bench.compare(f"{label}, alone", ours, *best, f"{len(found):,} itemsets"))
        traffic = f"{cost.rounds} round trips, {cost.bytes_sent / 1e6:.1f} MB sent"
        together.append(bench.compare("  three members", private, *best, traffic))
        over_mlxtend.append(bench.compare("  three members", private, "mlxtend", slow))
        if work.name == "retail":
            bench.target("exact itemsets on retail, round trips", cost.rounds, at_most=35)
            bench.target("exact itemsets on retail, MB sent", cost.bytes_sent / 1e6, at_most=10)
    bench.target(f"{kind} itemsets, alone", geometric_mean(alone), at_least=3)
    bench.target(f"{kind} itemsets, three members", geometric_mean(together), at_least=1.3)
    bench.target(f"{kind} itemsets, three members, at worst", min(together), at_least=0.7)
    bench.target(f"{kind} itemsets, three members, over mlxtend", min(over_mlxtend), at_least=10)


def _our_rules(work):
    return hm.frequent_itemsets(work.matrix, work.support).rules(CONFIDENCE).to_polars()


def _rusket_rules(work):
    itemsets = _rusket(work)
    return rusket.association_rules(itemsets, work.matrix.shape[0], min_threshold=CONFIDENCE)


def _lifts(table):
    sides = (map(frozenset, table[side].to_list()) for side in ("antecedents", "consequents"))
    return dict(zip(zip(*sides, strict=True), table["lift"], strict=True))


def _rules(bench, kind, workloads):
    bench.section(f"Rules at confidence 0.5 as a table, mining included, {kind} data")
    for work in workloads:
        ours, table = bench.time(partial(_our_rules, work))
        peer, frame = bench.time(partial(_rusket_rules, work))
        own, theirs = _lifts(table), _lifts(frame)
        same = own.keys() == theirs.keys()
        bench.agree(work.name, same and all(abs(own[key] / theirs[key] - 1) < 1e-9 for key in own))
        ratio = bench.compare(work.name, ours, "rusket", peer, f"{len(table):,} rules")
        bench.target(f"rules on {work.name}", ratio, at_least=2)


def _other_forms(bench, *workloads):
    bench.section("Itemsets from the same lists or frame as the peer, and on the bus protocols")
    for work in workloads:
        mine = partial(hm.frequent_itemsets, min_support=work.support, exact=True)
        expected, frame, sites = mine(work.matrix), work.frame(), hm.Sites(work.members())
        from_frame = partial(rusket.mine, frame, work.float_support)
        peers = {
            "lists": ("pyfim", _time_pyfim(bench, work)[0]),
            "frame": ("rusket", bench.time(from_frame)[0]),
            "bus": ("pairwise", bench.time(partial(mine, sites))[0]),
        }
        for form, ours in (
            ("lists", partial(mine, work.lists)),
            ("frame", partial(mine, frame)),
            ("rk", partial(mine, sites, protocol="rk")),
            ("extended-rk", partial(mine, sites, protocol="extended-rk")),
        ):
            seconds, found = bench.time(ours)
            bench.agree(form, found.to_polars().equals(expected.to_polars()))
            bench.compare(f"{work.name}, {form}", seconds, *peers.get(form, peers["bus"]))


def _large_results(bench, work):
    found, path = hm.frequent_itemsets(work.matrix, work.support), bench.scratch / "result.json"
    rules = hm.frequent_itemsets(work.matrix, work.support, max_length=4).rules(0.6)
    bench.section(f"Large results: {len(found):,} itemsets, and {len(rules):,} rules")
    for kind, result in (("itemsets", found), ("rules", rules)):
        frame = result.to_pandas()
        written, _ = once(partial(frame.to_json, path, orient="records"))
        del frame
        saved, _ = bench.time(partial(result.save, path), 3)
        bench.compare(
            f"{kind}, save", saved, "pandas", written, f"{path.stat().st_size / 1e6:.0f} MB"
        )
        loading, loaded = bench.time(partial(hm.load, path), 3)
        bench.agree(f"saved {kind}", loaded == result)
        polars, pandas = (bench.time(table, 3)[0] for table in (result.to_polars, result.to_pandas))
        bench.note(f"  load {loading:.3f} s, to_polars {polars:.3f} s, to_pandas {pandas:.3f} s")
