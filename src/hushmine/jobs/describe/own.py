"""One member's own exact figures beside the pool's. They never leave the member."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import polars as pl

from hushmine.data import Table
from hushmine.errors import InputError
from hushmine.jobs.columns import levels
from hushmine.jobs.describe.inputs import selected
from hushmine.jobs.describe.program import exactly
from hushmine.jobs.describe.result import STATISTICS, Category, Described, Group, Number
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.secure.joint import LoneJoint
from hushmine.selection.values import level_key

ROWS, SHARE_OF_ROWS, MISSING, SHARE = "rows", "share of rows", "share missing", "share"
_FEWEST_TO_JUDGE = 10
_ODD_SHARE = 0.3
_ODD_RATIO = 3


class Comparison(NamedTuple):
    group: str
    column: str | None
    level: str | None
    figure: str
    own: float | None
    pooled: float | None
    stands_out: bool = False
    """As other units, a code for a missing value or other spellings would make it."""


_SCHEMA = dict(
    zip(Comparison._fields, [*[pl.String] * 4, pl.Float64, pl.Float64, pl.Boolean], strict=True)
)


@dataclass(frozen=True)
class OwnFigures:
    """Worked out only if someone asks."""

    job: DescribeJob
    pooled: Described = field(repr=False)
    source: Table = field(repr=False)

    @cached_property
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(list(self._comparisons()), _SCHEMA, orient="row")

    def _comparisons(self) -> Iterator[Comparison]:
        own = self._described()
        if own is None:
            yield Comparison(self.pooled.groups[0].name, None, None, ROWS, None, self.pooled.rows)
            return
        for at, (mine, pool) in enumerate(zip(own.groups, self.pooled.groups, strict=False)):
            yield Comparison(pool.name, None, None, ROWS, mine.rows, pool.rows)
            if at:
                shares = _share(mine.rows, own.rows), _share(pool.rows, self.pooled.rows)
                yield Comparison(pool.name, None, None, SHARE_OF_ROWS, *shares)
            for column in self.job.columns:
                yield from _compared(mine, pool, column)

    def _described(self) -> Described | None:
        """None if this member has no row, or one too large to add."""
        table, group = selected(self.job, self.source)
        overall = self.pooled.groups[0].columns
        named = {name: list(f.counts) for name, f in overall.items() if isinstance(f, Category)}
        if group:
            named[group] = [one.name for one in self.pooled.groups[1:]]
        for names in named.values():
            if levels.OTHER not in map(level_key, names):
                names.append(levels.OTHER)
        table = levels.recoded(table, named)
        try:
            return (
                exactly(LoneJoint(), self.job, table, group, table.count, 1)
                if table.count
                else None
            )
        except InputError:
            return None


def read_own(path: Path) -> pl.DataFrame:
    """`OwnFigures.frame`, from the CSV file that was kept with a group's result."""
    try:
        return pl.read_csv(path.read_bytes(), schema=_SCHEMA)
    except (pl.exceptions.PolarsError, OSError):
        raise InputError(f"Your own figures in {path} cannot be read. Remove the file.") from None


def _compared(
    mine: Group[Number | Category], pool: Group[Number | Category], column: str
) -> Iterator[Comparison]:
    own, pooled = mine.columns[column], pool.columns[column]
    can_judge = (own.present or 0) >= _FEWEST_TO_JUDGE
    gaps = _share(own.missing, mine.rows), _share(pooled.missing, pool.rows)
    is_odd = (mine.rows or 0) >= _FEWEST_TO_JUDGE and _are_apart(*gaps, _ODD_SHARE)
    yield Comparison(pool.name, column, None, MISSING, *gaps, is_odd)
    if isinstance(own, Number) and isinstance(pooled, Number):
        for name in STATISTICS:
            values = getattr(own, name), getattr(pooled, name)
            is_odd = can_judge and _stands_out(name, own, pooled)
            yield Comparison(pool.name, column, None, name, *values, is_odd)
    elif isinstance(own, Category) and isinstance(pooled, Category):
        for level, count in own.counts.items():
            if count or level in pooled.counts:
                in_pool = _share(pooled.counts.get(level, 0), pooled.present)
                shares = _share(count, own.present), in_pool
                is_odd = can_judge and _are_apart(*shares, _ODD_SHARE)
                yield Comparison(pool.name, column, level, SHARE, *shares, is_odd)


def _stands_out(name: str, own: Number, pooled: Number) -> bool:
    if own.sd is None or pooled.sd is None:
        return False
    margin = pooled.margins[name] or 0
    if name == "sd":
        return not (pooled.sd - margin) / _ODD_RATIO <= own.sd <= (pooled.sd + margin) * _ODD_RATIO
    is_central = name in ("mean", "median")
    return is_central and _are_apart(getattr(own, name), getattr(pooled, name), pooled.sd + margin)


def _share(part: int | None, whole: int | None) -> float | None:
    return part / whole if whole and part is not None else None


def _are_apart(own: float | None, pooled: float | None, distance: float) -> bool:
    return own is not None and pooled is not None and abs(own - pooled) > distance
