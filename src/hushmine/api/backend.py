"""Where a job runs, from Python or the command line: alone, in a rehearsal or with a group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from hushmine import limits
from hushmine.data import Baskets, Data, Kind, Table
from hushmine.errors import InputError
from hushmine.feedback import Feedback
from hushmine.jobs import disclosure
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Mode, Result
from hushmine.jobs.run import default_min_cell, run_local
from hushmine.jobs.settings import JobSettings
from hushmine.secure.rehearsal import check_size
from hushmine.selection import Selection, resolved
from hushmine.selection.settings import distinct_columns
from hushmine.settings import build
from hushmine.sources import Reading, ReadOptions, read_baskets, read_table, source_name
from hushmine.text import canonical

if TYPE_CHECKING:
    from hushmine.group import Member

JobT = TypeVar("JobT", bound=JobSettings)

_EVERYTHING, _AS_DETECTED = Selection(), ReadOptions()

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
    selection: Selection = _EVERYTHING
    asked: ReadOptions = _AS_DETECTED
    """The reading options as given, before the selection's columns were added."""

    def job(self, settings: type[JobT], /, **given: Any) -> JobT:
        """A job from its settings by name, with the defaults that follow from this data."""
        if given.get("min_cell") is None:
            given["min_cell"] = self.default_min_cell
        return self.completed(build(settings, **given))

    def completed(self, job: JobT) -> JobT:
        """The job with all that only the data can say, such as which columns are categories."""
        kind = kind_of(job)
        if kind.reads != "table":
            return self._completed_for_baskets(job)
        selection, columns = job.selection, kind.columns(job)
        _require_types_alike(
            self.data, [name for name in columns if not selection.is_category(name)]
        )
        for table in self.data:
            selection = resolved(selection, table, columns)
        return job.but(selection=selection)

    def _completed_for_baskets(self, job: JobT) -> JobT:
        first: Baskets = self.data[0]
        # In a group, whether there are blanks is a secret, so every shared column is asked about.
        has_blanks = self.mode == "group" or any(one.blanks for one in self.data)
        columns = sorted(set(first.item_columns).intersection(first.columns)) if has_blanks else []
        blank_columns = distinct_columns(columns)[: limits.MAX_COLUMNS]
        return job.but(case_sensitive=first.case_sensitive, blank_columns=blank_columns)

    def columns(self, asked: Sequence[str] | None = None, *, text: bool = False) -> tuple[str, ...]:
        """A table job's columns, as the first source spells them.

        By default they are the numbers and the selection's categories, and with `text` all.
        """
        first: Table = self.data[0]
        if asked := asked or self.asked.columns:
            spelling = {canonical(name): name for name in first.columns}
            return tuple(spelling.get(canonical(name), name) for name in asked)
        wanted = set(map(canonical, self.selection.categories))
        for table in self.data:
            wanted.update(map(canonical, [*table.numbers, *(table.levels if text else ())]))
        wanted.difference_update(map(canonical, [*self.asked.exclude, self.selection.person or ""]))
        if chosen := tuple(name for name in first.columns if canonical(name) in wanted):
            return chosen
        raise InputError(
            f"{first.name} has no numeric column. Name the categories to use with --columns; "
            "`hushmine inspect` shows how it is read."
        )


def reading_for(
    options: ReadOptions, selection: Selection, also: Sequence[str] = ()
) -> ReadOptions:
    """The options for a table, widened to the columns that a selection or a job needs besides."""
    needed = [*selection.columns, *also]
    has_type = {canonical(name) for name, _ in options.types}
    has_type.update(map(canonical, selection.number_columns))
    # As a category, a column of codes such as 1, 2 and 2a reads whole.
    types = [(name, "category") for name in selection.categories if canonical(name) not in has_type]
    kept = set(map(canonical, [*needed, selection.person or ""]))
    return msgspec.structs.replace(
        options,
        columns=distinct_columns([*options.columns, *needed]) if options.columns else (),
        exclude=tuple(name for name in options.exclude if canonical(name) not in kept),
        types=(*options.types, *dict(types).items()),
    )


def local_backend(
    sources: Sequence[Any],
    kind: Kind,
    options: ReadOptions,
    selection: Selection,
    also: Sequence[str] = (),
) -> Backend:
    read: _Reader = read_table if kind == "table" else read_baskets
    widened = reading_for(options, selection, also) if kind == "table" else options
    if len(sources) == 1:
        alone, reading = read(sources[0], widened)
        return replace(backend_on([alone], [reading], selection), asked=options)
    check_size(len(sources))
    sites = (_read_site(read, one, widened, f"site {n}") for n, one in enumerate(sources, 1))
    data, readings = zip(*sites, strict=True)
    _require_headers_alike(data, readings)
    if kind == "table":
        _require_same_columns(data)
    return replace(backend_on(data, readings, selection), asked=options)


def backend_on(
    data: Sequence[Data], readings: Sequence[Reading], selection: Selection = _EVERYTHING
) -> Backend:
    return Backend(
        "alone" if len(data) == 1 else "rehearsal",
        data,
        readings,
        default_min_cell(len(data)),
        lambda job, feedback: run_local(job, data, feedback),
        partial(_local_plan, data),
        selection=selection,
    )


def _local_plan(data: Sequence[Data], job: JobSettings) -> disclosure.Sheet:
    where = "Mined alone" if len(data) == 1 else "A rehearsal on this machine, one member each"
    who = {"Who takes part": [f"{where}: {', '.join(one.name for one in data)}."]}
    return disclosure.sheet(job, len(data), who, {})


def group_backend(
    member: "Member", dataset: str, kind: Kind, timeout: float, selection: Selection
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
        selection,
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
            if extra := [name for name in holder.numbers if canonical(name) not in known]:
                raise InputError(
                    f"The sources' numeric columns differ: {holder.name} has "
                    f"{', '.join(map(repr, extra))}, and {other.name} does not. Choose the common "
                    "ones with --columns, or match their names with --rename OLD=NEW."
                )


def _require_types_alike(tables: Sequence[Table], columns: Sequence[str]) -> None:
    """A stray word at one source must not turn a column of numbers into a category at all."""
    numbers = {canonical(name): table for table in tables for name in table.numbers}
    used = set(map(canonical, columns)).intersection(numbers)
    for table in tables:
        for name in table.levels.keys() - table.booleans:
            if canonical(name) in used:
                raise InputError(
                    f"The column {name!r} holds text in {table.name}, and numbers in "
                    f"{numbers[canonical(name)].name}. Name a mark for a missing value with "
                    "--na-in, or take it as a category with --categorical."
                )
