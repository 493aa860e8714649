"""The frequent items: their pooled counts and their names, with no sign of who holds which."""

from typing import NamedTuple

import numpy as np

from hushmine import limits
from hushmine.data import Baskets, Ints
from hushmine.errors import InputError
from hushmine.jobs.itemsets.counting import OwnItems, item_counts
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.itemsets.support import too_many_items
from hushmine.jobs.names.frequent import frequent_names
from hushmine.jobs.names.hashes import Naming
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint
from hushmine.text import counted

_ITEMS_IN_NOTE = 10
HASH_PREFIXES = Opening(
    "hash prefixes",
    "Which beginnings of the items' coded names are common. A member who guesses a rare item's "
    "name can sometimes tell from this that someone holds it.",
)
ITEM_COUNTS = Opening("item counts", "The pooled count of each frequent item.")
ITEM_NAMES = Opening(
    "item names", "The names of the items that are frequent in the pooled data, and of no others."
)
ITEMS = Naming(HASH_PREFIXES, ITEM_COUNTS, ITEM_NAMES, too_many_items)


class Catalog(NamedTuple):
    """The frequent items by rank. The rarest come first, which keeps the search narrow."""

    keys: list[str]
    spellings: list[str]
    counts: Ints
    own: OwnItems


def frequent_items(
    joint: Joint, job: ItemsetJob, baskets: Baskets, rows: int, name_key: bytes
) -> Catalog:
    joint.feedback.progress("Finding the frequent items")
    threshold = job.min_support.of(rows)
    own_counts = item_counts(baskets)
    own_names = _encoded_names(baskets)
    keys, counts, held, places = frequent_names(
        joint, ITEMS, own_names, own_counts, threshold, rows, name_key
    )

    spellings = list(keys)
    for item, place in zip(held.tolist(), places.tolist(), strict=True):
        spellings[place] = baskets.spellings[item]
    order = [
        place for _, _, place in sorted(zip(counts.tolist(), keys, range(len(keys)), strict=True))
    ]
    ranks = np.full(len(own_counts), len(keys), np.uint16)
    ranks[held] = np.argsort(order)[places]
    own = OwnItems(own_counts, ranks, len(keys))
    note_absent(joint, job, baskets, own)
    return Catalog(
        [keys[place] for place in order], [spellings[place] for place in order], counts[order], own
    )


def _encoded_names(baskets: Baskets) -> list[bytes]:
    names = list(map(str.encode, baskets.keys))
    if max(map(len, names), default=0) > limits.MAX_ITEM_BYTES:
        raise InputError(
            f"{baskets.name} has an item whose name is over {limits.MAX_ITEM_BYTES:,} bytes. "
            "Check how it is read with `hushmine inspect`."
        )
    return names


def note_absent(joint: Joint, job: ItemsetJob, baskets: Baskets, own: OwnItems) -> None:
    """Nobody else can see that this member spells an item differently."""
    frequent_here = own.counts >= job.min_support.of(baskets.count)
    absent = np.flatnonzero(frequent_here & (own.ranks == own.frequent))
    if not len(absent):
        return
    commonest = absent[np.argsort(-own.counts[absent], kind="stable")[:_ITEMS_IN_NOTE]]
    names = ", ".join(baskets.spellings[item] for item in commonest)
    more = f" and {len(absent) - len(commonest):,} more" if len(absent) > len(commonest) else ""
    joint.feedback.note(
        f"{baskets.name} has {counted(len(absent), 'item')} frequent there but absent from the "
        f"result: {names}{more}. If other members use other names, map them with --aliases."
    )
