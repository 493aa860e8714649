"""One chunk as baskets, in each layout that has a basket to a row."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from hushmine.data import Array, Ints, RowChoice
from hushmine.sources.baskets import cleaning, dialects, lists, onehot, raw
from hushmine.sources.baskets.cells import items_in, levels_in, numbers_in
from hushmine.sources.baskets.choice import chosen
from hushmine.sources.baskets.cleaning import Tally
from hushmine.sources.baskets.plan import BasketPlan
from hushmine.sources.baskets.raw import RawBaskets
from hushmine.sources.cells import as_grid, blank_rows, column_of
from hushmine.sources.chunks import Chunk, RowError
from hushmine.sources.formats.delimited import DelimitedChunk, records

_LAST_LINES = 3
_NOBODY = np.zeros(0, np.int64)

Occurrences = tuple[Array, Array, list[str]]


class Rows(NamedTuple):
    baskets: RawBaskets
    people: Ints = _NOBODY
    """Each basket's person, if a selection names a column for that."""


def joined(pieces: list[Rows]) -> Rows:
    baskets, people = zip(*pieces, strict=True)
    return Rows(raw.joined(list(baskets)), np.concatenate(people))


def baskets_in(
    plan: BasketPlan, choice: RowChoice | None, chunk: Chunk, tally: Tally
) -> tuple[Rows, int]:
    """The baskets, and the number of rows that they came from."""
    if plan.columns is not None:
        frame = chunk.frame()
        return _from_frame(plan, choice, frame, cleaning.data_rows(plan, frame, tally), tally), len(
            frame
        )
    if isinstance(chunk, DelimitedChunk):
        found, height = _from_lines(plan, choice, chunk, tally)
    else:
        frame = chunk.frame()
        frame = frame.rename(dict(zip(frame.columns, plan.leading, strict=False)))
        found, height = (
            _from_frame(plan, choice, frame, _sheet_lines(plan, frame, tally), tally),
            len(frame),
        )
    if plan.has_amounts:
        names = list(map(dialects.without_amount, found.baskets.names))
        found = found._replace(baskets=found.baskets._replace(names=names))
    return found, height


def _from_lines(
    plan: BasketPlan, choice: RowChoice | None, chunk: DelimitedChunk, tally: Tally
) -> tuple[Rows, int]:
    data, skipped = _data_lines(plan, chunk, tally), len(plan.leading)
    if b'"' not in data and not plan.separator and not choice:
        found, height = raw.from_text(data, chunk.separator, skipped)
        return Rows(found), height
    lines = list(records(data, chunk.separator))
    rows = [row for row in lines if any(map(str.strip, row))]
    if not plan.separator and not choice:
        return Rows(raw.from_lists([row[skipped:] for row in rows])), len(lines)
    columns = {
        name: pl.Series([row[place] if place < len(row) else None for row in rows], dtype=pl.String)
        for place, name in enumerate(plan.leading)
    }
    if plan.separator:
        items = pl.Series(
            [lists.rejoined(row[skipped:], plan.separator) for row in rows], dtype=pl.String
        )
    else:
        items = column_of([row[skipped:] for row in rows])
    frame = pl.DataFrame(columns | {"": items})
    return _from_frame(plan, choice, frame, np.ones(len(rows), np.bool_), tally, False), len(lines)


def _data_lines(plan: BasketPlan, chunk: DelimitedChunk, tally: Tally) -> bytes:
    """The chunk's text, with each line blanked that is no basket."""
    data, mark = chunk.data, chunk.separator
    if (place := data.find(b"\0")) >= 0:
        raise RowError("it holds a NUL byte. Check --encoding.", data.count(b"\n", 0, place))
    if mark == " ":
        data, tally.item_names = dialects.without_remarks(data)
    if any(plan.header) and max(plan.header, key=len).encode() in data:
        cells = (f'"?{re.escape(name)}"?' for name in plan.header)
        line = "^ *" + f" *{re.escape(mark)} *".join(cells) + " *\r?$"
        data, tally.left_out[cleaning.HEADER] = re.subn(line.encode(), b"", data, flags=re.M)
    end = len(data)
    for _ in range(_LAST_LINES):
        start = data.rfind(b"\n", 0, max(0, end - 1)) + 1
        if cleaning.is_footer(data[start:end].decode().replace('"', "").split(mark)) and start:
            tally.left_out[cleaning.TOTAL] += 1
            data = data[:start] + b"\n" + data[end:]
        end = start
    return data


