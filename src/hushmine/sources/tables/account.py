"""How a table was read, in words for its member."""

import re
from collections import Counter

import polars as pl

from hushmine.errors import InputError
from hushmine.sources.cells import quoted
from hushmine.sources.columns import words
from hushmine.sources.numbers import having, parse
from hushmine.sources.reading import Reading
from hushmine.sources.tables.parts import Tally
from hushmine.sources.tables.plan import TablePlan
from hushmine.sources.tables.samples import Sample, padded_columns
from hushmine.sources.tables.summaries import is_plain
from hushmine.sources.tables.types import looks_measured
from hushmine.text import counted, listed

_COUNTER_ROWS = 20
_DATE_ROWS = 5
_SERIAL_DAY = re.compile(r"4\d{4}(?:\.0)?")
_RECENT_DAYS = (40_000, 48_000)  # From 2009 to 2031.


def tell_plan(
    plan: TablePlan, samples: dict[str, Sample], reading: Reading, *, chosen: bool
) -> None:
    facts = reading.facts
    if numbers := plan.of_type("number", "percent"):
        facts.append(f"{counted(len(numbers), 'column')} of numbers: {listed(numbers)}")
    if categories := plan.of_type("category", "boolean"):
        facts.append(f"{counted(len(categories), 'column')} of categories: {listed(categories)}")
    if empty := plan.of_type("empty"):
        facts.append(f"no value in {listed(empty)}")
    if plan.skipped:
        facts.append(f"skipped {listed([f'{name} ({why})' for name, why in plan.skipped.items()])}")
    texts = [samples[name].text for name in numbers]
    if plan.decimal == ",":
        facts.append("numbers have a decimal comma")
    elif having(",", texts):
        facts.append("a comma in a number separates thousands (or use --decimal ',')")
    if percent := plan.of_type("percent"):
        facts.append(f"percentages are read as fractions in {listed(percent)}")
    if not chosen:
        reading.warnings += _lookalikes(plan, numbers, samples)


def _may_be_dates(name: str, values: pl.Series) -> bool:
    """By its name, or by a first value and a range that a spreadsheet's day numbers would have."""
    if {"date", "dob"}.intersection(words(name).split()):
        return True
    if len(values) < _DATE_ROWS or not _SERIAL_DAY.fullmatch(str(values[0])):
        return False
    days = values.cast(pl.Float64, strict=False).fill_null(0)
    return days.is_between(*_RECENT_DAYS).all() and (days % 1 == 0).all() and (days % 10 != 0).any()


def _lookalikes(plan: TablePlan, numbers: list[str], samples: dict[str, Sample]) -> list[str]:
    warnings = []
    for name, reason in plan.skipped.items():
        text = samples[name].text
        if reason == "text" and len(text) and looks_measured(samples[name]):
            for example in text.filter(parse(text, ".").is_null()).head(1):
                warnings.append(
                    f"column {name!r} is skipped because of text such as {quoted(example)}. "
                    "If it is a measurement, leave only numbers in it, or name marks with --na"
                )
    if dates := [name for name in numbers if _may_be_dates(name, samples[name].values)]:
        warnings.append(f"{listed(dates)} may hold dates as numbers. If so, use --exclude")
    if codes := [text.name for text in padded_columns(numbers, samples)]:
        warnings.append(
            f"{listed(codes)} may hold codes, such as 007. If so, use --categorical or --exclude"
        )
    for name in numbers[:1]:
        first = samples[name].values.cast(pl.Float64, strict=False)
        if len(first) >= _COUNTER_ROWS and (first.diff().slice(1).fill_null(0) == 1).all():
            warnings.append(
                f"column {name!r} counts the rows. If it is no measurement, name it with --id"
            )
    return warnings


def tell_rows(tally: Tally, reading: Reading) -> None:
    tell_gaps(reading, tally.rows, tally.gaps)
    if tally.blank:
        reading.facts.append(f"passed over {counted(tally.blank, 'empty row')}")
    if tally.others.headers:
        reading.facts.append(f"passed over {counted(tally.others.headers, 'repeated header')}")
    if tally.others.summaries:
        labels = listed(list(dict.fromkeys(quoted(text) for _, text in tally.others.summaries)))
        rows = counted(tally.others.summaries.total(), "row")
        reading.warnings.append(f"left out {rows} of totals or averages, labelled {labels}")
    for (column, text), count in tally.others.lookalikes.items():
        if count == 1 and is_plain(text):
            reading.warnings.append(
                f"the row with {quoted(text)} in column {column!r} is kept as data. "
                "If it sums up other rows, remove it"
            )


def tell_gaps(reading: Reading, rows: int, gaps: Counter[str]) -> None:
    if not rows:
        raise InputError(f"{reading.name} has no rows.")
    where = listed([f"{count:,} in {name}" for name, count in gaps.most_common() if count])
    reading.facts.append(counted(rows, "row") + (f"; values missing: {where}" if where else ""))
