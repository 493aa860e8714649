"""Rows that are no baskets: totals, a header that comes again, returns."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from hushmine.data import Array
from hushmine.sources.baskets.cells import numbers_in
from hushmine.sources.baskets.evidence import total_labels
from hushmine.sources.baskets.plan import BasketPlan
from hushmine.sources.cells import as_text
from hushmine.sources.numbers import looks_numeric
from hushmine.sources.tables import summaries

TOTAL, HEADER, NO_SALE, NO_KEY = "total", "header", "no sale", "no key"

_END_ROWS = 10
_FOOTER = re.compile(
    r"\(?(?:total:? *\d[\d.,]*(?: \w+)?"
    r"|\d[\d,]* (?:rows|records|baskets)|end of (?:report|file))\)?",
    re.IGNORECASE,
)


@dataclass
class Tally:
    """What chunks held besides items. It is only ever shown locally."""

    left_out: Counter[str] = field(default_factory=Counter)
    """Rows, by cause."""
    labels: set[summaries.Label] = field(default_factory=set)
    """Those of the totals among them."""
    blanks: Counter[str] = field(default_factory=Counter)
    item_names: dict[str, str] = field(default_factory=dict)
    """What SPMF's item numbers stand for."""
    checksum: int = 0

    def add(self, other: "Tally") -> None:
        self.left_out += other.left_out
        self.labels |= other.labels
        self.blanks += other.blanks
        self.item_names |= other.item_names
        self.checksum = (self.checksum + other.checksum) % 2**64

    def leave_out(self, cause: str, kept: Array, rows: Array) -> None:
        self.left_out[cause] += int(np.count_nonzero(kept & rows))
        kept &= ~rows


def is_footer(cells: list[str]) -> bool:
    """Whether a last line sums up the baskets above it."""
    cells = [cell.strip() for cell in cells if cell.strip()]
    if len(cells) > 1 and summaries.is_plain(cells[0]) and all(map(looks_numeric, cells[1:])):
        return True
    return _FOOTER.fullmatch(" ".join(cells)) is not None


def data_rows(plan: BasketPlan, frame: pl.DataFrame, tally: Tally) -> Array:
    """A flag for each row of a frame whose columns have names."""
    kept = np.ones(frame.height, np.bool_)
    assert plan.columns is not None
    first = frame[plan.columns[0]]
    if first.dtype == pl.String and (first == first.name).any():
        own_name = (as_text(column).fill_null(column.name) == column.name for column in frame)
        tally.leave_out(HEADER, kept, np.logical_and.reduce([first.is_not_null(), *own_name]))
    if plan.has_totals or _ends_have_labels(frame):
        tally.leave_out(TOTAL, kept, _totals(plan, frame, tally))
    if plan.quantity:
        amounts = numbers_in(frame[plan.quantity], plan.options)
        is_unsold = (amounts <= 0).fill_null(False).to_numpy()
        is_unnamed = as_text(first).is_null() & amounts.is_not_null()
        tally.leave_out(NO_SALE, kept, is_unsold | is_unnamed.to_numpy())
    return kept


def _ends_have_labels(frame: pl.DataFrame) -> bool:
    rows = [*frame.head(1).rows(), *frame.tail(_END_ROWS).rows()]
    return bool(total_labels({cell for row in rows for cell in row if isinstance(cell, str)}))


def _totals(plan: BasketPlan, frame: pl.DataFrame, tally: Tally) -> Array:
    """The word alone proves nothing among categories or items, but no key is called Total."""
    assert plan.columns is not None
    keys = [name for name in plan.ids if name in frame.columns]
    lacks_keys = _all_blank(frame, keys) & bool(keys)
    lacks_items = _all_blank(frame, plan.columns)
    found = summaries.candidates(frame)
    confirmed: set[summaries.Label] = set()
    if plan.options.fixed:
        confirmed = set(plan.options.fixed.summary_labels)
    elif found and plan.layout in ("onehot", "table"):
        confirmed = _confirmed(plan, frame, found)
    totals = np.zeros(frame.height, np.bool_)
    for label, rows in found:
        column, is_plain = label[0], summaries.is_plain(label[1])
        is_among_flags = plan.layout == "onehot" and column in plan.columns
        if label in confirmed:
            tally.labels.add(label)
        if label in confirmed or is_among_flags or (is_plain and column in keys):
            totals[rows] = True
        elif column in keys or (is_plain and column not in plan.columns):
            totals[rows] |= lacks_items[rows] | lacks_keys[rows]
        elif is_plain:
            totals[rows] |= lacks_keys[rows]
    return totals


def _all_blank(frame: pl.DataFrame, names: list[str] | tuple[str, ...]) -> Array:
    blank = np.ones(frame.height, np.bool_)
    for name in names:
        column = frame[name]
        blank &= (as_text(column) if column.dtype == pl.String else column).is_null().to_numpy()
    return blank


def _confirmed(
    plan: BasketPlan, frame: pl.DataFrame, found: list[summaries.Candidate]
) -> set[summaries.Label]:
    numbers, others = [np.empty((frame.height, 0))], {}
    for column in frame:
        text, parsed = as_text(column), numbers_in(column, plan.options)
        if 2 * parsed.count() > text.count():
            numbers.append(parsed.to_numpy()[:, None])
        else:
            others[column.name] = (text.is_not_null() & parsed.is_null()).to_numpy()
    return summaries.confirmed(found, np.hstack(numbers), others)
