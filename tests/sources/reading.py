"""What was read, as plain Python values."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from hushmine.errors import InputError
from hushmine.sources import ReadOptions, read_baskets, read_table


def saved(folder, content, name="data.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def rows_of(table):
    rows = np.concatenate(list(table.rows.map(np.copy)))
    assert rows.shape == (table.count, len(table.columns))
    return rows.tolist()


def ids_of(table):
    return [value for part in table.index() for value in part.ids.to_list()]


def usable_of(table):
    return np.concatenate([part.usable for part in table.index()]).tolist()


def _lists(part):
    return [part.items[a:b].tolist() for a, b in pairwise(part.offsets)]


def baskets_of(baskets):
    """Each basket's spellings, sorted, so that a repeated item would show."""
    assert len(set(baskets.keys)) == len(baskets.keys) == len(baskets.spellings)
    lists = [held for part in baskets.parts.map(_lists) for held in part]
    assert len(lists) == baskets.count
    return [sorted(baskets.spellings[item] for item in held) for held in lists]


def table(source, **options):
    """The numeric columns of the complete rows."""
    found = typed(source, **options)
    found = found.select(found.numbers)
    if not found.may_have_gaps:
        return found
    masks = list(found.rows.map(lambda part: ~np.isnan(part).any(axis=1)))
    index = []
    for where, mask in zip(found.index(), masks, strict=True):
        usable = where.usable.copy()
        usable[where.usable] = mask
        index.append(where._replace(usable=usable))
    complete = found.rows.view(lambda part: part[~np.isnan(part).any(axis=1)])
    return replace(found, count=sum(map(sum, masks)), rows=complete, index=index.__iter__)


def typed(source, **options):
    return read_table(source, ReadOptions(**options))[0]


def columns_of(found):
    """Each column as a list: numbers as floats, levels by name, and None for a gap."""
    rows = np.concatenate(list(found.rows.map(np.copy)))
    assert found.may_have_gaps == np.isnan(rows).any()

    def shown(name, value):
        if np.isnan(value):
            return None
        return found.spell(name, value) if name in found.levels else value

    return {
        name: [shown(name, value) for value in column.tolist()]
        for name, column in zip(found.columns, rows.T, strict=True)
    }


def cells(source, **options):
    return columns_of(typed(source, **options))


def rows(source, **options):
    return rows_of(table(source, **options))


def baskets(source, **options):
    return baskets_of(read_baskets(source, ReadOptions(**options))[0])


def account(read, source, **options):
    return "\n".join(read(source, ReadOptions(**options))[1].lines())


def refusal(read, source, **options):
    with pytest.raises(InputError) as caught:
        read(source, ReadOptions(**options))
    assert caught.value.public == InputError.default_public
    return str(caught.value)
