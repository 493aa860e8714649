"""The levels of each category that all members share. Rare ones count as "other"."""

import math
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hushmine import limits
from hushmine.data import Floats, Ints, Table
from hushmine.errors import InputError
from hushmine.jobs.names.frequent import frequent_names
from hushmine.jobs.names.hashes import Naming
from hushmine.jobs.settings import JobSettings
from hushmine.privacy.openings import NAME_UNIT, Opening, names_opening
from hushmine.secure.joint import Joint
from hushmine.selection import Selection
from hushmine.selection.categories import renaming, renumbered
from hushmine.selection.values import level_key, number_in
from hushmine.text import canonical, value_name

OTHER = "other"

# Anyone would guess these names, so their pooled counts can be asked for. That takes far fewer
# rows than the test of names, which each member must pass alone.
_CODES = (*map(str, range(21)), "false", "true")
_FIRST_SHARE = 0.3
# In standard deviations of the noise: a code that nobody holds passes once in 300,000 times.
_CODE_BAR, _TEXT_BAR = 4.5, 2.0
_LOCAL_KEY = bytes(32)
_TOO_MANY = f"a category has over {limits.MAX_JOB_LEVELS:,} levels. Use --levels or --band"

CODE_COUNTS = Opening(
    "level codes",
    "For each category, how many rows hold each of the codes 0 to 20, true, false, or other text.",
    sensitivity=math.sqrt,  # The question is the number of columns. A row adds 1 in each.
)
NOISY_NAMES = names_opening(
    "level names", "The names of the levels that some member holds in many rows, but not which."
)
_EXACT = Naming(
    prefixes=Opening(
        "level hash prefixes", "Which beginnings of the levels' coded names reach min_cell rows."
    ),
    counts=Opening(
        "level counts", "The pooled count of each level that has min_cell rows or more."
    ),
    names=Opening("level names", "The names of those levels, and of no others."),
    too_many=lambda: InputError(f"Refused, because {_TOO_MANY}.", public=_TOO_MANY),
)
_DETAILS = Opening(
    "level details",
    "Which letters of those names are mostly capitals, and whether a category has rarer levels.",
)

Held = Sequence[Mapping[str, int]]
"""For each of some categories, this member's count of each level."""


def unknown_categories(selection: Selection, columns: Sequence[str]) -> list[str]:
    """Those whose levels the job must find."""
    return [c for c in columns if selection.is_category(c) and selection.levels_of(c) is None]


def needs_levels(selection: Selection, columns: Sequence[str]) -> bool:
    return bool(unknown_categories(selection, columns))


def openings(job: JobSettings, columns: Sequence[str]) -> tuple[Opening, ...]:
    if not needs_levels(job.selection, columns):
        return ()
    if job.is_noisy:
        return CODE_COUNTS, NOISY_NAMES
    return _EXACT.prefixes, _EXACT.counts, _EXACT.names, _DETAILS


def pooled_levels(
    joint: Joint, job: JobSettings, table: Table, cost: float, name_key: bytes = _LOCAL_KEY
) -> Table:
    """The selected table, with the same `levels` at every member.

    It spends `cost` if it `needs_levels`. Levels that were found end with OTHER: always under
    noise, and in an exact job if any row needs it.
    """
    unknown = unknown_categories(job.selection, table.columns)
    if not unknown:
        return table
    joint.feedback.progress("Finding the levels of the categories")
    held = own_counts(table, unknown)
    if joint.is_noisy:
        found = [[*names, OTHER] for names in _noisy_levels(joint, held, cost)]
    else:
        found = _exact_levels(joint, held, table.count, job.min_cell, name_key)
    levels = dict(zip(unknown, map(_in_order, found), strict=True))
    if max(map(len, levels.values())) > limits.MAX_JOB_LEVELS:
        raise _EXACT.too_many()
    return recoded(table, levels)


def recoded(table: Table, levels: Mapping[str, Sequence[str]]) -> Table:
    """A selected table under these levels. Any other becomes OTHER, or without that a gap."""
    wanted = {canonical(column): tuple(names) for column, names in levels.items()}
    new_levels, changes = dict(table.levels), []
    for place, column in enumerate(table.columns):
        if (names := wanted.get(canonical(column))) is not None:
            keys = list(map(level_key, names))
            otherwise = keys.index(OTHER) if OTHER in keys else np.nan
            changes.append(renaming(place, table.levels[column], names, otherwise))
            new_levels[column] = names
    gaps = table.may_have_gaps or any(np.isnan(change.new).any() for change in changes)
    return renumbered(replace(table, levels=new_levels, may_have_gaps=gaps), changes)


def own_counts(table: Table, columns: Sequence[str]) -> Held:
    sizes = {table.columns.index(column): len(table.levels[column]) for column in columns}
    totals = [np.zeros(size, np.int64) for size in sizes.values()]
    for part in table.rows.map(partial(_count_levels, sizes)):
        totals = list(map(np.add, totals, part))
    return [
        {name: n for name, n in zip(table.levels[column], counts.tolist(), strict=True) if n}
        for column, counts in zip(columns, totals, strict=True)
    ]


