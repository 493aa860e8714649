"""Applying a selection to one member's table.

What becomes of a row depends on that row alone, or under `person` on that person's rows. No value
can raise an error, since the other members would see the job stop. What looks wrong is only noted.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hushmine.data import Array, Floats, Ints, RowIndex, Shard, Table
from hushmine.selection import people
from hushmine.selection.categories import with_levels
from hushmine.selection.grammar import show_condition
from hushmine.selection.rules import Output, RowTest, column_of, output_of, row_test
from hushmine.selection.schema import places_of, require_types, schema_of
from hushmine.selection.settings import LEFT_OUT, Selection
from hushmine.text import counted

# A row's fate. Those after KEPT are in the order of LEFT_OUT.
KEPT, FAILS_CONDITION, HAS_GAP, OVER_LIMIT = range(4)

Judged = tuple[Floats, Array]
"""A part's rows, and the fate of each."""


def select(
    table: Table,
    selection: Selection,
    columns: Sequence[str],
    note: Callable[[str], None] = lambda _text: None,
) -> Table:
    """The kept rows under these columns, as the selection reads them.

    With no rule to apply, the rows are not copied. `left_out` has each row that was not kept under
    one cause. The rows kept and those under "where" and "missing" together hold at most
    `per_person` of any one person's.
    """
    plan = _Plan.of(table, selection, columns)
    require_types(selection, table, columns)
    left_out = dict.fromkeys(LEFT_OUT, 0)
    if plan.changes_nothing and selection.person is None:
        chosen = table.select(columns)
    else:
        judged = _judged(table, selection, plan)
        fates = _total(judged.map(_count_fates), OVER_LIMIT + 1)
        left_out = dict(zip(LEFT_OUT, fates[1:].tolist(), strict=True))
        chosen = replace(
            schema_of(table, columns),
            count=int(fates[KEPT]),
            rows=judged.derive(plan.kept_values),
            index=partial(_index, table, judged),
            may_have_gaps=selection.missing == "keep" and plan.may_leave_gaps,
            skipped_keys=None,
        )
        for text in _notes(table, selection, columns, plan, left_out):
            note(text)
    return with_levels(replace(chosen, left_out=left_out), selection)


@dataclass(frozen=True)
class _Plan:
    tests: Sequence[RowTest]
    outputs: Sequence[Output]
    may_leave_gaps: bool
    drops_gaps: bool

    @staticmethod
    def of(table: Table, selection: Selection, columns: Sequence[str]) -> "_Plan":
        tested = places_of(table, [condition.column for condition in selection.where])
        tests = [
            row_test(column_of(table, selection, place), condition)
            for place, condition in zip(tested, selection.where, strict=True)
        ]
        outputs = [output_of(table, selection, place) for place in places_of(table, columns)]
        gaps = table.may_have_gaps or any(output.is_changed for output in outputs)
        return _Plan(tests, outputs, gaps, gaps and selection.missing == "drop")

    @property
    def changes_nothing(self) -> bool:
        return not (self.tests or self.drops_gaps or any(one.is_changed for one in self.outputs))

    def fates(self, rows: Floats) -> Array:
        fates = np.zeros(len(rows), np.uint8)
        if self.drops_gaps:
            gaps = np.isnan(rows)[:, self._places].any(axis=1)
            for output in self.outputs:
                if output.is_changed:
                    gaps |= output.gaps(rows)
            fates[gaps] = HAS_GAP
        for test in self.tests:
            np.putmask(fates, ~test.passes(rows), FAILS_CONDITION)
        return fates

    def judged(self, rows: Floats) -> Judged:
        return rows, self.fates(rows)

    def values(self, rows: Floats) -> Floats:
        is_whole = self._places == list(range(rows.shape[1]))
        if is_whole and not any(output.is_changed for output in self.outputs):
            return rows
        values = rows.take(self._places, axis=1)
        for place, output in enumerate(self.outputs):
            if output.is_changed:
                values[:, place] = output.read(rows)
        return values

    def kept_values(self, part: Judged) -> Floats:
        rows, fates = part
        return self.values(rows.compress(fates == KEPT, axis=0) if fates.any() else rows)

    def hashed(self, levels: Sequence[Array | None], rows: Floats) -> tuple[Array, Array]:
        return people.row_hashes(self.values(rows), levels), self.fates(rows)

    def tally(self, rows: Floats) -> Ints:
        """The rows that pass each test, and then the values that each column loses."""
        passed = [np.count_nonzero(test.passes(rows)) for test in self.tests]
        lost = [
            np.count_nonzero(output.gaps(rows) & ~np.isnan(rows[:, output.column.place]))
            if output.is_changed
            else 0
            for output in self.outputs
        ]
        return np.array(passed + lost, np.int64)

    @property
    def _places(self) -> list[int]:
        return [output.column.place for output in self.outputs]


def _judged(table: Table, selection: Selection, plan: _Plan) -> Shard[Judged]:
    if selection.person is None:
        return table.rows.view(plan.judged)
    keys = list(table.keys(selection.person).map(np.asarray))
    if not keys:
        return table.rows.view(plan.judged)
    levels = [
        None if output.column.names is None else people.level_hashes(output.column.names)
        for output in plan.outputs
    ]
    hashed = zip(*table.rows.map(partial(plan.hashed, levels)), strict=True)
    hashes, fates = map(np.concatenate, hashed)
    # A person's usable rows come first. The others fill what is left of the limit, and no more.
    counts = people.within_limit(np.concatenate(keys), hashes, fates, selection.per_person)
    fates[~counts] = OVER_LIMIT
    return table.rows.paired(np.split(fates, np.cumsum(list(map(len, keys)))[:-1]))


def _total(counts: Iterator[Ints], length: int) -> Ints:
    return sum(counts, np.zeros(length, np.int64))


def _count_fates(part: Judged) -> Ints:
    return np.array([np.count_nonzero(part[1] == fate) for fate in range(OVER_LIMIT + 1)])


def _kept(part: Judged) -> Array:
    kept: Array = part[1] == KEPT
    return kept


def _index(table: Table, judged: Shard[Judged]) -> Iterator[RowIndex]:
    for (usable, ids), kept in zip(table.index(), judged.map(_kept), strict=True):
        narrowed = usable.copy()
        narrowed[usable] = kept
        yield RowIndex(narrowed, ids)


def _notes(
    table: Table,
    selection: Selection,
    columns: Sequence[str],
    plan: _Plan,
    left_out: dict[str, int],
) -> Iterator[str]:
    tally = _total(table.rows.map(plan.tally), len(plan.tests) + len(plan.outputs)).tolist()
    for condition, passed in zip(selection.where, tally, strict=False):
        if not passed:
            yield f"No row of {table.name} meets the condition {show_condition(condition)}."
    for name, lost in zip(columns, tally[len(plan.tests) :], strict=True):
        if lost:
            reasons = {
                "outside its range": selection.range_of(name),
                "not among its levels": selection.given_levels(name),
                "negative under --log": selection.is_logged(name),
            }
            why = " or ".join(reason for reason, applies in reasons.items() if applies)
            yield f"In {table.name}, {counted(lost, 'value')} of {name} taken as missing: {why}."
    if causes := [f"{rows:,} {LEFT_OUT[cause]}" for cause, rows in left_out.items() if rows]:
        used = table.count - sum(left_out.values())
        yield f"{table.name} uses {used:,} of {counted(table.count, 'row')}: {'; '.join(causes)}."
