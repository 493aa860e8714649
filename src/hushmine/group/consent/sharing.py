"""Offering a source to the group under a name, and reading it back exactly as it was offered."""

import contextlib
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import msgspec

from hushmine import limits
from hushmine.data import Data, Kind, Table, complete_numbers
from hushmine.errors import InputError, RefusedError
from hushmine.group import transitions
from hushmine.group.consent import policy, sheet
from hushmine.group.consent.shares import Rule, Share
from hushmine.group.letters import Offered
from hushmine.group.membership import enrollment
from hushmine.group.storage.store import Snapshot, Store
from hushmine.net.roster import Enrolled, check_name
from hushmine.settings import require_between
from hushmine.sources import Reading, ReadOptions, read_any, read_baskets, read_table, source_name
from hushmine.text import canonical, printable

Source = str | os.PathLike[str]


@dataclass(frozen=True)
class Preview:
    source: str
    """Without any password."""
    kind: Kind
    rows: int
    columns: tuple[str, ...]
    reading: list[str]
    """How it was read, in words."""


@dataclass(frozen=True)
class OwnShare:
    preview: Preview
    min_cell: int
    auto_approve: bool
    rule: str
    """What is approved without a person, in words."""


@dataclass(frozen=True)
class Holder:
    name: str
    ready: bool
    status: str
    min_cell: int | None


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    kind: Kind
    own: OwnShare | None
    """None if only others share it."""
    members: list[Holder]
    min_cell: int
    """The lowest that no member's floor refuses."""

    @property
    def ready(self) -> bool:
        return len(self.members) >= limits.MIN_MEMBERS and all(one.ready for one in self.members)


@dataclass(frozen=True)
class Loaded:
    data: Data
    min_cell: int
    """This member's floor."""
    fingerprint: bytes


def preview(source: Source, options: ReadOptions, kind: Kind | None) -> Preview:
    return _preview(*_read(os.fspath(source), options, kind))


def share(
    store: Store,
    dataset: str,
    source: Source,
    options: ReadOptions,
    *,
    kind: Kind | None,
    min_cell: int,
    auto_approve: bool,
) -> list[str]:
    """Returns warnings."""
    check_name(dataset, "a data set")
    require_between("min_cell", min_cell, 1, limits.MAX_MIN_CELL)
    place = _anchored(os.fspath(source))
    if options.aliases:
        options = msgspec.structs.replace(options, aliases=_anchored(options.aliases))
    data, reading = _read(place, options, kind)
    seen = _preview(data, reading)
    if seen.kind == "table" and seen.rows < min_cell:
        raise RefusedError(
            f"{seen.source} has {seen.rows} usable rows, which is fewer than min_cell ({min_cell})."
        )
    address = os.fsencode(place)
    origin = msgspec.msgpack.encode((address, options.table, options.query, options.sheet))
    new = Share(
        name=dataset,
        source=address,
        label=seen.source,
        options=msgspec.json.encode(options),
        kind=seen.kind,
        other_kind=kind is None and not (options.layout or options.by or options.ignore_item),
        columns=seen.columns,
        rows=seen.rows,
        reading=seen.reading,
        fingerprints={seen.kind: fingerprint_of(data)},
        min_cell=min_cell,
        rule=None,
        origin=hashlib.sha256(origin).digest(),
    )
    if new.other_kind and (old := store.read().state.share(dataset)):
        # Read as the other kind, a source can have changed where this reading does not show it.
        for other in old.fingerprints.keys() - {new.kind}:
            with contextlib.suppress(InputError):
                new.fingerprints[other] = fingerprint_of(_read(place, options, other)[0])
    with store.change() as snapshot:
        return _enter(snapshot, new, auto_approve)


def _enter(snapshot: Snapshot, new: Share, auto_approve: bool) -> list[str]:
    shares, key = snapshot.state.shares, canonical(new.name)
    if key not in shares and len(shares) >= limits.MAX_DATASETS:
        raise InputError(f"A member shares at most {limits.MAX_DATASETS} data sets. Unshare one.")
    earlier = [one for one in policy.earlier_exposures(snapshot, new) if one.view.kind == new.kind]
    if auto_approve:
        # Sharing again does not let a requester choose a second view, while the last one can run.
        last = earlier[-1].view if earlier else None
        columns = set(map(canonical, new.columns))
        usable = last and last.min_cell >= new.min_cell and columns >= set(last.columns)
        new.rule = Rule(new.kind, enrollment.working_head(snapshot), last if usable else None)
    shares[key] = new
    snapshot.log(
        "share",
        f"{snapshot.me.name} shared {new.label} as {new.name}, with min_cell {new.min_cell}"
        f"{' and a standing approval' if auto_approve else ''}.",
        kind=new.kind,
        columns=new.columns,
    )
    warnings = []
    if any(one.fingerprint != new.fingerprints[new.kind] for one in earlier):
        warnings.append(
            "This data differs from what earlier jobs used. The difference between a new job's "
            "totals and theirs can show the rows that were added, changed or removed."
        )
    if earlier and new.rule and new.rule.view is None:
        warnings.append(
            "The next job will be approved with other columns or another min_cell than earlier "
            "ones. Totals under two such choices can differ by fewer rows than min_cell."
        )
    present = {one.key for one in snapshot.roster.members}
    if auto_approve and any(one.members.keys() != present for one in earlier):
        warnings.append(
            "Earlier jobs ran with other members. Two totals that differ by one member are that "
            "member's figures."
        )
    if auto_approve:
        warnings += sheet.newcomers_risk(snapshot, new)
    if not snapshot.is_confirmed:
        warnings.append("Nobody is offered it until you confirm the roster (`hushmine trust`).")
    return warnings