def _count_levels(sizes: Mapping[int, int], rows: Floats) -> list[Ints]:
    return [
        np.bincount(np.fmin(rows[:, place], size).astype(np.intp), minlength=size + 1)[:size]
        for place, size in sizes.items()
    ]


def own_code_counts(held: Held) -> Ints:
    """For each category, the count of each code, and then of all other levels."""
    places = {code: place for place, code in enumerate(_CODES)}
    totals = np.zeros((len(held), len(_CODES) + 1), np.int64)
    for line, counts in zip(totals, held, strict=True):
        for name, count in counts.items():
            line[places.get(level_key(name), -1)] += count
    return totals


def own_name_weights(held: Held) -> tuple[list[str], Ints]:
    """Each spelling is a name of its own, since which is commonest depends on other rows."""
    names = [f"{at}:{name}" for at, counts in enumerate(held) for name in counts]
    rows = np.array([count for counts in held for count in counts.values()], np.int64)
    return names, rows * math.floor(NAME_UNIT / math.sqrt(len(held)))


def _noisy_levels(joint: Joint, held: Held, cost: float) -> list[list[str]]:
    """A first look at the codes shows which categories need the test of names."""
    own = own_code_counts(held)
    counts, noise = joint.measure(CODE_COUNTS, len(held), own, cost=cost * _FIRST_SHARE)
    has_text = counts[:, -1] > _TEXT_BAR * noise
    each = cost * (1 - _FIRST_SHARE) / len(held)
    bars = np.full(len(held), _CODE_BAR * noise)
    if coded := np.flatnonzero(~has_text).tolist():
        again = joint.measure(CODE_COUNTS, len(coded), own[coded], cost=each * len(coded))
        counts[coded] = _FIRST_SHARE * counts[coded] + (1 - _FIRST_SHARE) * again.values
        bars[coded] *= math.sqrt(_FIRST_SHARE)
    found = [
        [code for code, count in zip(_CODES, line, strict=False) if count > bar]
        for line, bar in zip(counts, bars, strict=True)
    ]
    if worded := np.flatnonzero(has_text).tolist():
        names, weights = own_name_weights([held[at] for at in worded])
        passed = joint.names(NOISY_NAMES, names, weights, cost=each * len(worded), most=len(worded))
        for at, spellings in zip(worded, _by_category(passed, len(worded)), strict=True):
            found[at] += spellings
    return found


def _exact_levels(
    joint: Joint, held: Held, own_rows: int, min_cell: int, name_key: bytes
) -> list[list[str]]:
    """Names are matched without their capitals. Those are then put back by a majority of rows."""
    (rows,) = joint.sum(np.array([own_rows]), bound=limits.MAX_ROWS, opening=_EXACT.counts).tolist()
    spelled = [
        (f"{at}:{level_key(name)}", f"{at}:{unicodedata.normalize('NFC', value_name(name))}", count)
        for at, counts in enumerate(held)
        for name, count in counts.items()
    ]
    own = Counter[str]()
    for key, _, count in spelled:
        if len(key.encode()) <= limits.MAX_ITEM_BYTES:
            own[key] += count
    keys: list[str] = []
    if rows >= min_cell:
        names, counts = [key.encode() for key in own], np.array(list(own.values()), np.int64)
        keys = frequent_names(joint, _EXACT, names, counts, min_cell, rows, name_key).keys

    # How far capitals lead at each letter. Each member adds `rows`, so that none is negative.
    leads = {key: np.full(len(key), rows) for key in keys}
    rare = np.full(len(held), rows)
    for key, spelling, count in spelled:
        if key not in leads:
            rare[int(key.partition(":")[0])] += count
        elif len(spelling) == len(key):
            leads[key] += [count if letter.isupper() else -count for letter in spelling]
    level = joint.size * rows
    tested = np.concatenate([rare, *leads.values()])
    passed = joint.at_least(tested, level + 1, bound=level + rows + 1, opening=_DETAILS).tolist()
    capitals = iter(passed[len(held) :])
    spellings = [_with_capitals(key, [next(capitals) for _ in key]) for key in keys]
    return [
        [*names, OTHER] if has_rare or not names else names
        for names, has_rare in zip(_by_category(spellings, len(held)), passed, strict=False)
    ]


def _with_capitals(key: str, capitals: Sequence[bool]) -> str:
    spelling = "".join(c.upper() if big else c for c, big in zip(key, capitals, strict=True))
    return spelling if canonical(spelling) == key else key


def _by_category(names: Sequence[str], categories: int) -> list[list[str]]:
    found: dict[str, list[str]] = {str(at): [] for at in range(categories)}
    for name in names:
        at, _, level = name.partition(":")
        found.get(at, []).append(level)
    return list(found.values())


def _in_order(names: Sequence[str]) -> tuple[str, ...]:
    """One spelling of each: numbers by size, then words, then OTHER."""

    def rank(key: str) -> tuple[bool, float, str]:
        number = number_in(key)
        return key == OTHER, math.inf if math.isnan(number) else number, key

    spellings = {level_key(name): name for name in sorted(names, reverse=True)}
    return tuple(spellings[key] for key in sorted(spellings, key=rank))
