"""What each column holds, and what looks amiss in it. For the member's own eyes only."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from shlex import quote
from typing import Literal, NamedTuple

import numpy as np

from hushmine.data import NO_KEY, Array, Floats, Ints, Table, add_up
from hushmine.errors import InputError
from hushmine.sources.options import ColumnType
from hushmine.sources.reading import Reading
from hushmine.text import counted, listed, value_name

_SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 2**22
_EXAMPLES = 3
_CODED_LEVELS = 7
_ID_BUCKETS = 2**21
_NINES = [99.0, 999.0, 9999.0, 99999.0, 999999.0, 999.9, 99.9]
_NEGATIVE_CODES = [-1.0, -7.0, -8.0, -9.0, -77.0, -88.0, *(-code for code in _NINES)]
# A 0 in any of these is a value that nobody measured.
_NEVER_ZERO = {"chol", "cholesterol", "bmi", "glucose", "sbp", "dbp", "systolic", "diastolic"}
_NO_ANSWER = {"-", "--", "unknown", "missing", "na", "n/a", "n.a.", "null", "not recorded"}


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    role: Literal["number", "category", "skipped"]
    type: ColumnType
    reason: str = ""
    """Why it is skipped."""
    present: int | None = None
    missing: int | None = None
    least: float | None = None
    median: float | None = None
    """Of evenly spaced rows, in a large table."""
    mean: float | None = None
    greatest: float | None = None
    levels: tuple[tuple[str, int], ...] = ()
    """With their counts, the commonest first."""
    examples: tuple[str, ...] = ()
    likely_codes: tuple[str, ...] = ()
    """Values that probably mean missing, as --na-in takes them."""
    looks_coded: bool = False
    """Whether these numbers are probably a category's codes."""
    repeats: bool = False
    """Whether this id stands in more than one row."""


class _Figures(NamedTuple):
    present: Ints
    least: Floats
    total: Floats
    greatest: Floats


def profile(table: Table, reading: Reading) -> list[ColumnProfile]:
    """Every column of the source, in its order. The hints are added to `reading`'s warnings."""
    figures = _Figures(*map(np.stack, zip(*table.rows.map(_figures), strict=True)))
    step = 1 + table.count // min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(table.columns))
    sample = np.concatenate(list(table.rows.map(partial(_every, step))))
    profiles = {
        name: _used(table, reading, place, figures, sample[:, place])
        for place, name in enumerate(table.columns)
    }
    for name, reason in table.skipped.items():
        kind, examples = reading.types[name], tuple(reading.examples[name])
        repeats = kind == "id" and reason != "unnamed" and _repeats(table, name)
        profiles[name] = ColumnProfile(
            name, "skipped", kind, reason, examples=examples, repeats=repeats
        )
    found = [profiles[name] for name in reading.types if name in profiles]
    reading.warnings += [hint for hint in _hints(found) if hint not in reading.warnings]
    return found


def _figures(rows: Floats) -> _Figures:
    with np.errstate(all="ignore"):
        return _Figures(
            len(rows) - np.isnan(rows).sum(axis=0),
            np.fmin.reduce(rows, initial=np.inf),
            np.nansum(rows, axis=0),
            np.fmax.reduce(rows, initial=-np.inf),
        )


def _every(step: int, rows: Floats) -> Floats:
    return rows[::step].copy()


def _count_levels(place: int, levels: int, rows: Floats) -> Array:
    codes = rows[:, place]
    return np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=levels)


