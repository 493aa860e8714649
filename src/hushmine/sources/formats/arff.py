"""Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import polars as pl

from hushmine.errors import InputError
from hushmine.sources.cells import quoted
from hushmine.sources.chunks import Chunk, RowError, Sheet, text_frame
from hushmine.sources.formats.textfile import Block, TextFile
from hushmine.text import counted, value_name

_HEADER_BYTES = 2**24
_IN_QUOTES = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_IN_QUOTES}|[^\s{{]++)\s*(.+)", re.IGNORECASE)
_FIELD = re.compile(rf"(?:^|,)((?:\s*+\d++\s++)?\s*+(?:{_IN_QUOTES})\s*+(?=,|$)|[^,]*+)")
_WORD = re.compile(rf"{_IN_QUOTES}|[^\s,]+")
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_IN_QUOTES})|[^%])*+")
_WEIGHT = re.compile(r"(?<=[\s,}])\{([^{}'\"]*)\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_DATA = re.compile(rb"^[ \t]*+@data[ \t\r]*+(?:%.*)?(?:\n|\Z)", re.IGNORECASE | re.MULTILINE)


class _Attribute(NamedTuple):
    name: str
    levels: frozenset[str] | None
    """What a nominal attribute declares."""
    omitted: str
    """What a sparse row means by leaving it out."""


class ArffSheet(Sheet):
    form = "ARFF"

    def __init__(self, file: TextFile) -> None:
        self.name, self._file = file.name, file
        top = b"".join(block.data for block in islice(file.blocks(_HEADER_BYTES), 1))
        marker = _DATA.search(top)
        self._skip = marker.end() if marker else 0
        lines = top[: self._skip].decode().split("\n")
        declared = filter(None, (_ATTRIBUTE.match(_uncommented(line)) for line in lines))
        kinds = [match.groups() for match in declared]
        if any(kind.lower().startswith("relational") for _, kind in kinds):
            raise InputError(f"{self.name} is ARFF with a relational attribute, which is not read.")
        self._attributes = tuple(_attribute(*pair) for pair in kinds)
        if not self._attributes:
            raise InputError(f"{self.name} is not ARFF: it lacks @attribute lines and @data.")
        self.columns = [attribute.name for attribute in self._attributes]

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        skip = self._skip
        for block in self._file.blocks(max(size, skip)):
            yield _ArffChunk(block, skip, self._attributes, tuple(names))
            skip = 0


@dataclass(frozen=True)
class _ArffChunk(Chunk):
    block: Block
    skip: int
    attributes: tuple[_Attribute, ...]
    names: tuple[str, ...]

    def frame(self, limit: int | None = None) -> pl.DataFrame:
        lines = map(_uncommented, self.block.data[self.skip :].decode().split("\n"))
        filled = islice(filter(None, lines), limit)
        rows = text_frame([self._row(*entry) for entry in enumerate(filled)], self.names)
        for column, attribute in zip(rows, self.attributes, strict=True):
            if attribute.levels is not None:
                for place in (~column.is_in(list(attribute.levels))).arg_true().head(1):
                    problem = f"{quoted(column[place])} is no declared value of {column.name!r}."
                    raise RowError(problem, place)
        return pl.DataFrame(
            {
                column.name: column.cast(pl.Categorical) if attribute.levels else column
                for column, attribute in zip(rows, self.attributes, strict=True)
            }
        )

    def _row(self, place: int, line: str) -> list[str | None]:
        width = len(self.names)
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            if value_name(weight[1]) != "1":
                problem = (
                    f"it has the instance weight {quoted(weight[0])}, and rows count alike here"
                )
                raise RowError(f"{problem}. Remove the weights, or repeat the row.", place)
            line = line[: weight.start()].rstrip(", \t")
        if not line.startswith("{"):
            fields = _fields(line)
            if len(fields) != width:
                fields = _WORD.findall(line)  # Tabs and spaces part values too.
            if len(fields) != width:
                found = counted(len(fields), "value")
                raise RowError(f"it has {found}, where the file declares {width}.", place)
            return list(map(_value, fields))
        row: list[str | None] = [attribute.omitted for attribute in self.attributes]
        for field in filter(str.strip, _fields(line[1:].removesuffix("}"))):
            entry = re.fullmatch(r"\s*([0-9]{1,9})\s(.+)", field)
            if entry is None or int(entry[1]) >= width:
                raise RowError(f"{quoted(field)} is not a column's number and a value.", place)
            row[int(entry[1])] = _value(entry[2])
        return row


def _attribute(name: str, kind: str) -> _Attribute:
    if not kind.startswith("{"):
        return _Attribute(_unquoted(name), None, "0")
    inside = kind[1:].rpartition("}")[0]
    written = _fields(inside) if "," in inside else _WORD.findall(inside) or [""]
    levels = list(map(_unquoted, written))
    return _Attribute(_unquoted(name), frozenset(levels), levels[0])


def _uncommented(line: str) -> str:
    before = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (before[0] if before else line).strip()


def _fields(line: str) -> list[str]:
    return _FIELD.findall(line) if "'" in line or '"' in line else line.split(",")


def _value(field: str) -> str | None:
    return None if field.strip() == "?" else _unquoted(field)


def _unquoted(field: str) -> str:
    text = field.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
    return text
