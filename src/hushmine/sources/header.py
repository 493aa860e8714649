"""Finding the header among a sheet's first rows, below any title."""

import re
from collections import Counter
from typing import NamedTuple

from hushmine.errors import InputError
from hushmine.sources.cells import NO_NUMBER
from hushmine.sources.chunks import Grid, Sheet
from hushmine.sources.columns import is_id
from hushmine.sources.numbers import looks_numeric
from hushmine.text import canonical

_TITLE_ROWS = 30
_BODY_ROWS = 40
_UNITS_ROWS = 3
_YEARS = range(1900, 2101)
_SERIAL = re.compile(r"[A-Za-z]{0,4}-?\d{3,}|\d+[-/.:]\d.*")
_UNIT = re.compile(
    r"\(.*\)|\[.*\]|\S*[/%°µμ²³$€£]\S*|(?:in )?(?:[kcm]?m|[kmn]?g|[dm]?l|m?s|m2|mm ?hg|k?pa|"
    r"bpm|k?cal|k?wh?|k?hz|lbs?|oz|ft|in|min|h|hrs?|y|yrs?|(?:year|month|week|day|hour|unit)s?|"
    r"minutes|seconds|jahre|mm?ol|eur|usd|gbp|chf|percent|(?-i:[KVW])|count|score|points)"
    r"|continuous|discrete|class|meta|ignore",  # Orange's rows of types and roles.
    re.IGNORECASE,
)


class Top(NamedTuple):
    start: int
    """The number of rows above the data."""
    names: list[str] | None
    width: int
    units: int = 0
    """The rows between the header and the data."""
    row_names: bool = False
    """Whether the header has one name too few, and the first column was left without."""

    @property
    def titles(self) -> int:
        return self.start - self.units - (self.names is not None)


def filled(row: list[str]) -> int:
    return len(row) - row.count("")


def reach(row: list[str]) -> int:
    """The length of a row without its padding."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)


def find_top(
    head: Grid, header: bool | None, titles: int | None = None, units: int | None = None
) -> Top:
    """All but `head`, which has a row that is not blank, is what the user said, if anything."""
    rows = [row for row in head if any(row)]
    body = rows[len(rows) // 2 :][-_BODY_ROWS:]
    width = Counter(map(len, reversed(body))).most_common(1)[0][0]
    body = [row for row in body if len(row) == width]
    typed = [place for place in range(width) if _mostly_values([row[place] for row in body])]
    if titles is None:
        first = _below_title(head, typed, width)
        place = _likeliest_header(head, first, typed, body)
    else:
        first = place = next(
            place for place, row in enumerate(head) if place >= titles and any(row)
        )
    # A title is passed over only above a header. Elsewhere it could be a damaged row.
    if header is None:
        header = _is_header(head[place], head[place + 1 :], typed)
    if not header:
        return Top(first if titles is None else titles, None, width)
    names = [name.removeprefix("# ") for name in head[place]]  # As NumPy writes a header.
    names = names[: max(width, reach(names))]
    row_names = len(names) == width - 1 > 1 and any(row[-1] for row in body) and _counts_rows(body)
    if row_names:
        names = ["", *names]  # R leaves out the name of its row names.
    if units is None:
        units = _units_rows(head[place + 1 :], typed)
    return Top(place + 1 + units, names, len(names), units, row_names)


def require_row_names(sheet: Sheet, top: Top) -> None:
    """Any other first field may belong to the first name, with a surplus field further on."""
    assert top.names
    firsts = [row[0] for row in sheet.head[top.start :] if any(row)]
    is_counter = firsts == [str(number) for number in range(1, len(firsts) + 1)]
    are_words = not any(map(looks_numeric, firsts))
    has_id = is_id(top.names[1]) or canonical(top.names[1]) == "name"
    is_plain = are_words or (is_counter and sheet.separator in ("\t", " "))
    if not (sheet.quotes_row_names or (is_plain and not has_id)):
        raise InputError(
            f"{sheet.name}: the header has {top.width - 1} names and the rows have {top.width} "
            "fields, so it is ambiguous which column has no name. Add the name that is missing, "
            "check --delimiter and --decimal, or use --skip-rows 1 --no-header."
        )


def _likeliest_header(head: Grid, first: int, typed: list[int], body: Grid) -> int:
    width = len(body[0])
    above: list[int] = []
    for place in range(first, min(len(head), first + _TITLE_ROWS)):
        named = any(_names_all(head[earlier], typed, width) for earlier in above)
        if _is_data(head[place], typed, width, below_names=named):
            break
        if any(head[place]) and not (above and _are_units(head[place], typed)):
            above.append(place)
    if not typed:
        most = max(map(filled, body))
        above = [next((place for place in above if 2 * filled(head[place]) > most), first)]
    return max(above, key=lambda place: _fullness(head[place], width), default=first)


def _units_rows(below: Grid, typed: list[int]) -> int:
    """The rows right under the header that hold units, or further names for the columns."""
    count = 0
    for row in below[: min(_UNITS_ROWS, len(below) - 1)]:
        if not (_are_units(row, typed) or _are_more_names(row, below[count + 1 :], typed)):
            break
        count += 1
    return count


def _are_units(row: list[str], typed: list[int]) -> bool:
    given = [cell for cell in row if cell.lower() not in NO_NUMBER and cell != "-"]
    cells = [row[place] for place in typed if place < len(row) and row[place] in given]
    units = sum(_UNIT.fullmatch(cell) is not None for cell in cells or given)
    return bool(typed) and 2 * units > len(cells or given) and not any(map(_is_value, given))


def _are_more_names(row: list[str], below: Grid, typed: list[int]) -> bool:
    """A word of its own over each column of values. One word twice would be a missing mark."""
    cells = [row[place] for place in typed if place < len(row)]
    if len(set(cells)) < max(2, len(typed)) or not all(map(_is_name, cells)):
        return False
    later = {cell for other in below for cell in other}
    return not any(
        cell in later or _is_value(cell) or _SERIAL.fullmatch(cell) for cell in row if cell
    )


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