def _sheet_lines(plan: BasketPlan, frame: pl.DataFrame, tally: Tally) -> Array:
    kept, is_footer = np.ones(frame.height, np.bool_), np.zeros(frame.height, np.bool_)
    last = as_grid(frame.tail(_LAST_LINES))
    is_footer[frame.height - len(last) :] = list(map(cleaning.is_footer, last))
    tally.leave_out(cleaning.TOTAL, kept, is_footer)
    if plan.header:
        named = zip(frame, plan.header, strict=False)
        same = [column.cast(pl.String).fill_null("") == name for column, name in named]
        tally.leave_out(cleaning.HEADER, kept, np.logical_and.reduce(same))
    return kept


def _from_frame(
    plan: BasketPlan,
    choice: RowChoice | None,
    frame: pl.DataFrame,
    kept: Array,
    tally: Tally,
    may_be_blank: bool = True,
) -> Rows:
    if plan.has_blank_rows and may_be_blank:
        kept &= ~blank_rows(frame)
    if plan.layout == "onehot" and _ends_with_sums(plan, frame, kept, tally):
        tally.leave_out(cleaning.TOTAL, kept, np.arange(len(kept)) == np.flatnonzero(kept)[-1])
    frame = frame if kept.all() else frame.filter(kept)
    picked = chosen(choice, plan, frame, tally) if choice else None
    try:
        found = _baskets(plan, picked.frame if picked else frame, tally)
    except RowError as error:
        raise RowError(str(error), int(np.flatnonzero(kept)[error.row])) from None
    if not choice or not picked:
        return Rows(found)
    own = np.repeat(np.arange(frame.height), np.diff(found.offsets)), found.codes, found.names
    rows, codes, names = _together([own, *(items_in(items, None) for items in picked.added)])
    held = picked.kept[rows]
    if choice.keeps_places:
        return Rows(raw.from_pairs(rows[held], codes[held], names, frame.height))
    places = np.cumsum(picked.kept) - 1
    found = raw.from_pairs(places[rows[held]], codes[held], names, int(picked.kept.sum()))
    return Rows(found, picked.people[picked.kept])


def _ends_with_sums(plan: BasketPlan, frame: pl.DataFrame, kept: Array, tally: Tally) -> bool:
    """Whether the last row, with no label, counts the flags above it."""
    places = np.flatnonzero(kept)
    if len(places) < (1 if plan.options.fixed else 4):
        return False
    assert plan.columns is not None
    last = frame.row(int(places[-1]), named=True)
    cells = pl.Series([str(last[name]) for name in plan.columns])
    sums = cells.cast(pl.Float64, strict=False).fill_null(0).to_numpy()
    if np.count_nonzero(sums > 1) < 2:
        return False
    label = ("", ",".join(cells))
    if plan.options.fixed:  # Once pinned, no other row may decide.
        return label in plan.options.fixed.summary_labels
    above = (frame[name].gather(places[:-1]) for name in plan.columns)
    is_sums = all(
        numbers_in(column, plan.options).sum() == total
        for column, total in zip(above, sums, strict=True)
    )
    if is_sums:
        tally.labels.add(label)
    return is_sums


def _baskets(plan: BasketPlan, frame: pl.DataFrame, tally: Tally) -> RawBaskets:
    by_name = frame.to_dict()
    names = frame.columns[len(plan.leading) :] if plan.columns is None else plan.columns
    columns = [by_name[name] for name in names if name in by_name]
    if plan.layout == "onehot":
        found, blanks = onehot.baskets_in(columns, plan.options)
        tally.blanks.update({c.name: n for c, n in zip(columns, blanks, strict=True) if n})
        return found
    if plan.layout == "table":
        pieces = [_categories(column, plan, tally) for column in columns]
    else:
        pieces = [_listed(column, plan) for column in columns]
    return raw.from_pairs(*_together(pieces), frame.height)


def _listed(column: pl.Series, plan: BasketPlan) -> Occurrences:
    rows, codes, names = items_in(column, plan.separator)
    if plan.options.na_in:
        marks = plan.options.marks(column.name)
        names = ["" if name in marks else name for name in names]
    return rows, codes, names


def _categories(column: pl.Series, plan: BasketPlan, tally: Tally) -> Occurrences:
    if column.dtype in (pl.List, pl.Array):
        rows, codes, levels = items_in(column, None)
    else:
        codes, levels = levels_in(column, plan.options)
        rows = np.flatnonzero(codes >= 0)
        if len(rows) < len(codes):
            tally.blanks[column.name] += len(codes) - len(rows)
            codes = codes[rows]
    return rows, codes, [f"{column.name}={level}" for level in levels]


def _together(pieces: list[Occurrences]) -> Occurrences:
    rows, codes = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    names: list[str] = []
    for own_rows, own_codes, own_names in pieces:
        rows.append(own_rows)
        codes.append(own_codes + len(names))
        names += own_names
    return np.concatenate(rows), np.concatenate(codes), names
