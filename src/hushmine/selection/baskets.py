"""Applying a selection to one member's baskets.

Its terms are tested on the source's rows, by `select`. So what becomes of a basket depends on that
basket alone, or under `person` on that person's baskets, and no value can raise an error.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hushmine.data import Array, BasketPart, Baskets, MemoryShard, Reread, RowChoice, Table
from hushmine.errors import InputError
from hushmine.selection import people
from hushmine.selection.settings import LEFT_OUT, Selection
from hushmine.selection.tables import select
from hushmine.text import canonical, counted, listed

_MANY_VALUES = 12

Note = Callable[[str], None]


def select_baskets(
    baskets: Baskets, selection: Selection, note: Note = lambda _text: None
) -> Baskets:
    """The baskets that a job uses. Each category that the selection names adds `column=level`."""
    choice = row_choice(baskets, selection)
    for hint in _hints(baskets, selection):
        note(hint)
    if choice is None or baskets.reread is None:
        return baskets
    found = baskets.reread(choice)
    chosen = _within_limit(found, selection.per_person) if selection.person else found.baskets
    causes = [
        f"{counted(found.left_out[cause], 'row')} {LEFT_OUT[cause]}"
        for cause in ("where", "missing")
        if found.left_out.get(cause)
    ]
    if over := found.baskets.count - chosen.count:
        causes.append(f"{counted(over, 'basket')} {LEFT_OUT['person']}")
    if causes:
        used = f"{chosen.count:,} of {counted(baskets.count, 'basket')}"
        note(f"{baskets.name} uses {used}: {'; '.join(causes)}.")
    chosen = replace(chosen, columns=baskets.columns, item_columns=baskets.item_columns)
    if selection.person:
        return chosen
    return replace(chosen, blanks=baskets.blanks, left_out=_left_out(baskets, found, selection))


def _left_out(baskets: Baskets, found: Reread, selection: Selection) -> dict[str, int]:
    if not found.joins_rows:
        return {cause: found.left_out.get(cause, 0) for cause in ("where", "missing")}
    # A basket of many rows is gone once all of them are, for whatever mix of causes.
    return {"where" if selection.where else "missing": baskets.count - found.baskets.count}


def select_items(baskets: Baskets, selection: Selection) -> Baskets:
    """For applying rules: every basket stays in its place, and one that is not chosen is empty."""
    choice = row_choice(baskets, selection.but(person=None, per_person=1))
    if choice is None or baskets.reread is None:
        return baskets
    return baskets.reread(choice._replace(keeps_places=True)).baskets


def row_choice(baskets: Baskets, selection: Selection) -> RowChoice | None:
    """None if nothing would change. It refuses by the columns' names alone."""
    if selection.log:
        cause = "--log does not apply to itemsets or rules. Use --band to cut a number"
        raise InputError(f"{cause}.", public=cause)
    tested = [*baskets.columns, *baskets.unshared]
    named = _own_names(baskets, selection.columns, tested)
    person = _own_names(
        baskets, [selection.person] if selection.person else [], [*tested, *baskets.ids]
    )
    drops_gaps = selection.missing == "drop" and bool(baskets.item_columns)
    if not (named or person or drops_gaps):
        return None
    as_numbers = set(map(canonical, selection.number_columns))
    numbers = tuple(name for name in named if canonical(name) in as_numbers)
    texts = tuple(name for name in named if name not in numbers)
    categories = tuple(name for name in named if selection.is_category(name))
    used = [name for name in named if name in categories or name in baskets.item_columns]
    typed = selection.but(
        categorical=(*selection.categorical, *(n for n in texts if n not in categories)),
        person=None,
        per_person=1,
    )
    choose = partial(select, selection=typed, columns=used)
    # Whatever is wrong with the terms shows now, and not in the first chunk that has rows.
    nothing = MemoryShard([np.empty((0, len(named)))])
    choose(
        Table(baskets.name, (*numbers, *texts), 0, nothing, [].__iter__, dict.fromkeys(texts, ()))
    )
    return RowChoice(numbers, texts, choose, categories, drops_gaps, next(iter(person), None))


def _own_names(baskets: Baskets, names: Sequence[str], allowed: Sequence[str]) -> list[str]:
    known = {canonical(column): column for column in allowed}
    for name in names:
        if canonical(name) not in known:
            advice = "It has none: its rows hold only items."
            if canonical(name) in map(canonical, baskets.ids):
                advice = "Ids, dates and free text can only be named by --person."
            elif allowed:
                advice = f"It has {listed(allowed)}."
            raise InputError(
                f"{baskets.name} has no column {name!r} that a selection can use. {advice}",
                public=f"its data has no column {name!r}",
            )
    return [known[canonical(name)] for name in names]


def _hints(baskets: Baskets, selection: Selection) -> Iterator[str]:
    if baskets.blanks:
        blanks = listed([f"{name} {count:,}" for name, count in baskets.blanks.items()])
        advice = " Each counts as a no. With --missing drop, only complete rows are used."
        yield f"Blanks in {baskets.name}: {blanks}.{advice if selection.missing == 'keep' else ''}"
    many = [
        name
        for name, values in baskets.numbers.items()
        if values > _MANY_VALUES and not selection.is_category(name)
    ]
    if many:
        counts = ", ".join(f"{name} ({baskets.numbers[name]:,})" for name in many)
        yield (
            f"In {baskets.name}, each different number is an item of its own, and there are many "
            f"in {counts}. --band '{many[0]}=LOW,HIGH' cuts a column into a few."
        )


def _within_limit(found: Reread, most: int) -> Baskets:
    baskets = found.baskets
    owners = list(found.people.map(np.asarray))
    if not owners:
        return baskets
    hashes = np.concatenate(
        list(baskets.parts.map(partial(_hashes, people.level_hashes(baskets.keys))))
    )
    kept = people.within_limit(
        np.concatenate(owners), hashes, np.zeros(len(hashes), np.uint8), most
    )
    flags = np.split(kept, np.cumsum(list(map(len, owners)))[:-1])
    return replace(baskets, count=int(kept.sum()), parts=baskets.parts.paired(flags).derive(_kept))


def _hashes(item_hashes: Array, part: BasketPart) -> Array:
    """One for each basket, from the names of its items in any order."""
    running = np.zeros(len(part.items) + 1, np.uint64)
    np.cumsum(item_hashes[part.items], out=running[1:])
    return np.diff(running[part.offsets])


def _kept(flagged: tuple[BasketPart, Array]) -> BasketPart:
    part, kept = flagged
    sizes = np.diff(part.offsets)
    return BasketPart(np.r_[0, np.cumsum(sizes[kept])], part.items[np.repeat(kept, sizes)])