def _used(
    table: Table, reading: Reading, place: int, figures: _Figures, sample: Floats
) -> ColumnProfile:
    name, values = table.columns[place], sample[~np.isnan(sample)]
    present = int(figures.present[:, place].sum())
    found = ColumnProfile(
        name,
        "category" if name in table.levels else "number",
        reading.types[name],
        present=present,
        missing=table.count - present,
        examples=tuple(table.spell(name, value) for value in values[:_EXAMPLES].tolist()),
    )
    if name in table.levels:
        levels = table.levels[name]
        counts = add_up(table.rows, partial(_count_levels, place, len(levels))).tolist()
        ranked = sorted(zip(levels, counts, strict=True), key=lambda level: -level[1])
        codes = [level for level in levels if level.lower() in _NO_ANSWER]
        return replace(found, levels=tuple(ranked), likely_codes=tuple(codes))
    if not present:
        return found
    least, greatest = figures.least[:, place].min(), figures.greatest[:, place].max()
    with np.errstate(all="ignore"):
        mean = figures.total[:, place].sum() / present
        median = float(np.median(values)) if len(values) else None
        likely = _missing_codes(name, values, least, greatest)
    return replace(
        found,
        least=float(least),
        median=median,
        mean=float(mean),
        greatest=float(greatest),
        likely_codes=tuple(map(value_name, likely)),
        looks_coded=looks_coded(values[~np.isin(values, likely)]),
    )


def _missing_codes(name: str, values: Floats, least: float, greatest: float) -> list[float]:
    """A round extreme that stands apart from all other values, as -9 does among ages."""
    codes = [code for code in _NEGATIVE_CODES if code == least or code in values]
    rest = values[~np.isin(values, codes)]
    # -1, 0, 1 is a scale, and other negative values make these ordinary ones.
    if len(rest) and (rest.min() < 0 or (codes == [-1] and rest.max() <= 1)):
        codes = [least] if least in codes and _stands_apart(least, values[values != least]) else []
    rest = values[~np.isin(values, codes)]
    others = rest[rest != greatest]
    is_nine = greatest == 9 and looks_coded(others) and others.max() <= 5
    if is_nine or (greatest in _NINES and _stands_apart(greatest, others)):
        codes.append(greatest)
    if (rest == 0).any() and rest.min() == 0 and _zero_is_no_value(name, rest):
        codes.append(0.0)
    return codes


def _stands_apart(code: float, others: Floats) -> bool:
    if not len(others):
        return True
    gap = max(others.min() - code, code - others.max())
    return bool(gap > 0.25 * np.ptp(others) and gap > 2)


def _zero_is_no_value(name: str, values: Floats) -> bool:
    others = values[values != 0]
    if not len(others):
        return len(values) >= 10 or name.lower() in _NEVER_ZERO
    if len(np.unique(others)) <= _CODED_LEVELS:
        return False
    low, first, third = np.quantile(others, [0.02, 0.25, 0.75])
    return name.lower() in _NEVER_ZERO or bool(low > 1.5 * (third - first))


def looks_coded(values: Floats) -> bool:
    distinct = np.unique(values)
    is_few = 2 <= len(distinct) <= min(_CODED_LEVELS, len(values) // 3)
    return is_few and bool((distinct % 1 == 0).all()) and bool(np.abs(distinct).max() <= 10)


def _repeats(table: Table, name: str) -> bool:
    """In a very large table, a share of the ids speaks for all."""
    try:
        keys = table.keys(name)
    except InputError:
        return False
    some = np.concatenate(list(keys.map(partial(_share_of, 1 + table.count // _ID_BUCKETS))))
    return len(np.unique(some)) < len(some)


def _share_of(divisor: int, keys: Ints) -> Ints:
    return np.asarray(keys[(keys != NO_KEY) & (keys % divisor == 0)])


def _hints(profiles: list[ColumnProfile]) -> Iterator[str]:
    columns: dict[str, list[str]] = {}
    for column in profiles:
        for code in column.likely_codes:
            columns.setdefault(code, []).append(column.name)
    for code, names in columns.items():
        remedy = f"--na-in {quote(f'{names[0]}={code}')}"
        if len(names) > 1:
            remedy += " and so on" if code == "0" else f" and so on, or --na={quote(code)} for all"
        yield f"{code} may mean missing in {listed(names)}. If so, use {remedy}"
    if coded := [column.name for column in profiles if column.looks_coded]:
        yield (
            f"{counted(len(coded), 'column')} with a few whole values may hold categories: "
            f"{listed(coded)}. If so, name them in a job's --categorical"
        )
    for column in profiles:
        if column.repeats:
            yield (
                f"ids repeat in {column.name}. A job protects each row, not each person, "
                f"unless it has --person {quote(column.name)}"
            )
