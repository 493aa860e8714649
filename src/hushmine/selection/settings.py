"""Which rows a job uses, and how it reads their values."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

import msgspec

from hushmine import limits
from hushmine.errors import InputError
from hushmine.selection import grammar
from hushmine.selection.terms import ORDERINGS, Band, Condition, Levels, Range, require_name
from hushmine.selection.values import number_text
from hushmine.settings import Setting, require_between, require_one_of
from hushmine.text import canonical, counted

Missing = Literal["keep", "drop"]
Term = TypeVar("Term", Band, Levels, Range)

SECTION = "Selection"
LEFT_OUT = {
    "where": "did not meet the conditions",
    "missing": "had a gap",
    "person": "named no person, or passed the limit for one",
}
"""The causes in `Table.left_out`, each with the words that follow "12 rows"."""


class Selection(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A few typed values that travel with the job. The default keeps every row as it is.

    No term can get around the noise, since each decides from one row, or one person's rows. So a
    noisy job may vary them under a standing approval.
    """

    where: Annotated[
        tuple[Condition, ...],
        Setting(
            "Conditions",
            'Use only rows that meet this: "age >= 18", "site in a,b", "chol is present".',
            section=SECTION,
            metavar="CONDITION",
            parse=grammar.parse_condition,
            show=grammar.show_condition,
            may_vary="noisy",
        ),
    ] = ()
    categorical: Annotated[
        tuple[str, ...],
        Setting(
            "Categories",
            "Columns of codes to treat as categories. A column of text is one already.",
            section=SECTION,
            metavar="A,B",
            comma_separated=True,
            may_vary="noisy",
        ),
    ] = ()
    levels: Annotated[
        tuple[Levels, ...],
        Setting(
            "Levels",
            "A category's levels. Any other value is missing.",
            section=SECTION,
            metavar="COL=A,B",
            parse=grammar.parse_levels,
            show=grammar.show_levels,
            may_vary="noisy",
        ),
    ] = ()
    ranges: Annotated[
        tuple[Range, ...],
        Setting(
            "Valid ranges",
            "A column's valid values. Any other is missing.",
            option="--range",
            section=SECTION,
            metavar="COL=LO..HI",
            parse=grammar.parse_range,
            show=grammar.show_range,
            may_vary="noisy",
        ),
    ] = ()
    log: Annotated[
        tuple[str, ...],
        Setting(
            "Logged columns",
            "Work on log(1 + x). A negative value is missing.",
            section=SECTION,
            metavar="A,B",
            comma_separated=True,
            may_vary="noisy",
        ),
    ] = ()
    bands: Annotated[
        tuple[Band, ...],
        Setting(
            "Bands",
            "Cut a number into categories: age=40,65 gives <40, 40-65 and >=65.",
            option="--band",
            section=SECTION,
            metavar="COL=CUTS",
            parse=grammar.parse_band,
            show=grammar.show_band,
            may_vary="noisy",
        ),
    ] = ()
    missing: Annotated[
        Missing,
        Setting(
            "Rows with gaps",
            "Keep or drop the rows that have a gap in the job's columns.",
            section=SECTION,
            may_vary="noisy",
        ),
    ] = "keep"
    person: Annotated[
        str | None,
        Setting(
            "Person",
            "Protect people, not rows: the column that says whose row it is.",
            section=SECTION,
            metavar="COL",
            may_vary="noisy",
        ),
    ] = None
    per_person: Annotated[
        int,
        Setting(
            "Most rows for each person",
            "With --person, use at most this many rows or baskets of each.",
            section=SECTION,
            metavar="N",
            may_vary="noisy",
        ),
    ] = 1

    def __post_init__(self) -> None:
        require_one_of("missing", self.missing, get_args(Missing))
        require_between("per_person", self.per_person, 1, limits.MAX_PER_PERSON)
        require_between("The number of conditions", len(self.where), 0, limits.MAX_CONDITIONS)
        if self.person is not None:
            require_name(self.person)
        elif self.per_person != 1:
            raise InputError("--per-person needs --person, the column that says whose row it is.")
        for name in (*self.categorical, *self.log):
            require_name(name)
        _distinct("--categorical", self.categorical)
        _distinct("--range", _columns(self.ranges))
        with_levels = _distinct("--levels", _columns(self.levels))
        banded = _distinct("--band", _columns(self.bands))
        logged = _distinct("--log", self.log)
        if both := with_levels.keys() & banded:
            raise InputError(f"{banded[min(both)]!r} has --band and --levels. Use one of them.")
        if both := logged.keys() & map(canonical, self.categories):
            raise InputError(f"{logged[min(both)]!r} is a category, so it cannot go under --log.")

    def but(self, **changes: Any) -> Self:
        """The selection with some fields changed, checked afresh."""
        return type(self)(**msgspec.structs.asdict(self) | changes)

    @property
    def categories(self) -> tuple[str, ...]:
        return (*self.categorical, *_columns(self.levels), *_columns(self.bands))

    @property
    def columns(self) -> tuple[str, ...]:
        """Each column whose values are tested or changed, once. `person` is not among them."""
        named = (*_columns(self.where), *self.categories, *_columns(self.ranges), *self.log)
        return distinct_columns(named)

    @property
    def number_columns(self) -> tuple[str, ...]:
        """Those that it compares, bounds, logs or cuts."""
        compared = (condition for condition in self.where if condition.operator in ORDERINGS)
        return distinct_columns((*_columns((*compared, *self.ranges, *self.bands)), *self.log))

    def is_category(self, column: str) -> bool:
        return canonical(column) in map(canonical, self.categories)

    def is_logged(self, column: str) -> bool:
        return canonical(column) in map(canonical, self.log)

    def range_of(self, column: str) -> Range | None:
        return _term_for(column, self.ranges)

    def known_range(self, column: str) -> tuple[float, float] | None:
        """What the job alone says of where a number lies, after any logarithm."""
        valid = self.range_of(column)
        if valid is None or self.is_category(column):
            return None
        if self.is_logged(column):
            return math.log1p(max(valid.low, 0)), math.log1p(max(valid.high, 0))
        return valid.low, valid.high

    def band_of(self, column: str) -> Band | None:
        return _term_for(column, self.bands)

    def given_levels(self, column: str) -> tuple[str, ...] | None:
        given = _term_for(column, self.levels)
        return None if given is None else given.names

    def levels_of(self, column: str) -> tuple[str, ...] | None:
        """A category's levels, if the job itself says what they are."""
        band = self.band_of(column)
        return self.given_levels(column) if band is None else band.names

    def left_out_causes(self, is_noisy: bool) -> tuple[str, ...]:
        """The counts of `Table.left_out` that can be above 0, and that a job may pool.

        One person can move the count for "person" by any amount, so no noise would cover it.
        """
        applies = {
            "where": bool(self.where),
            "missing": self.missing == "drop",
            "person": self.person is not None and not is_noisy,
        }
        return tuple(cause for cause in LEFT_OUT if applies[cause])

    def in_words(self) -> list[str]:
        """Sentences for a result's reader. There are none for the default."""
        lines = []
        if self.where:
            conditions = " and ".join(map(grammar.show_condition, self.where))
            lines.append(f"Only rows with {conditions} are used.")
        valid = [f"{r.column} {number_text(r.low)} to {number_text(r.high)}" for r in self.ranges]
        valid += [f"{given.column} {', '.join(given.names)}" for given in self.levels]
        if valid:
            lines.append(f"Valid values are: {'; '.join(valid)}. Any other counts as missing.")
        if self.log:
            lines.append(f"Taken as log(1 + x): {', '.join(self.log)}.")
        lines += [f"{band.column} is cut into {', '.join(band.names)}." for band in self.bands]
        if self.missing == "drop":
            lines.append("Rows with a gap are left out.")
        if self.person:
            lines.append(f"Each {self.person} counts in {counted(self.per_person, 'row')} at most.")
        return lines


def distinct_columns(names: Iterable[str]) -> tuple[str, ...]:
    """Each column once, under the first spelling given."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(canonical(name), name)
    return tuple(spellings.values())


def _columns(terms: Iterable[Condition | Band | Levels | Range]) -> tuple[str, ...]:
    return tuple(term.column for term in terms)


def _term_for(column: str, terms: tuple[Term, ...]) -> Term | None:
    key = canonical(column)
    return next((term for term in terms if canonical(term.column) == key), None)


def _distinct(option: str, names: tuple[str, ...]) -> Mapping[str, str]:
    """The names by their canonical form."""
    require_between(f"The number of columns under {option}", len(names), 0, limits.MAX_COLUMNS)
    spellings: dict[str, str] = {}
    for name in names:
        if canonical(name) in spellings:
            raise InputError(f"{option} names {name!r} twice. Name each column once.")
        spellings[canonical(name)] = name
    return spellings
