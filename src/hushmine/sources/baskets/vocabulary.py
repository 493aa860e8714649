"""One number for each of a member's items, across its spellings, aliases and chunks."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from hushmine import limits
from hushmine.data import Ints
from hushmine.errors import InputError
from hushmine.sources.baskets.raw import DROPPED
from hushmine.sources.cells import quoted
from hushmine.sources.chunks import RowError
from hushmine.sources.formats.delimited import DelimitedSheet, records
from hushmine.sources.formats.textfile import TextFile
from hushmine.sources.options import ReadOptions
from hushmine.sources.reading import Reading
from hushmine.text import canonical, counted, item_spelling, listed

_PLACEHOLDERS = ("none", "unknown", "(blank)", "-", "total", "subtotal")
_DECIMAL = re.compile(r"\.[0-9]+\s*$")
_ALIAS_BYTES = 2**24


class Vocabulary(NamedTuple):
    keys: list[str]
    spellings: list[str]
    numbers: dict[str, int]
    """For every name as written: its item's number, or `DROPPED`."""


def add_counts(written: dict[str, int], names: list[str], counts: Ints) -> None:
    """Add one chunk's names to how often each name was written."""
    if not written:
        written.update(zip(names, counts.tolist(), strict=True))
        if len(written) == len(names):
            return
        written.clear()  # 1 and '1' in one list are two tokens with one name.
    for name, count in zip(names, counts.tolist(), strict=True):
        written[name] = written.get(name, 0) + count


def vocabulary_of(
    written: dict[str, int],
    options: ReadOptions,
    missing: Collection[str],
    reading: Reading,
    meanings: Mapping[str, str] | None = None,
) -> Vocabulary:
    """`missing` holds the marks that are no item, besides those of `--na`.

    `meanings` has the names that the source itself gives to some of its codes.
    """
    if meanings:
        named: Counter[str] = Counter()
        for code, count in written.items():
            named[meanings.get(code, code)] += count
        found = vocabulary_of(named, options, missing, reading)
        return found._replace(numbers={c: found.numbers[meanings.get(c, c)] for c in written})
    unused = {} if all(written.values()) else dict.fromkeys(written, DROPPED)
    if unused:
        written = {name: count for name, count in written.items() if count}
    names = list(written)
    keys = _keys(names, options)
    known = set(keys)
    marks = {"", *missing, *map(item_spelling, options.na)}
    ignored = {_key(item, options): item for item in options.ignore_item}
    if absent := [item for key, item in ignored.items() if key not in known]:
        reading.facts.append(f"no item is written as {listed(absent)}")
    plain = known.isdisjoint([*ignored, *(_key(mark, options) for mark in marks)])
    if plain and len(known) == len(names) and not options.aliases:
        numbers = dict(zip(names, range(len(names)), strict=True))
        found = Vocabulary(
            keys, names if keys is names else list(map(item_spelling, names)), numbers
        )
    else:
        found = _merged(written, keys, marks, ignored, options, reading)
    _check_lengths(found, reading.name)
    if twins := _near_twins(found.keys):
        reading.warnings.append(f"if these are one item each, use --aliases: {listed(twins)}")
    for word in known.intersection(_PLACEHOLDERS) - ignored.keys():
        if word in found.keys:
            shown = found.spellings[found.keys.index(word)]
            reading.warnings.append(f"if {shown!r} is no real item, use --ignore-item {shown}")
    return found._replace(numbers=unused | found.numbers) if unused else found


def _key(name: str, options: ReadOptions) -> str:
    return canonical(item_spelling(name), case_sensitive=options.case_sensitive)


def _keys(names: list[str], options: ReadOptions) -> list[str]:
    """The names themselves, in the common case that they are their own keys."""
    joined = "".join(names)
    if not joined.isascii() or ("." in joined and any(map(_DECIMAL.search, names))):
        return [_key(name, options) for name in names]
    trimmed = names if joined.isalnum() else list(map(str.strip, names))
    lowered = options.case_sensitive or joined == joined.lower()
    return trimmed if lowered else list(map(str.lower, trimmed))


def _merged(
    written: dict[str, int],
    keys: list[str],
    marks: set[str],
    ignored: Collection[str],
    options: ReadOptions,
    reading: Reading,
) -> Vocabulary:
    aliases = _aliases(options)
    numbers = dict.fromkeys(written, DROPPED)
    order: dict[str, int] = {}
    uses: dict[tuple[int, str], int] = {}
    dropped: Counter[str] = Counter()
    renamed = set()
    for (name, count), own_key in zip(written.items(), keys, strict=True):
        spelling, key = item_spelling(name), own_key
        if own_key in aliases and spelling not in marks:
            renamed.add(own_key)
            spelling = item_spelling(aliases[own_key])
            key = _key(spelling, options)
        if item_spelling(name) in marks or own_key in ignored or key in ignored:
            dropped[spelling] += count
        else:
            numbers[name] = number = order.setdefault(key, len(order))
            uses[number, spelling] = uses.get((number, spelling), 0) + count
    # The commonest spelling comes last and stays. A tie never depends on the order of rows.
    best = dict(sorted(uses, key=lambda use: (uses[use], use[1])))
    if options.aliases:
        reading.facts.append(f"aliases renamed {counted(len(renamed), 'item')}")
    if left_out := [f"{name} ({count:,} times)" for name, count in dropped.items() if name]:
        reading.facts.append(f"not counted as items: {listed(left_out)}")
    return Vocabulary(list(order), [best[number] for number in range(len(order))], numbers)


def _near_twins(keys: list[str]) -> list[str]:
    """Items that differ only by a final point, or by the width of their letters."""
    joined = "\n".join([*keys, ""])
    if joined.isascii() and ".\n" not in joined:
        return []
    known = set(keys)
    plain = ((key, unicodedata.normalize("NFKC", key).removesuffix(".")) for key in keys)
    return [f"{key!r} and {twin!r}" for key, twin in plain if twin != key and twin in known]


def _check_lengths(found: Vocabulary, origin: str) -> None:
    # A character takes at most four bytes.
    if 4 * max(map(len, found.keys), default=0) > limits.MAX_ITEM_BYTES:
        for key in found.keys:
            if len(key.encode()) > limits.MAX_ITEM_BYTES:
                raise InputError(
                    f"{origin}: the item {quoted(key)} is longer than {limits.MAX_ITEM_BYTES:,} "
                    "bytes. Check --delimiter, or leave it out with --ignore-item."
                )


def _aliases(options: ReadOptions) -> dict[str, str]:
    """Each local key's common spelling. A header row is just an alias that nothing uses."""
    if options.aliases is None:
        return {}
    path = Path(options.aliases)
    if not path.is_file():
        raise InputError(f"--aliases {path}: no such file.")
    file = TextFile.at(path, None)
    separator = DelimitedSheet(file, ".csv", ReadOptions(), None).separator
    data = b"".join(block.data for block in file.blocks(_ALIAS_BYTES))
    aliases: dict[str, str] = {}
    try:
        for place, row in enumerate(records(data, separator)):
            cells = [cell.strip() for cell in row]
            if not any(cells):
                continue
            if len(cells) < 2 or not all(cells[:2]) or any(cells[2:]):
                raise RowError("write a local spelling, a comma, and the common spelling.", place)
            earlier = aliases.setdefault(_key(cells[0], options), cells[1])
            if _key(earlier, options) != _key(cells[1], options):
                raise RowError(
                    f"{quoted(cells[0])} is already an alias of {quoted(earlier)}.", place
                )
    except RowError as error:
        raise error.at(str(path)) from None
    return aliases
