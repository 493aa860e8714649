"""Finding the header among a sheet's first rows, below any title."""

import re
from collections import Counter
from typing import NamedTuple

from hushmine.sources.cells import NO_NUMBER
from hushmine.sources.chunks import Grid
from hushmine.sources.numbers import looks_numeric

_TITLE_ROWS = 30
_BODY_ROWS = 40
_YEARS = range(1900, 2101)


class Top(NamedTuple):
    start: int
    """The number of rows above the data."""
    names: list[str] | None
    width: int

    @property
    def titles(self) -> int:
        return self.start - (self.names is not None)


def filled(row: list[str]) -> int:
    return len(row) - row.count("")


def reach(row: list[str]) -> int:
    """The length of a row without its padding."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)


def find_top(head: Grid, header: bool | None) -> Top:
    """`header` is what the user said, if anything. `head` has a row that is not blank."""
    rows = [row for row in head if any(row)]
    body = rows[len(rows) // 2 :][-_BODY_ROWS:]
    width = Counter(map(len, reversed(body))).most_common(1)[0][0]
    body = [row for row in body if len(row) == width]
    typed = [place for place in range(width) if _mostly_values([row[place] for row in body])]
    first = _below_title(head, typed, width)
    above: list[int] = []
    for place in range(first, min(len(head), first + _TITLE_ROWS)):
        named = any(_names_all(head[earlier], typed, width) for earlier in above)
        if _is_data(head[place], typed, width, below_names=named):
            break
        if any(head[place]):
            above.append(place)
    if not typed:
        most = max(map(filled, body))
        above = [next((place for place in above if 2 * filled(head[place]) > most), first)]
    place = max(above, key=lambda place: _fullness(head[place], width), default=first)
    # A title is passed over only above a header. Elsewhere it could be a damaged row.
    if header is None:
        header = _is_header(head[place], head[place + 1 :], typed)
    if not header:
        return Top(first, None, width)
    names = [name.removeprefix("# ") for name in head[place]]  # As NumPy writes a header.
    if len(names) == width - 1 > 1 and any(row[-1] for row in body) and _counts_rows(body):
        names = ["", *names]  # R leaves out the name of its row names.
    return Top(place + 1, names, len(names))


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or cell.lower() in ("true", "false")


def _is_name(cell: str) -> bool:
    """Not a value, and not a mistyped number such as 1.O either."""
    if cell.lower() in NO_NUMBER or cell.lower().lstrip("+-") in ("inf", "infinity"):
        return False
    return not _is_value(cell) and not re.fullmatch(r"[-+]?\d++(?:[.,]\w*|\w\d+)|[-.]", cell)


def _mostly_values(cells: list[str]) -> bool:
    given = [cell for cell in cells if cell.lower() not in NO_NUMBER]
    return 2 * sum(map(_is_value, given)) > len(given)


def _names_all(row: list[str], typed: list[int], width: int) -> bool:
    """Whether the row names every column of values, but perhaps for an index."""
    return len(row) == width and all(
        _is_name(row[place]) or (place == 0 and not row[0]) for place in typed
    )


def _is_data(row: list[str], typed: list[int], width: int, *, below_names: bool = False) -> bool:
    """Whether the row is data beyond doubt. 0, 1, 2 could be a header, unless it is below one."""
    cells = [row[place] for place in typed if place < len(row)]
    if len(row) < width or not any(map(_is_value, cells)) or any(map(_is_name, cells)):
        return False
    return 2 * filled(row) > width and (below_names or not _is_numbered(cells))


def _fullness(row: list[str], width: int) -> int:
    """Values count against a row, or a first row with a typo could outdo the header."""
    values = list(filter(_is_value, row))
    doubts = (reach(row) > width) + (0 if _is_numbered(values) else len(values))
    return min(len(set(row) - {""}), width) - doubts


def _below_title(head: Grid, typed: list[int], width: int) -> int:
    """The first row that is not blank, a comment, or in a short block set off by a blank row."""
    first = next(place for place, row in enumerate(head) if any(row))
    for place in range(first + 1, min(len(head) - 1, _TITLE_ROWS)):
        row, block = head[place], [above for above in head[first:place] if any(above)]
        if any(head[place - 1]) or not any(row) or row in block:
            continue
        slight = all(2 * filled(above) <= filled(row) for above in block)
        cells = [row[column] for column in typed if column < len(row)]
        named = bool(cells) and all(map(_is_name, cells)) and len(row) == width
        if slight or (named and not any(_is_data(above, typed, width) for above in block)):
            first = place
    while first + 1 < len(head) and _is_comment(head[first], width):
        first += 1
    return first


def _is_comment(row: list[str], width: int) -> bool:
    marked = not any(row) or row[0].lower().startswith(("#", "%", "sep="))
    alone = filled(row) < 2 and (width > 1 or not row or row[0].startswith("# "))
    return marked and (alone or len(row) != width)


def _is_header(row: list[str], below: Grid, typed: list[int]) -> bool:
    if typed == [0] and not row[0] and _counts_rows([other for other in below if any(other)]):
        typed = []  # An index with no name says nothing of the columns beside it.
    cells = [row[place] for place in typed if place < len(row)]
    if cells:
        fractions = any(looks_numeric(cell) and "." in cell for cell in cells)
        return (any(map(_is_name, cells)) and not fractions) or _is_numbered(cells, below)
    if typed:
        return any(map(_is_name, row))
    recurring = sum(
        any(place < len(other) and other[place] == cell for other in below)
        for place, cell in enumerate(row)
        if cell
    )
    return 2 * recurring < filled(row)


def _is_numbered(cells: list[str], below: Grid | None = None) -> bool:
    """Whether these are years in a run, or the 0, 1, 2 that pandas writes for unnamed columns."""
    if len(cells) < 2 or not all(re.fullmatch("[0-9]{1,4}", cell) for cell in cells):
        return False
    first = int(cells[0])
    if list(map(int, cells)) != list(range(first, first + len(cells))):
        return False
    if below is None:
        return first == 0 or first in _YEARS
    others = [cell for row in below for cell in row[-len(cells) :] if cell]
    if first in _YEARS:
        return not any(re.fullmatch("(19|20)[0-9]{2}", cell) for cell in others[: len(cells)])
    return first == 0 and (len(cells) > 3 or not all(map(str.isdigit, others)))


def _counts_rows(body: Grid) -> bool:
    return len({row[0] for row in body}) == len(body)
