"""Offering a source to the group under a name."""

import contextlib
import glob
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import msgspec

from hushmine import limits
from hushmine.data import Data, Kind, Table
from hushmine.errors import InputError
from hushmine.group.consent import budget, exposures, loading, standing
from hushmine.group.consent.shares import Share
from hushmine.group.membership import enrollment
from hushmine.group.storage.store import Snapshot, Store
from hushmine.net.roster import check_name
from hushmine.privacy.protection import EXACT_WARNING
from hushmine.settings import require_between
from hushmine.sources import (
    BasketProfile,
    ColumnProfile,
    Reading,
    ReadOptions,
    profile,
    profile_baskets,
    source_name,
)
from hushmine.text import canonical, printable

Source = str | os.PathLike[str]
_LEVELS_KEPT = 50
_FILES_MARKED = 500


@dataclass(frozen=True)
class Preview:
    source: str
    """Without any password."""
    kind: Kind
    rows: int
    columns: tuple[str, ...]
    reading: list[str]
    """How it was read, in words."""
    levels: dict[str, tuple[str, ...]]
    ids: tuple[str, ...]
    profiles: Sequence[ColumnProfile] = ()
    """Only just after reading, as is `baskets`."""
    baskets: BasketProfile | None = None

    @property
    def numbers(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name not in self.levels)


@dataclass(frozen=True)
class OwnShare:
    preview: Preview
    min_cell: int
    auto_approve: bool
    rule: str
    """What is approved without a person, in words."""
    other_kind: bool
    allow_exact: bool
    budget: budget.Budget
    options: ReadOptions


@dataclass(frozen=True)
class Terms:
    """On what terms a source is offered."""

    kind: Kind | None = None
    min_cell: int = limits.DEFAULT_MIN_CELL
    auto_approve: bool = False
    allow_exact: bool = False
    budget: float | None = None
    spent: float | None = None
    """The epsilon that these people's rows have cost outside this folder."""
    new_people: bool = False
    """Whether to start a new total, though the name or the source is an old one."""

    def __post_init__(self) -> None:
        require_between("min_cell", self.min_cell, 1, limits.MAX_MIN_CELL)
        for name, epsilon in (("--budget", self.budget), ("--spent", self.spent)):
            if epsilon is not None and not 0 <= epsilon <= limits.MAX_TOTAL_EPSILON:
                raise InputError(f"{name} takes an epsilon from 0 to {limits.MAX_TOTAL_EPSILON:,}.")
        if self.allow_exact and self.budget is not None:
            raise InputError("No budget covers an exact job. Give --budget or --allow-exact.")


def preview(source: Source, options: ReadOptions, kind: Kind | None) -> Preview:
    return _preview(*loading.read(os.fspath(source), options, kind))


def share(
    store: Store, dataset: str, source: Source, options: ReadOptions, terms: Terms
) -> list[str]:
    """Returns warnings."""
    check_name(dataset, "a data set")
    place = _anchored(os.fspath(source))
    if options.aliases:
        options = msgspec.structs.replace(options, aliases=_anchored(options.aliases))
    data, reading = loading.read(place, options, terms.kind)
    seen, address = _preview(data, reading), os.fsencode(place)
    origin = msgspec.msgpack.encode((address, options.table, options.query, options.sheet))
    new = Share(
        name=dataset,
        source=address,
        label=seen.source,
        options=msgspec.json.encode(options),
        pinned=msgspec.json.encode(reading.pinned(options)),
        kind=seen.kind,
        other_kind=not (terms.kind or options.layout or options.by or options.ignore_item),
        columns=seen.columns,
        levels=seen.levels,
        ids=seen.ids,
        rows=seen.rows,
        reading=seen.reading,
        fingerprints={seen.kind: loading.fingerprint_of(data, seen.ids)},
        min_cell=terms.min_cell,
        rule=None,
        origin=hashlib.sha256(origin).digest(),
        source_marks=_source_marks(place, options),
        budget=terms.budget,
        allow_exact=terms.allow_exact,
    )
    if new.other_kind and (old := store.read().state.share(dataset)):
        # Read as the other kind, a source can have changed where this reading does not show it.
        for other in old.fingerprints.keys() - {new.kind}:
            with contextlib.suppress(InputError):
                new.fingerprints[other] = loading.fingerprint_of(loading.read_as_shared(new, other))
    with store.change() as snapshot:
        old = snapshot.state.share(dataset)
        _enter(snapshot, new, terms)
        return _warnings(snapshot, new, old)


def source_of(snapshot: Snapshot, dataset: str) -> str:
    """To share it again. It may hold a password."""
    held = snapshot.state.share(dataset)
    if held is None:
        raise InputError(f"This member shares no data set named {dataset!r}.")
    return os.fsdecode(held.source)


def _source_marks(place: str, options: ReadOptions) -> tuple[str, ...]:
    """Of the source whatever its password or path, and of a file's bytes wherever they lie."""
    is_url = source_name(place) != place or "://" in place
    names = [source_name(place)] if is_url else list(map(os.path.realpath, _paths_at(place)))
    if os.path.isfile(place):  # noqa: PTH113 - a URL is no path
        with Path(place).open("rb") as file:
            names.append(hashlib.file_digest(file, "sha256").hexdigest())
    digests = [hashlib.sha256(os.fsencode(name)).hexdigest()[:32] for name in names]
    if part := options.table or options.sheet:
        parts = [f"part:{digest}:{canonical(part)}" for digest in digests]
        return (*parts, *(budget.PART_OF_SOURCE + digest for digest in digests))
    return tuple(budget.WHOLE_SOURCE + digest for digest in digests)


