"""Which character parts the fields of a text file."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from hushmine.sources.chunks import HEAD_ROWS
from hushmine.sources.options import ReadOptions

_QUOTED = re.compile(r'"[^"]*"')
_QUOTED_DECIMAL = re.compile(r'"[^",\n]*[0-9],[0-9][^",\n]*"')
# A q stands for any field in quotes.
_NUMERALS = re.compile(r"(?:[-+.\deE \t\r]|\bq\b|\bNA\b)*")
_SPACED_DECIMALS = re.compile(
    r"(?:(?:[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?|NA|[.?]) +)+[^\s,]+(?:,\d+)?"
)
_SPACED_THOUSANDS = re.compile(r"(?:[^ ]|(?<=\d) \d{3}(?!\d))*")
_SPACED_SUFFIXES = (".dat", ".txt", ".data", ".fimi")


def quotes_are_regular(data: bytes, separator: str) -> bool:
    """Whether every quote opens a field, closes one, or is doubled inside one."""
    if b'"' not in data:
        return True
    codes = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    is_edge = np.isin(np.arange(256), list(f'"\r\n{separator}'.encode()))
    outside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and bool(is_edge[outside].all())


def likeliest_separator(text: str, suffix: str, options: ReadOptions, usual: str | None) -> str:
    if declared := re.match(r'"?sep=([\t -~])"?\r?\n', text, re.IGNORECASE):
        return declared[1] if declared[1] != '"' else ","
    bare = _QUOTED.sub("q", text) if '"' in text else text
    # A decimal comma separates fields too only where such numbers are quoted.
    decimal = None if options.decimal and _QUOTED_DECIMAL.search(text) else options.decimal
    present = [mark for mark in "\t;|," if mark in bare and mark != decimal]
    if '"' in text:
        present = [mark for mark in present if quotes_are_regular(text.encode(), mark)] or present
    lines: Iterator[str]
    lines = (line for line in io.StringIO(bare) if line.strip() and line[0] not in "#%@")
    if not usual and present == [","] and _are_spaced_decimals(bare):
        return " "
    if present:
        top = list(islice(lines, HEAD_ROWS))
        if not any(mark in "".join(top) for mark in present):
            top += lines
        if mark := _likeliest(present, top, usual):
            return mark
        lines = iter(top)
    if usual:
        return usual
    body = [line.strip() for line in islice(lines, HEAD_ROWS)][1:] or [bare.strip()]
    numerals = all(map(_NUMERALS.fullmatch, body)) and any(" " in line for line in body)
    if numerals or suffix in _SPACED_SUFFIXES:
        return " "
    return "\t" if suffix == ".tsv" or options.decimal == "," else ","


def _are_spaced_decimals(text: str) -> bool:
    """As in 1,5 2,5. Cut at its commas, that has a field 5 2, which is no number, as 5 200 is."""
    top = [line.strip() for line in islice(io.StringIO(text), HEAD_ROWS) if line.strip()]
    body = top[1:] if len(top) > 1 and not _SPACED_DECIMALS.fullmatch(top[0]) else top
    is_regular = len({len(line.split()) for line in body}) == 1
    return (
        is_regular
        and all(map(_SPACED_DECIMALS.fullmatch, body))
        and not all(map(_SPACED_THOUSANDS.fullmatch, body))
    )


def _likeliest(marks: list[str], lines: list[str], usual: str | None) -> str | None:
    """The mark that most lines hold, and of those the one that gives a regular table."""
    tallies = {mark: Counter(line.count(mark) for line in lines) for mark in marks}
    reach = {mark: len(lines) - tally.pop(0, 0) for mark, tally in tallies.items()}
    if not any(reach.values()):
        return None
    common = [mark for mark in marks if reach[mark] >= 0.8 * max(reach.values())]
    if usual in common:
        return usual
    regular = {mark: max(tallies[mark].values()) for mark in common}
    best = max(common, key=regular.__getitem__)
    return best if regular[best] >= 0.9 * len(lines) else common[0]
