"""The figures of a report on itemsets or rules, and the data that its script searches."""

from typing import Any

import msgspec
import numpy as np
from markupsafe import Markup

from hushmine import limits
from hushmine.data import Array
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.listing import Listing
from hushmine.jobs.itemsets.result import Itemsets, headline
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.report.axes import ACROSS, HEIGHT, UP, WIDTH, linear, logarithmic, padded, percent
from hushmine.report.reader import Reader
from hushmine.text import printable

_COMMONEST_ITEMS = 12


def figures(job: ItemsetJob, found: Itemsets, reader: Reader) -> dict[str, Any]:
    names = found.spellings if reader.sees_own_spellings else found.keys
    lattice, listing, first = found.lattice, Listing(job, found), slice(limits.MAX_REPORT_ROWS)
    title, _, thresholds = headline(job, found).partition(", ")
    shown: dict[str, Any] = {
        "title": title,
        "subtitle": f"Found {thresholds}",
        "total": len(found),
        "embedded": min(len(found), limits.MAX_REPORT_ROWS),
    }
    if not len(found):
        return shown

    data: dict[str, Any] = {
        "baskets": found.rows,
        "names": [printable(name) for name in names],
        "printed": limits.MAX_PRINTED_ROWS,
    }
    listed = listing.figures(first)
    if found.is_noisy:
        data |= {"margins": listed["margin"], "doubtful": listed["doubtful"].astype(np.uint8)}
    if job.wants_rules:
        rules = listing.rules.take(first)
        support, confidence = listed["support"], listed["confidence"]
        across = logarithmic("Support", ACROSS, support.min(), support.max())
        up = linear("Confidence", UP, *padded(confidence.min(), confidence.max()), percent)
        shown |= {"across": across, "up": up}
        data |= _packed(lattice, {"ifs": rules.antecedent, "thens": rules.consequent})
        data |= _inference(listed) | {
            "counts": listed["count"],
            "chart": {"width": WIDTH, "height": HEIGHT, "across": across, "up": up},
        }
    else:
        data |= _packed(lattice, {"sets": listing.nodes[first]})
        singles, margins = lattice.count[lattice.level(1)], found.margins[lattice.level(1)]
        commonest = np.argsort(-singles, kind="stable")[:_COMMONEST_ITEMS].tolist()
        lengths = enumerate(np.bincount(lattice.lengths(found.listed)).tolist())
        shown["commonest"] = [(names[at], int(singles[at]), int(margins[at])) for at in commonest]
        shown["lengths"] = [(length, number) for length, number in lengths if number]
    return shown | {"data": _in_script(data)}


def _inference(listed: dict[str, Array]) -> dict[str, Any]:
    """With no more digits than are shown, which keeps the page small. Intervals only widen."""

    def outward(measure: str, steps: int) -> list[Array]:
        low, high = listed[f"{measure}_low"], listed[f"{measure}_high"]
        return [np.floor(low * steps) / steps, np.ceil(high * steps) / steps]

    return {
        "intervals": {"confidence": outward("confidence", 1000), "lift": outward("lift", 100)},
        "log_q": np.log10(listed["q_value"].clip(min=1e-300)).round(3),
    }


def _packed(lattice: Lattice, columns: dict[str, Array]) -> dict[str, Array]:
    """The columns, and as much of the prefix tree as spells out their sets, numbered afresh."""
    needed = np.zeros(len(lattice.count), bool)
    for nodes in columns.values():
        needed[nodes] = True
    for length in range(lattice.longest, 0, -1):
        level = lattice.level(length)
        needed[lattice.parent[level][needed[level]]] = True
    number = np.cumsum(needed, dtype=np.int32) - 1
    tree = {
        "parent": number[lattice.parent[needed]],
        "item": lattice.item[needed],
        "count": lattice.count[needed],
    }
    return tree | {name: number[nodes] for name, nodes in columns.items()}


def _in_script(data: dict[str, Any]) -> Markup:
    """JSON with no `<`, which is all that could end its element."""
    encoded = msgspec.json.encode(data, enc_hook=lambda array: array.tolist())
    return Markup(encoded.replace(b"<", rb"\u003c").decode())  # noqa: S704