def _paths_at(place: str) -> list[str]:
    """With the files of a folder or a pattern, any of which could be shared by itself too."""
    pattern = f"{glob.escape(place)}/**/*.*" if Path(place).is_dir() else place
    return [place, *sorted(glob.glob(pattern, recursive=True))[:_FILES_MARKED]]  # noqa: PTH207


def _enter(snapshot: Snapshot, new: Share, terms: Terms) -> None:
    state, key = snapshot.state, canonical(new.name)
    if key not in state.shares and len(state.shares) >= limits.MAX_DATASETS:
        raise InputError(f"A member shares at most {limits.MAX_DATASETS} data sets. Unshare one.")
    if terms.new_people:
        budget.start_anew(state, new)
    budget.record_use_elsewhere(budget.open_account(state, new), terms.spent or 0)
    if terms.auto_approve:
        new.rule = standing.given(new, enrollment.working_head(snapshot))
        # Sharing again does not let a requester choose a second selection for exact jobs.
        earlier = [one for one in exposures.earlier(snapshot, new) if one.view.kind == new.kind]
        new.rule.selection = earlier[-1].selection if earlier else None
    state.shares[key] = new
    snapshot.log(
        "share",
        f"{snapshot.me.name} shared {new.label} as {new.name}, with min_cell {new.min_cell}"
        f"{' and a standing approval' if terms.auto_approve else ''}"
        f"{', and declared its people to be new' if terms.new_people else ''}.",
        kind=new.kind,
        columns=new.columns,
        budget=terms.budget,
        spent_elsewhere=terms.spent,
        allow_exact=terms.allow_exact,
    )


def _warnings(snapshot: Snapshot, new: Share, old: Share | None) -> list[str]:
    warnings = []
    earlier = [one for one in exposures.earlier(snapshot, new) if one.view.kind == new.kind]
    if any(one.fingerprint != new.fingerprints[new.kind] for one in earlier):
        warnings.append(exposures.CHANGED_DATA)
    if new.rule and standing.allows_exact(new):
        warnings.append(f"Exact jobs will run without a person. {EXACT_WARNING}")
        present = {one.key for one in snapshot.roster.members}
        if any(one.members.keys() != present for one in earlier):
            warnings.append(
                "Earlier exact jobs ran with other members. Two totals that differ by one member "
                "are that member's figures."
            )
        warnings += exposures.newcomers_risk(snapshot, new)
    elif new.allow_exact:
        warnings.append("Without --auto-approve, --allow-exact changes nothing: a person decides.")
    if old and old.budget is not None and new.budget is None:
        warnings.append(f"The budget of {old.budget:g} is lifted. Give --budget again to keep it.")
    if not snapshot.is_confirmed:
        warnings.append("Nobody is offered it until you confirm the roster (`hushmine trust`).")
    return warnings


def unshare(snapshot: Snapshot, dataset: str) -> None:
    gone = snapshot.state.shares.pop(canonical(dataset), None)
    if gone is None:
        raise InputError(f"This member shares no data set named {dataset!r}.")
    snapshot.log("unshare", f"{snapshot.me.name} stopped sharing {gone.name}.")


def own_share(snapshot: Snapshot, held: Share) -> OwnShare:
    seen = Preview(
        held.label, held.kind, held.rows, held.columns, held.reading, held.levels, held.ids
    )
    return OwnShare(
        preview=seen,
        min_cell=held.min_cell,
        auto_approve=held.rule is not None,
        rule=standing.in_words(snapshot, held),
        other_kind=held.other_kind,
        allow_exact=held.allow_exact,
        budget=budget.budget_of(snapshot.state, held),
        options=msgspec.json.decode(held.options, type=ReadOptions),
    )


def _anchored(source: str) -> str:
    """The source by an address that holds in any working folder."""
    if source.startswith("sqlite://") and Path(file := unquote(source[9:]).lstrip("/")).is_file():
        source = file
    may_be_url = "://" in source or source_name(source) != source
    return source if may_be_url else str(Path(source).expanduser().absolute())


def _preview(data: Data, reading: Reading) -> Preview:
    profiles = profile(data, reading) if isinstance(data, Table) else []  # It adds warnings.
    name, lines = printable(data.name), list(map(printable, reading.lines()))
    if isinstance(data, Table):
        levels = {column: names[:_LEVELS_KEPT] for column, names in data.levels.items()}
        ids = _usable_ids(data, reading)
        return Preview(name, "table", data.count, data.columns, lines, levels, ids, profiles)
    return Preview(
        name,
        "baskets",
        data.count,
        data.columns,
        lines,
        {},
        data.ids,
        baskets=profile_baskets(data),
    )


def _usable_ids(table: Table, reading: Reading) -> tuple[str, ...]:
    """A reading keeps only so many of the columns that tell people apart."""
    usable = []
    for column, role in reading.types.items():
        if role == "id":
            with contextlib.suppress(InputError):
                table.keys(column)
                usable.append(column)
    return tuple(usable)
