"""Numbering the levels of a table's categories."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hushmine.data import Floats, Table
from hushmine.selection.rules import text_levels
from hushmine.selection.settings import Selection
from hushmine.selection.values import level_key, stored_number


class Renumbering(NamedTuple):
    """In one column, `old[i]` becomes `new[i]`. `old` rises, and lacks no value of the column."""

    place: int
    old: Floats
    new: Floats


def with_levels(table: Table, selection: Selection) -> Table:
    """The table with just the selection's categories in `levels`, each value as its number."""
    levels: dict[str, tuple[str, ...]] = {}
    changes, coded = [], []
    for place, column in enumerate(table.columns):
        given, names = selection.levels_of(column), text_levels(table, column)
        if given is not None:
            levels[column] = given
            if names is not None:
                changes.append(renaming(place, names, given, np.nan))
            elif not selection.band_of(column):
                changes.append(_by_number(place, given))
        elif names is not None:
            levels[column] = names
        elif selection.is_category(column):
            coded.append(place)
    for place, values in zip(coded, _distinct_values(table, coded), strict=True):
        column = table.columns[place]
        names = tuple(table.spell(column, value) for value in values.tolist())
        levels[column] = names
        changes.append(Renumbering(place, values, np.arange(len(names), dtype=np.float64)))
    booleans = frozenset(
        name for name in table.booleans if name not in levels and not selection.is_logged(name)
    )
    return renumbered(replace(table, levels=levels, booleans=booleans), changes)


def _by_number(place: int, names: Sequence[str]) -> Renumbering:
    numbers, first = np.unique([stored_number(name) for name in names], return_index=True)
    is_number = ~np.isnan(numbers)
    return Renumbering(place, numbers[is_number], first[is_number].astype(np.float64))


def renaming(place: int, old: Sequence[str], new: Sequence[str], otherwise: float) -> Renumbering:
    """From one list of levels to another, by name."""
    numbers = {level_key(name): number for number, name in enumerate(new)}
    targets = [numbers.get(level_key(name), otherwise) for name in old]
    return Renumbering(place, np.arange(len(old), dtype=np.float64), np.array(targets, np.float64))


def renumbered(table: Table, changes: Sequence[Renumbering]) -> Table:
    needed = [change for change in changes if not np.array_equal(change.old, change.new)]
    if not needed:
        return table
    return replace(table, rows=table.rows.derive(partial(_renumber, needed)))


def _renumber(changes: Sequence[Renumbering], rows: Floats) -> Floats:
    rows = rows.copy()
    for place, old, new in changes:
        # A gap sorts after every number.
        rows[:, place] = np.append(new, np.nan)[np.searchsorted(old, rows[:, place])]
    return rows


def _distinct_values(table: Table, places: Sequence[int]) -> list[Floats]:
    found = [np.zeros(0)] * len(places)
    for part in table.rows.map(partial(_distinct_in, places)) if places else ():
        found = list(map(np.union1d, found, part))
    return found


def _distinct_in(places: Sequence[int], rows: Floats) -> list[Floats]:
    columns = (np.unique(rows[:, place]) for place in places)
    return [values[~np.isnan(values)] for values in columns]
