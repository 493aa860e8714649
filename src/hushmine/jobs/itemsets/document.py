"""Itemsets and rules in result.json and in CSV tables."""

import io
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np

from hushmine import limits
from hushmine.data import Ints
from hushmine.errors import InputError, ProtocolError
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.omissions import Omissions
from hushmine.jobs.itemsets.result import Itemsets
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.text import canonical

if TYPE_CHECKING:
    import polars as pl

    from hushmine.jobs.itemsets.listing import Listing

_COLUMN_TYPES = ("<i4", "<u2", "<i8")
# About what a row takes in JSON, besides its items' names.
_ITEMSET_BYTES, _RULE_BYTES = 110, 600
# Other machines' logarithms differ in the last digits, and a p-value is made of large ones.
_TOLERANCE = {"p_value": 1e-4, "q_value": 1e-4}
_NEW_IN_VERSION_2 = (
    *("margin", "doubtful", "q_value"),
    *("confidence_low", "confidence_high", "lift_low", "lift_high"),
)


class _Tree(msgspec.Struct, forbid_unknown_fields=True):
    """Every frequent itemset, in the arrays of a `Lattice`, less the empty set."""

    keys: Annotated[list[str], msgspec.Meta(max_length=limits.MAX_FREQUENT_ITEMS)]
    spellings: list[str]
    parents: bytes
    items: bytes
    counts: bytes
    margins: bytes = b""
    """Only after a noisy job."""


class _Stored(msgspec.Struct):
    rows: Annotated[int, msgspec.Meta(ge=1, le=limits.MAX_ROWS)]
    tree: _Tree
    rows_margin: Annotated[int, msgspec.Meta(ge=0, le=limits.MAX_ROWS)] = 0
    itemsets: msgspec.Raw = msgspec.Raw()
    rules: msgspec.Raw = msgspec.Raw()


def fields(job: ItemsetJob, found: Itemsets) -> dict[str, Any]:
    shown = msgspec.Raw(_shown_json(job, found))
    return {**_totals(found), _kind(job): shown, "tree": _tree(found, found.spellings)}


def pooled(found: Itemsets) -> dict[str, Any]:
    return {**_totals(found), "tree": _tree(found, [])}


def tables(job: ItemsetJob, found: Itemsets) -> dict[str, "pl.DataFrame"]:
    written = {_kind(job): _listing(job, found, as_text=True).table()}
    if job.wants_rules:
        written["itemsets"] = _listing(job, replace(found, rules=None), as_text=True).table()
    return written


def load(job: ItemsetJob, document: bytes, version: int) -> Itemsets:
    stored = msgspec.json.decode(document, type=_Stored)
    keys, spellings = stored.tree.keys, stored.tree.spellings
    if not len(spellings) == len(keys) == len(set(keys)) or not all(
        key in (spelling, canonical(spelling, case_sensitive=job.case_sensitive))
        for key, spelling in zip(keys, spellings, strict=True)
    ):
        raise InputError("its items' spellings do not match their names")
    lattice = _lattice(stored)
    if not _could_be_mined(job, lattice):
        raise InputError("its counts contradict one another")
    found = Itemsets.chosen_from(job, lattice, keys, spellings, _margins(job, stored, lattice))
    omissions = msgspec.json.decode(document, type=Omissions)
    if not omissions.fits(job):
        raise InputError("it counts blanks or left-out baskets that its job did not ask about")
    shown = stored.rules if job.wants_rules else stored.itemsets
    other = stored.itemsets if job.wants_rules else stored.rules
    if other or not shown or not _same_rows(shown, _shown_json(job, found, version)):
        raise InputError(f"its {_kind(job)} do not follow from its counts")
    return found.beside(omissions)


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


def _totals(found: Itemsets) -> dict[str, Any]:
    omissions = msgspec.structs.asdict(found.omissions)
    return {"rows": found.rows, "rows_margin": int(found.margins[0]), **omissions}


def _shown_json(job: ItemsetJob, found: Itemsets, version: int = 2) -> memoryview:
    unknown = _NEW_IN_VERSION_2 if version == 1 else ()
    return json_rows(chunk.drop(unknown, strict=False) for chunk in _listing(job, found).chunks())


def _tree(found: Itemsets, spellings: list[str]) -> _Tree:
    lattice = found.lattice
    columns = zip((lattice.parent, lattice.item, lattice.count), _COLUMN_TYPES, strict=True)
    packed = (column[1:].astype(kind, copy=False).tobytes() for column, kind in columns)
    parents, items, counts = packed
    margins = found.margins[1:].astype("<i8").tobytes() if found.is_noisy else b""
    return _Tree(found.keys, spellings, parents, items, counts, margins)


def _lattice(stored: _Stored) -> Lattice:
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
        and np.all(parents[singles:] > 0)
        and np.all(items[singles:] > items[parents[singles:] - 1])
    ):
        raise InputError("its tree of itemsets is damaged")
    return Lattice.of(
        np.r_[0, parents].astype(np.int32),
        np.r_[0, items].astype(np.uint16),
        np.r_[stored.rows, counts],
    )


def _could_be_mined(job: ItemsetJob, lattice: Lattice) -> bool:
    # An itemset has 2^length subsets, and all of them are frequent.
    if len(lattice) > limits.MAX_ITEMSETS or 2**lattice.longest > len(lattice) + 1:
        return False
    try:
        return lattice.count.min() >= job.min_support.of(lattice.rows) and lattice.is_consistent()
    except ProtocolError:
        return False


def _margins(job: ItemsetJob, stored: _Stored, lattice: Lattice) -> Ints | None:
    margins: Ints = np.r_[stored.rows_margin, np.frombuffer(stored.tree.margins, "<i8")]
    if not job.is_noisy and margins.tolist() == [0]:
        return None
    in_range = margins.min() >= 1 and margins.max() <= limits.MAX_ROWS
    if not (job.is_noisy and in_range and len(margins) == len(lattice.count)):
        raise InputError("its margins do not fit its job")
    return margins


def _same_rows(stored: msgspec.Raw, expected: memoryview) -> bool:
    """Spacing and the order of fields may have changed, as they do in any JSON tool."""
    if stored == msgspec.Raw(expected):
        return True
    split = msgspec.json.Decoder(list[msgspec.Raw]).decode
    read = msgspec.json.Decoder(dict[str, list[str] | float | bool | None]).decode
    ours, theirs = split(expected), split(stored)
    return len(ours) == len(theirs) and all(map(_same_row, map(read, ours), map(read, theirs)))


def _same_row(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    if ours == theirs:
        return True
    return ours.keys() == theirs.keys() and all(
        math.isclose(value, theirs[name], rel_tol=_TOLERANCE.get(name, 1e-12), abs_tol=1e-300)
        if isinstance(value, float) and isinstance(theirs[name], float)
        else value == theirs[name]
        for name, value in ours.items()
    )
