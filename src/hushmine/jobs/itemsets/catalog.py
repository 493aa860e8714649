"""The frequent items: their pooled counts and their names, with no sign of who holds which."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hushmine import limits
from hushmine.data import Array, Baskets, Ints
from hushmine.errors import InputError, ProtocolError
from hushmine.jobs.itemsets.counting import OwnItems, item_counts
from hushmine.jobs.itemsets.hashes import frequent_hashes, keyed_hashes, places_in
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint, impossible
from hushmine.text import counted

_ITEMS_IN_NOTE = 10
ITEM_COUNTS = Opening("item counts", "The pooled count of each frequent item.")
ITEM_NAMES = Opening(
    "item names", "The names of the items that are frequent in the pooled data, and of no others."
)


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
    own_hashes = keyed_hashes(own_names, name_key)

    hashes = frequent_hashes(joint, own_hashes, own_counts, threshold, rows)
    held, places = places_in(hashes, own_hashes)
    holding = _Holding(places, own_counts[held], [own_names[item] for item in held.tolist()])
    counts, lengths = _open_counts_and_lengths(joint, holding, len(hashes), threshold, rows)
    keys = _open_names(joint, holding, counts, lengths)
    if not np.array_equal(keyed_hashes([key.encode() for key in keys], name_key), hashes):
        raise _mixed_names()

    spellings = list(keys)
    for item, place in zip(held.tolist(), places.tolist(), strict=True):
        spellings[place] = baskets.spellings[item]
    order = [
        place for _, _, place in sorted(zip(counts.tolist(), keys, range(len(keys)), strict=True))
    ]
    ranks = np.full(len(own_counts), len(keys), np.uint16)
    ranks[held] = np.argsort(order)[places]
    own = OwnItems(own_counts, ranks, len(keys))
    _note_absent(joint, job, baskets, own)
    return Catalog(
        [keys[place] for place in order], [spellings[place] for place in order], counts[order], own
    )


class _Holding(NamedTuple):
    """The frequent items that this member has. For the others it enters zeros."""

    places: Ints
    counts: Ints
    names: Sequence[bytes]

    @property
    def lengths(self) -> Ints:
        return np.fromiter(map(len, self.names), np.int64, len(self.names))


def _open_counts_and_lengths(
    joint: Joint, holding: _Holding, items: int, threshold: int, rows: int
) -> tuple[Ints, Ints]:
    own = np.zeros((items, 2), np.int64)
    np.add.at(own, holding.places, np.c_[holding.counts, holding.counts * holding.lengths])
    counts, weighted_lengths = joint.sum(
        own,
        bound=rows * limits.MAX_ITEM_BYTES,
        opening=ITEM_COUNTS,
        describe=lambda total: {
            "values": total[:, 0].tolist(),
            "name_lengths": (total[:, 1] // total[:, 0].clip(1)).tolist(),
        },
    ).T
    if np.any(counts < threshold) or np.any(counts > rows):
        raise impossible("item counts")
    return counts, _divided(weighted_lengths, counts, limits.MAX_ITEM_BYTES)


def _open_names(joint: Joint, holding: _Holding, counts: Ints, lengths: Ints) -> list[str]:
    """The sum of count x byte, divided by the pooled count, is the byte whoever holds the item."""
    own_lengths = holding.lengths
    edges = np.r_[0, np.cumsum(lengths)]
    own_bytes = np.frombuffer(b"".join(holding.names), np.uint8)
    shifts = edges[holding.places] - (np.cumsum(own_lengths) - own_lengths)
    own = np.zeros(edges[-1], np.int64)
    targets = np.repeat(shifts, own_lengths) + np.arange(len(own_bytes))
    # To stop at a wrong length would show who holds the item. All stop at the wrong name instead.
    fits = np.repeat(own_lengths == lengths[holding.places], own_lengths)
    np.add.at(own, targets[fits], (own_bytes * np.repeat(holding.counts, own_lengths))[fits])

    def decode(total: Array) -> list[str]:
        text = _divided(total, np.repeat(counts, lengths), 255).astype(np.uint8).tobytes()
        return [text[start:end].decode(errors="replace") for start, end in pairwise(edges.tolist())]

    total = joint.sum(
        own,
        bound=255 * int(counts.max(initial=0)),
        opening=ITEM_NAMES,
        describe=lambda total: {"names": decode(total)},
    )
    return decode(total)


def _divided(totals: Ints, counts: Ints, largest: int) -> Ints:
    quotients, remainders = np.divmod(totals, counts)
    if remainders.any() or np.any(quotients > largest):
        raise _mixed_names()
    return quotients


def _mixed_names() -> ProtocolError:
    cause = (
        "a frequent item's name does not match its hash: a member broke the protocol or, against "
        "all odds, two names have the same 64-bit hash"
    )
    return ProtocolError(f"Stopped, because {cause}.", public=cause)


def _encoded_names(baskets: Baskets) -> list[bytes]:
    names = list(map(str.encode, baskets.keys))
    if max(map(len, names), default=0) > limits.MAX_ITEM_BYTES:
        raise InputError(
            f"{baskets.name} has an item whose name is over {limits.MAX_ITEM_BYTES:,} bytes. "
            "Check how it is read with `hushmine inspect`."
        )
    return names


def _note_absent(joint: Joint, job: ItemsetJob, baskets: Baskets, own: OwnItems) -> None:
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
