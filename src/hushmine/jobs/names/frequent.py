"""The names whose pooled count reaches a threshold, with no sign of who holds which."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hushmine import limits
from hushmine.data import Array, Ints
from hushmine.errors import ProtocolError
from hushmine.jobs.names.hashes import Naming, frequent_hashes, keyed_hashes, places_in
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint, impossible


class FrequentNames(NamedTuple):
    keys: list[str]
    counts: Ints
    held: Ints
    """Which of this member's own names are frequent."""
    places: Ints
    """Where those stand in `keys`."""


def frequent_names(
    joint: Joint,
    naming: Naming,
    own_names: Sequence[bytes],
    own_counts: Ints,
    threshold: int,
    rows: int,
    name_key: bytes,
) -> FrequentNames:
    """No rarer name, and no count of one, is ever sent in the clear."""
    own_hashes = keyed_hashes(own_names, name_key)

    hashes = frequent_hashes(joint, naming, own_hashes, own_counts, threshold, rows)
    held, places = places_in(hashes, own_hashes)
    holding = _Holding(places, own_counts[held], [own_names[item] for item in held.tolist()])
    counts, lengths = _open_counts_and_lengths(
        joint, naming.counts, holding, len(hashes), threshold, rows
    )
    keys = _open_names(joint, naming.names, holding, counts, lengths)
    if not np.array_equal(keyed_hashes([key.encode() for key in keys], name_key), hashes):
        raise _mixed_names()
    return FrequentNames(keys, counts, held, places)


class _Holding(NamedTuple):
    """The frequent names that this member has. For the others it enters zeros."""

    places: Ints
    counts: Ints
    names: Sequence[bytes]

    @property
    def lengths(self) -> Ints:
        return np.fromiter(map(len, self.names), np.int64, len(self.names))


def _open_counts_and_lengths(
    joint: Joint, opening: Opening, holding: _Holding, items: int, threshold: int, rows: int
) -> tuple[Ints, Ints]:
    own = np.zeros((items, 2), np.int64)
    np.add.at(own, holding.places, np.c_[holding.counts, holding.counts * holding.lengths])
    counts, weighted_lengths = joint.sum(
        own,
        bound=rows * limits.MAX_ITEM_BYTES,
        opening=opening,
        describe=lambda total: {
            "values": total[:, 0].tolist(),
            "name_lengths": (total[:, 1] // total[:, 0].clip(1)).tolist(),
        },
    ).T
    if np.any(counts < threshold) or np.any(counts > rows):
        raise impossible(opening.name)
    return counts, _divided(weighted_lengths, counts, limits.MAX_ITEM_BYTES)


def _open_names(
    joint: Joint, opening: Opening, holding: _Holding, counts: Ints, lengths: Ints
) -> list[str]:
    """The sum of count x byte, divided by the pooled count, is the byte whoever holds the name."""
    own_lengths = holding.lengths
    edges = np.r_[0, np.cumsum(lengths)]
    own_bytes = np.frombuffer(b"".join(holding.names), np.uint8)
    shifts = edges[holding.places] - (np.cumsum(own_lengths) - own_lengths)
    own = np.zeros(edges[-1], np.int64)
    targets = np.repeat(shifts, own_lengths) + np.arange(len(own_bytes))
    # To stop at a wrong length would show who holds the name. All stop at the wrong name instead.
    fits = np.repeat(own_lengths == lengths[holding.places], own_lengths)
    np.add.at(own, targets[fits], (own_bytes * np.repeat(holding.counts, own_lengths))[fits])

    def decode(total: Array) -> list[str]:
        text = _divided(total, np.repeat(counts, lengths), 255).astype(np.uint8).tobytes()
        return [text[start:end].decode(errors="replace") for start, end in pairwise(edges.tolist())]

    total = joint.sum(
        own,
        bound=255 * int(counts.max(initial=0)),
        opening=opening,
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
        "a frequent name does not match its hash: a member broke the protocol or, against "
        "all odds, two names have the same 64-bit hash"
    )
    return ProtocolError(f"Stopped, because {cause}.", public=cause)
