"""A source as a typed table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from hushmine import limits
from hushmine.data import BOOLEAN_LEVELS, Ints, RowIndex, Shard, Table
from hushmine.errors import InputError
from hushmine.sources.options import Fixed
from hushmine.sources.reading import Reading
from hushmine.sources.shards import spill
from hushmine.sources.shards.placement import parse_all
from hushmine.sources.source import Source
from hushmine.sources.tables import parts
from hushmine.sources.tables.account import tell_plan, tell_rows
from hushmine.sources.tables.parts import Part, Tally
from hushmine.sources.tables.plan import TablePlan, Unsettled, plan_table
from hushmine.sources.tables.samples import Sample, first_samples, samples_throughout
from hushmine.text import canonical

# Past this, what began like a category is judged again, by values from all rows.
_SURPRISING_LEVELS = 1000
_SHOWN_VALUES = 3


def table_from(source: Source) -> Table:
    """The plan comes from the first rows. If they prove too few, it is made again from all."""
    try:
        samples = first_samples(source)
        plan, shard, tally = _read(source, plan_table(source, samples, final=False))
    except Unsettled:
        samples = samples_throughout(source)
        plan, shard, tally = _read(source, plan_table(source, samples, final=True))
    options = source.options
    tell_plan(plan, samples, source.reading, chosen=bool(options.columns))
    tell_rows(tally, source.reading)
    _keep_findings(plan, samples, tally, source.reading)

    levels = {place: parts.in_order(names) for place, names in tally.levels.items()}
    booleans = plan.of_type("boolean")
    # Chosen by name, true and false count as 1 and 0.
    named: dict[str, tuple[str, ...]] = dict.fromkeys(
        () if options.columns else booleans, BOOLEAN_LEVELS
    )
    named |= {plan.used[place]: names for place, names in levels.items()}
    lines = (
        tally.rows
        + tally.others.headers
        + tally.others.summaries.total()
        + tally.blank
        - tally.trailing
    )
    return Table(
        source.name,
        plan.used,
        tally.rows,
        shard.view(partial(parts.rows_under, levels)),
        partial(_index, shard, lines if plan.id is None else limits.MAX_ROWS),
        levels={name: named[name] for name in plan.used if name in named},
        may_have_gaps=tally.gaps.total() > 0,
        empty=frozenset(plan.of_type("empty")),
        booleans=frozenset(booleans),
        widths=plan.widths,
        first_row=source.first_row,
        skipped=plan.skipped,
        skipped_keys=partial(_keys, shard, plan, source.name),
    )


def _read(source: Source, plan: TablePlan) -> tuple[TablePlan, Shard[Part], Tally]:
    tally, told = Tally(), len(source.reading.facts)

    def add(later: Tally) -> None:
        tally.add(later)
        for place, names in tally.levels.items():
            if len(names) > _SURPRISING_LEVELS and plan.used[place] in plan.provisional:
                raise Unsettled("")
            if len(names) > limits.MAX_LEVELS:
                raise InputError(
                    f"{source.name}: column {plan.used[place]!r} has over {limits.MAX_LEVELS:,} "
                    "different values, too many for a category. Leave it out with --exclude."
                )

    source.parse_at_once(plan.plain, plan.decimal, spill.MEMORY_BYTES // 8)
    shard = parse_all(source, partial(parts.parse, plan), add, parts.merge)
    # A label that is a value in one chunk is one in all.
    if (
        plan.summary_labels is None
        and tally.others.summaries.keys() & tally.others.lookalikes.keys()
    ):
        del shard, source.reading.facts[told:]
        labels = frozenset(tally.others.summaries.keys() - tally.others.lookalikes.keys())
        return _read(source, replace(plan, summary_labels=labels))
    return plan, shard, tally


def _keep_findings(
    plan: TablePlan, samples: dict[str, Sample], tally: Tally, reading: Reading
) -> None:
    reading.types = plan.types
    reading.examples = {
        name: [str(value) for value in samples[name].values.head(_SHOWN_VALUES)]
        for name in plan.skipped
    }
    fixed = Fixed(
        tuple(plan.types.items()), tuple(plan.widths.items()), tuple(tally.others.summaries)
    )
    reading.detected |= {"decimal": plan.decimal or ".", "id": plan.id, "fixed": fixed}


def _index(shard: Shard[Part], lines: int) -> Iterator[RowIndex]:
    """Without the blank rows that follow the last of these lines."""
    for where in shard.map(parts.index_of):
        yield where._replace(usable=where.usable[: max(lines, 0)])
        lines -= len(where.usable)


def _keys(shard: Shard[Part], plan: TablePlan, origin: str, column: str) -> Shard[Ints]:
    for name in (plan.id, *plan.keyed):
        if name is not None and canonical(name) == canonical(column):
            return shard.view(partial(parts.keys_in, name, plan.marks[name]))
    raise InputError(
        f"{origin}: column {column!r} was not kept to tell people apart. Name it with --id.",
        public=f"its data has no id column {column!r}",
    )
