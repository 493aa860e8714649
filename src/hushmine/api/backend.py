"""Where a job runs, from Python or the command line: alone, in a rehearsal or with a group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from hushmine import limits
from hushmine.data import Baskets, Data, Kind, Table, complete_numbers
from hushmine.errors import InputError
from hushmine.feedback import Feedback
from hushmine.jobs import disclosure
from hushmine.jobs.result import Mode, Result
from hushmine.jobs.run import default_min_cell, run_local
from hushmine.jobs.settings import JobSettings
from hushmine.secure.rehearsal import check_size
from hushmine.selection import Selection
from hushmine.settings import build
from hushmine.sources import Reading, ReadOptions, read_baskets, read_table, source_name
from hushmine.text import canonical

if TYPE_CHECKING:
    from hushmine.group.member import Member

JobT = TypeVar("JobT", bound=JobSettings)

_Reader = Callable[..., tuple[Data, Reading]]


@dataclass(frozen=True)
class Backend:
    mode: Mode
    data: Sequence[Any]
    """Each local source, as a `Table` or as `Baskets`."""
    readings: Sequence[Reading]
    """How each was read; none in a group, where that was settled by `share`."""
    default_min_cell: int
    run: Callable[[JobSettings, Feedback], Result[Any, Any]]
    plan: Callable[[JobSettings], disclosure.Sheet]
    submit: Callable[[JobSettings], str] | None = None
    """In a group: leave a request, and give its id."""

    def job(self, settings: type[JobT], /, **given: Any) -> JobT:
        """A job from its settings by name, with the defaults that follow from this data."""
        if given.get("min_cell") is None:
            given["min_cell"] = self.default_min_cell
        return build(settings, **given)

    def columns(self, asked: Sequence[str] | None = None) -> tuple[str, ...]:
        """A table job's columns, as the first source spells them."""
        table: Table = self.data[0]
        spelling = {canonical(name): name for name in table.columns}
        return tuple(spelling.get(canonical(name), name) for name in asked or table.columns)


def local_backend(
    sources: Sequence[Any], kind: Kind, options: ReadOptions, selection: Selection
) -> Backend:
    read: _Reader = _read_numbers if kind == "table" else read_baskets
    if len(sources) == 1:
        alone, reading = read(sources[0], options)
        return backend_on([alone], [reading])
    check_size(len(sources))
    sites = (_read_site(read, one, options, f"site {n}") for n, one in enumerate(sources, 1))
    data, readings = zip(*sites, strict=True)
    _require_headers_alike(data, readings)
    if kind == "table":
        _require_same_columns(data)
    return backend_on(data, readings)


def backend_on(data: Sequence[Data], readings: Sequence[Reading]) -> Backend:
    return Backend(
        "alone" if len(data) == 1 else "rehearsal",
        data,
        readings,
        default_min_cell(len(data)),
        lambda job, feedback: run_local(job, data, feedback),
        partial(_local_plan, data),
    )


def _local_plan(data: Sequence[Data], job: JobSettings) -> disclosure.Sheet:
    where = "Mined alone" if len(data) == 1 else "A rehearsal on this machine, one member each"
    who = {"Who takes part": [f"{where}: {', '.join(one.name for one in data)}."]}
    return disclosure.sheet(job, len(data), who, {})


def group_backend(
    member: "Member", dataset: str, kind: Kind, timeout: float = limits.DEFAULT_TIMEOUT
) -> Backend:
    shared = member.load(dataset, kind)
    return Backend(
        "group",
        [shared.data],
        [],
        shared.min_cell,
        lambda job, feedback: member.run(dataset, job, timeout=timeout, feedback=feedback),
        lambda job: member.draft(dataset, job).sheet,
        partial(member.submit, dataset, timeout=timeout),
    )


def _read_numbers(*arguments: Any) -> tuple[Table, Reading]:
    table, reading = read_table(*arguments)
    return complete_numbers(table), reading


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
