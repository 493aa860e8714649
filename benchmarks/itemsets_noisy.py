"""Default itemsets of three members, noise and all, beside exact miners on the pooled baskets."""

import logging
from functools import partial
from statistics import geometric_mean

import numpy as np
from mlxtend.frequent_patterns import fpgrowth

import hushmine as hm
from benchmarks.itemsets import once, time_fastest_peer
from benchmarks.itemsets_data import from_file, shop, survey

# mlxtend's one-hot frame of more cells than this would take minutes, and gigabytes.
_MOST_CELLS = 5 * 10**8


def run(bench):
    logging.getLogger("hushmine").setLevel(logging.ERROR)
    workloads = [
        shop(120_000, 800, "0.004", seed=1),
        shop(200_000, 2000, "0.0015", seed=2),
        shop(1_000_000, 5000, "0.005", seed=3),
        survey(100_000, 10, "0.08", seed=4),
    ]
    if path := bench.real("baskets/T10I4D100K.dat"):
        workloads.append(from_file(path, "0.005"))

    bench.section("Default (noisy) itemsets, three members")
    over_fastest, over_mlxtend = [], []
    for work in workloads:
        mine = partial(hm.frequent_itemsets, hm.Sites(work.members()), work.support)
        ours, found = bench.time(mine, 3)
        exact = set(hm.frequent_itemsets(work.matrix, work.support).to_pandas()["itemsets"])
        score = 2 * len(exact & set(found.to_pandas()["itemsets"])) / (len(exact) + len(found))
        bench.agree(work.name, score > 0.9)
        detail = f"{len(found):,} itemsets, F {score:.3f}, epsilon {found.protection.epsilon:g}"
        label, peer = f"{work.name} at {work.support}", time_fastest_peer(bench, work)
        over_fastest.append(bench.compare(label, ours, *peer, detail))
        if np.prod(work.matrix.shape) <= _MOST_CELLS:
            slow, _ = once(partial(fpgrowth, work.frame(), work.float_support, use_colnames=True))
            over_mlxtend.append(bench.compare("", ours, "mlxtend", slow))
    bench.target("noisy itemsets, over the fastest", geometric_mean(over_fastest), at_least=0.3)
    bench.target("noisy itemsets, over mlxtend", geometric_mean(over_mlxtend), at_least=20)
