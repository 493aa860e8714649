"""Where a job runs, from Python or the command line: alone, in a rehearsal or with a group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hushmine import limits
from hushmine.data import Baskets, Data, Kind, Table
from hushmine.errors import InputError
from hushmine.feedback import Feedback
from hushmine.jobs.result import Mode, Result
from hushmine.jobs.run import Job, default_min_cell, run_local
from hushmine.secure.rehearsal import check_size
from hushmine.sources import Reading, ReadOptions, read_baskets, read_table, source_name
from hushmine.text import canonical

if TYPE_CHECKING:
    from hushmine.group.member import Member

_Reader = Callable[..., tuple[Data, Reading]]


@dataclass(frozen=True)
class Venue:
    mode: Mode
    data: Sequence[Any]
    """Each local source, as a `Table` or as `Baskets`."""
    readings: Sequence[Reading]
    """How each was read; none in a group, where that was settled by `share`."""
    default_min_cell: int
    run: Callable[[Job, Feedback], Result[Any, Any]]

    def min_cell(self, asked: int | None) -> int:
        return self.default_min_cell if asked is None else asked

    def columns(self, asked: Sequence[str] | None = None) -> tuple[str, ...]:
        """A table job's columns, as the first source spells them."""
        table: Table = self.data[0]
        spelling = {canonical(name): name for name in table.columns}
        return tuple(spelling.get(canonical(name), name) for name in asked or table.columns)


def local_venue(sources: Sequence[Any], kind: Kind, options: ReadOptions) -> Venue:
    read: _Reader = read_table if kind == "table" else read_baskets
    if len(sources) == 1:
        alone, reading = read(sources[0], options)
        return venue_on([alone], [reading])
    check_size(len(sources))
    sites = (_read_site(read, one, options, f"site {n}") for n, one in enumerate(sources, 1))
    data, readings = zip(*sites, strict=True)
    _require_headers_alike(data, readings)
    if kind == "table":
        _require_same_columns(data)
    return venue_on(data, readings)


def venue_on(data: Sequence[Data], readings: Sequence[Reading]) -> Venue:
    return Venue(
        "alone" if len(data) == 1 else "rehearsal",
        data,
        readings,
        default_min_cell(len(data)),
        lambda job, feedback: run_local(job, data, feedback),
    )


def group_venue(
    member: "Member", dataset: str, kind: Kind, timeout: float = limits.DEFAULT_TIMEOUT
) -> Venue:
    shared = member.load(dataset, kind)
    return Venue(
        "group",
        [shared.data],
        [],
        shared.min_cell,
        lambda job, feedback: member.run(dataset, job, timeout=timeout, feedback=feedback),
    )


def _read_site(read: _Reader, source: Any, options: ReadOptions, site: str) -> tuple[Data, Reading]:
    """Among several sources, every error must say which one it is about."""
    try:
        return read(source, options, site)
    except InputError as error:
        if (name := source_name(source, site)) in str(error):
            raise
        raise InputError(f"{name}: {error}") from None


def _require_headers_alike(data: Sequence[Data], readings: Sequence[Reading]) -> None:
    """Cutting a file in pieces leaves its header in the first, and the rest with x0, x1, ..."""
    sources = list(zip(data, readings, strict=True))
    bare = next((one for one, how in sources if how.headerless), None)
    named = next((one for one, how in sources if not how.headerless), None)
    if isinstance(bare, Table) and isinstance(named, Table):
        differ = set(map(canonical, bare.columns)) != set(map(canonical, named.columns))
    elif isinstance(bare, Baskets) and isinstance(named, Baskets):
        differ = set(bare.keys).isdisjoint(named.keys)
    else:
        return
    if differ:
        raise InputError(
            f"{bare.name} has no column names, so it cannot be matched with {named.name}. "
            "Add a header, or name the columns with --rename x0=NAME and so on."
        )


def _require_same_columns(tables: Sequence[Table]) -> None:
    for table in tables[1:]:
        for holder, other in ((tables[0], table), (table, tables[0])):
            known = {canonical(name) for name in other.columns}
            if extra := [name for name in holder.columns if canonical(name) not in known]:
                raise InputError(
                    f"The sources' numeric columns differ: {holder.name} has "
                    f"{', '.join(map(repr, extra))}, and {other.name} does not. Choose the common "
                    "ones with --columns, or match their names with --rename OLD=NEW."
                )
