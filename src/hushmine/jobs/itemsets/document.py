"""Itemsets and rules in result.json and in CSV tables."""

import io
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np

from hushmine import limits
from hushmine.errors import InputError, ProtocolError
from hushmine.jobs.itemsets.lattice import GrowingLattice, Lattice
from hushmine.jobs.itemsets.result import Itemsets
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.text import canonical

if TYPE_CHECKING:
    import polars as pl

    from hushmine.jobs.itemsets.listing import Listing

_COLUMN_TYPES = ("<i4", "<u2", "<i8")
# About what a row takes in JSON, besides its items' names.
_ITEMSET_BYTES, _RULE_BYTES = 80, 420
# Other machines' logarithms differ in the last digits, and a p-value is made of large ones.
_TOLERANCE = {"p_value": 1e-4}


class _Tree(msgspec.Struct, forbid_unknown_fields=True):
    """Every frequent itemset, in the arrays of a `Lattice`, less the empty set."""

    keys: Annotated[list[str], msgspec.Meta(max_length=limits.MAX_FREQUENT_ITEMS)]
    spellings: list[str]
    parents: bytes
    items: bytes
    counts: bytes


class _Stored(msgspec.Struct):
    rows: Annotated[int, msgspec.Meta(ge=1, le=limits.MAX_ROWS)]
    tree: _Tree
    itemsets: msgspec.Raw = msgspec.Raw()
    rules: msgspec.Raw = msgspec.Raw()


def fields(job: ItemsetJob, found: Itemsets) -> dict[str, Any]:
    shown = msgspec.Raw(_shown_json(job, found))
    return {"rows": found.rows, _kind(job): shown, "tree": _tree(found, found.spellings)}


def pooled(found: Itemsets) -> dict[str, Any]:
    return {"rows": found.rows, "tree": _tree(found, [])}


def tables(job: ItemsetJob, found: Itemsets) -> dict[str, "pl.DataFrame"]:
    written = {_kind(job): _listing(job, found, as_text=True).table()}
    if job.wants_rules:
        written["itemsets"] = _listing(job, replace(found, rules=None), as_text=True).table()
    return written


def load(job: ItemsetJob, document: bytes) -> Itemsets:
    stored = msgspec.json.decode(document, type=_Stored)
    keys, spellings = stored.tree.keys, stored.tree.spellings
    if not len(spellings) == len(keys) == len(set(keys)) or not all(
        key in (spelling, canonical(spelling, case_sensitive=job.case_sensitive))
        for key, spelling in zip(keys, spellings, strict=True)
    ):
        raise InputError("its items' spellings do not match their names")
    try:
        lattice = _lattice(job, stored)
        lattice.subsets  # noqa: B018 - checks every itemset against its subsets
    except ProtocolError:
        raise InputError("its counts contradict one another") from None
    found = Itemsets.chosen_from(job, lattice, keys, spellings)
    shown = stored.rules if job.wants_rules else stored.itemsets
    other = stored.itemsets if job.wants_rules else stored.rules
    if other or not shown or not _same_rows(shown, _shown_json(job, found)):
        raise InputError(f"its {_kind(job)} do not follow from its counts")
    return found


def json_rows(frames: Iterable["pl.DataFrame"]) -> memoryview:
    """One JSON array of all the frames' rows. An infinite value is null."""
    text = io.BytesIO()
    text.write(b"[")
    for frame in frames:
        lines = io.BytesIO()
        frame.write_ndjson(lines)  # Three times as fast as `write_json`.
        text.write(lines.getvalue().replace(b"\n", b","))
    text.seek(max(text.tell() - 1, 1))
    text.write(b"]")
    return text.getbuffer()


def _kind(job: ItemsetJob) -> str:
    return "rules" if job.wants_rules else "itemsets"


def _listing(job: ItemsetJob, found: Itemsets, *, as_text: bool = False) -> "Listing":
    from hushmine.jobs.itemsets.listing import Listing

    _require_writable(job, found)
    return Listing(job, found, as_text=as_text)


def _require_writable(job: ItemsetJob, found: Itemsets) -> None:
    """By canonical names, so that all members decide alike."""
    names = np.array([len(msgspec.json.encode(key)) + 1 for key in found.keys], np.int64)
    nodes = found.listed if found.rules is None else found.rules.union
    figures = _ITEMSET_BYTES if found.rules is None else _RULE_BYTES
    size = int(found.lattice.sum_over_items(names)[nodes].sum()) + figures * len(nodes)
    if size > limits.MAX_RESULT_BYTES:
        cause = (
            f"the result has {len(nodes):,} rows, which would take {size / 1e9:,.1f} GB to write; "
            f"the limit is {limits.MAX_RESULT_BYTES / 1e9:,.1f} GB. Raise the minimum support"
            f"{' or confidence' * job.wants_rules}, set a maximum length, or keep closed itemsets"
        )
        raise InputError(f"Refused, because {cause}.", public=cause)


def _shown_json(job: ItemsetJob, found: Itemsets) -> memoryview:
    return json_rows(_listing(job, found).chunks())


def _tree(found: Itemsets, spellings: list[str]) -> _Tree:
    lattice = found.lattice
    columns = zip((lattice.parent, lattice.item, lattice.count), _COLUMN_TYPES, strict=True)
    packed = (column[1:].astype(kind, copy=False).tobytes() for column, kind in columns)
    return _Tree(found.keys, spellings, *packed)


def _lattice(job: ItemsetJob, stored: _Stored) -> Lattice:
    tree, singles = stored.tree, len(stored.tree.keys)
    packed = zip((tree.parents, tree.items, tree.counts), _COLUMN_TYPES, strict=True)
    parents, items, counts = (np.frombuffer(column, kind) for column, kind in packed)
    if not (
        singles <= len(parents) == len(items) == len(counts)
        and np.array_equal(items[:singles], np.arange(singles))
        and np.all(items < singles)
        and not parents[:singles].any()
        and np.all(parents <= np.arange(len(parents)))
        and np.all(np.diff(parents.astype(np.int64) * singles + items) > 0)
        and np.all(items[singles:] > items[parents[singles:] - 1])
    ):
        raise InputError("its tree of itemsets is damaged")
    lattice = GrowingLattice(job, stored.rows, counts[:singles])
    start = singles
    while start < len(parents):
        level = slice(start, int(np.searchsorted(parents, start, side="right")))
        lattice.make_room(level.stop - start)
        lattice.add(parents[level], items[level], counts[level])
        lattice.finish_level()
        start = level.stop
    return lattice.so_far()


def _same_rows(stored: msgspec.Raw, expected: memoryview) -> bool:
    """Spacing and the order of fields may have changed, as they do in any JSON tool."""
    if stored == msgspec.Raw(expected):
        return True
    split = msgspec.json.Decoder(list[msgspec.Raw]).decode
    read = msgspec.json.Decoder(dict[str, list[str] | float | None]).decode
    ours, theirs = split(expected), split(stored)
    return len(ours) == len(theirs) and all(map(_same_row, map(read, ours), map(read, theirs)))


def _same_row(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    if ours == theirs:
        return True
    return ours.keys() == theirs.keys() and all(
        math.isclose(value, theirs[name], rel_tol=_TOLERANCE.get(name, 1e-13), abs_tol=1e-300)
        if isinstance(value, float) and isinstance(theirs[name], float)
        else value == theirs[name]
        for name, value in ours.items()
    )