def unshare(snapshot: Snapshot, dataset: str) -> None:
    gone = snapshot.state.shares.pop(canonical(dataset), None)
    if gone is None:
        raise InputError(f"This member shares no data set named {dataset!r}.")
    snapshot.log("unshare", f"{snapshot.me.name} stopped sharing {gone.name}.")


def load(store: Store, dataset: str, kind: Kind) -> Loaded:
    """The data, if it is still what was shared."""
    held = policy.shared(store.read(), dataset, kind)
    options = msgspec.json.decode(held.options, type=ReadOptions)
    if kind not in held.fingerprints:
        load(store, dataset, held.kind)  # The source must not have changed in between.
    data, _ = _read(os.fsdecode(held.source), options, kind)
    found = fingerprint_of(data)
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


def datasets(snapshot: Snapshot, serving: frozenset[int]) -> list[DatasetInfo]:
    state, me = snapshot.state, snapshot.me
    offered: dict[str, dict[bytes, Offered]] = {
        key: {me.key: Offered(one.name, one.kind, one.min_cell, transitions.columns_digest(one))}
        for key, one in state.shares.items()
    }
    for member in snapshot.others:
        for one in state.offers[member.key].datasets if member.key in state.offers else ():
            offered.setdefault(canonical(one.name), {})[member.key] = one
    infos = []
    for key, offers in sorted(offered.items()):
        first, own = next(iter(offers.values())), state.shares.get(key)
        members = [
            _holder(snapshot, one, offers.get(one.key), first, online=one.number in serving)
            for one in snapshot.roster.members
        ]
        floor = max(one.min_cell for one in offers.values())
        infos.append(
            DatasetInfo(
                first.name, first.kind, own_share(snapshot, own) if own else None, members, floor
            )
        )
    return infos


def _holder(
    snapshot: Snapshot, member: Enrolled, offer: Offered | None, first: Offered, *, online: bool
) -> Holder:
    is_me = member is snapshot.me
    if not (snapshot.is_confirmed if is_me else enrollment.has_confirmed(snapshot, member.key)):
        status = "has not confirmed the roster"
    elif offer is None:
        status = "has not shared it"
    elif offer.kind != first.kind:
        status = f"shares it as {policy.KIND_WORDS[offer.kind]}"
    elif not online and not is_me:
        status = "shared, but offline"
    else:
        status = "ready" if offer.columns == first.columns else "ready, with other columns"
    return Holder(
        member.name, status.startswith("ready"), status, offer.min_cell if offer else None
    )


def own_share(snapshot: Snapshot, held: Share) -> OwnShare:
    rule = held.rule
    if rule is None:
        words = "Each job needs a person's approval."
    elif rule.roster_head not in (None, snapshot.roster.head):
        words = "Each job needs a person's approval: the standing one is for an earlier roster."
    elif rule.view is None:
        words = (
            "The first job is approved without a person, and so are later ones with its choices."
        )
    else:
        view = rule.view
        scaled = "scaled" if view.scale else "unscaled"
        choice = f"{', '.join(view.columns)}; {scaled}; {view.distance}; " if view.columns else ""
        words = f"Jobs with these choices need no person: {choice}min_cell {view.min_cell}."
    seen = Preview(held.label, held.kind, held.rows, held.columns, held.reading)
    return OwnShare(seen, held.min_cell, rule is not None, words)


def fingerprint_of(data: Data) -> bytes:
    from hushmine import checksum  # This loads the compiler, which most commands do without.

    return checksum.fingerprint_of(data)


def _anchored(source: str) -> str:
    """The source by an address that holds in any working folder."""
    if source.startswith("sqlite://") and Path(file := unquote(source[9:]).lstrip("/")).is_file():
        source = file
    may_be_url = "://" in source or source_name(source) != source
    return source if may_be_url else str(Path(source).expanduser().absolute())


def _read(source: str, options: ReadOptions, kind: Kind | None) -> tuple[Data, Reading]:
    read = read_any if kind is None else read_table if kind == "table" else read_baskets
    data, reading = read(source, options)
    return complete_numbers(data) if isinstance(data, Table) else data, reading


def _preview(data: Data, reading: Reading) -> Preview:
    name, lines = printable(data.name), list(map(printable, reading.lines()))
    if isinstance(data, Table):
        return Preview(name, "table", data.count, data.columns, lines)
    return Preview(name, "baskets", data.count, (), lines)
