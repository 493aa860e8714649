"""Where a job runs, from Python or the command line: alone, in a rehearsal or with a group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from hushmine import limits
from hushmine.data import Data, Table
from hushmine.errors import InputError
from hushmine.feedback import Feedback
from hushmine.jobs.result import Mode, Result
from hushmine.jobs.run import Job, default_min_cell, run_local
from hushmine.secure.rehearsal import check_size
from hushmine.sources import Reading, ReadOptions, read_baskets, read_table
from hushmine.text import canonical

if TYPE_CHECKING:
    from hushmine.group.member import Member

Kind = Literal["table", "baskets"]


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
    if len(sources) != 1:
        check_size(len(sources))
    read: Callable[..., tuple[Data, Reading]] = read_table if kind == "table" else read_baskets
    data, readings = zip(*(read(source, options) for source in sources), strict=True)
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
