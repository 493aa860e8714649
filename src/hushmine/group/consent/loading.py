"""Reading a shared source back exactly as it was offered."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from hushmine.data import Baskets, Data, Kind, Table
from hushmine.errors import RefusedError
from hushmine.group.consent import policy
from hushmine.group.consent.shares import Share
from hushmine.group.storage.store import Store
from hushmine.sources import Reading, ReadOptions, read_any, read_baskets, read_table
from hushmine.text import canonical


@dataclass(frozen=True)
class Loaded:
    data: Data
    min_cell: int
    """This member's floor."""
    fingerprint: bytes


def load(store: Store, dataset: str, kind: Kind) -> Loaded:
    """The data, if it is still what was shared."""
    held = policy.shared(store.read(), dataset, kind)
    if kind not in held.fingerprints:
        load(store, dataset, held.kind)  # The source must not have changed in between.
    data = read_as_shared(held, kind)
    found = fingerprint_of(data, held.ids if kind == held.kind else ())
    if kind not in held.fingerprints:
        with store.change() as snapshot:
            if (current := snapshot.state.share(dataset)) and current == held:
                current.fingerprints[kind] = found
    elif found != held.fingerprints[kind]:
        raise RefusedError(
            f"{held.label} has changed since it was shared as {held.name}. To use it as it is "
            "now, run `hushmine share` again.",
            public="its data has changed since it was shared, and must be shared again",
        )
    return Loaded(data, held.min_cell, found)


def read_as_shared(share: Share, kind: Kind) -> Data:
    stored = share.pinned if share.pinned and kind == share.kind else share.options
    data, _ = read(os.fsdecode(share.source), msgspec.json.decode(stored, type=ReadOptions), kind)
    if not isinstance(data, Table):
        return _as_offered(data, share)
    if kind == share.kind:
        data = data.select(share.columns)
    return data if share.pinned else _as_first_release_read_it(data)


def read(source: str, options: ReadOptions, kind: Kind | None) -> tuple[Data, Reading]:
    if kind is None:
        return read_any(source, options)
    return read_table(source, options) if kind == "table" else read_baskets(source, options)


def fingerprint_of(data: Data, ids: Sequence[str] = ()) -> bytes:
    from hushmine import checksum  # This loads the compiler, which most commands do without.

    if isinstance(data, Table):
        return checksum.fingerprint_of(data) + checksum.fingerprint_of_ids(data, ids)
    return checksum.fingerprint_of(data) + checksum.fingerprint_of_columns(data)


def _as_offered(baskets: Baskets, share: Share) -> Baskets:
    """A selection may name only what `share` listed. Release 0.1 listed nothing for baskets."""
    columns = set(map(canonical, share.columns))
    ids = columns.union(map(canonical, share.ids))
    return replace(
        baskets,
        columns=tuple(name for name in baskets.columns if canonical(name) in columns),
        ids=tuple(name for name in baskets.ids if canonical(name) in ids),
        unshared=(),
    )


def _as_first_release_read_it(table: Table) -> Table:
    """Its owner offered numbers only, and only rows without gaps."""
    from hushmine.selection import Selection, select

    complete = select(table, Selection(missing="drop"), table.numbers, lambda _: None)
    return replace(complete, left_out={})
