"""From what the user typed to sheets: a file, a folder, an archive, a glob or a database URL."""

import glob
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import TypeVar
from urllib.parse import quote

from hushmine.errors import InputError
from hushmine.sources.address import is_url, source_name
from hushmine.sources.chunks import Sheet
from hushmine.sources.formats.delimited import DelimitedSheet
from hushmine.sources.formats.stored import StoredFile, archived, suffix_of
from hushmine.sources.formats.textfile import TextFile
from hushmine.sources.options import ReadOptions
from hushmine.sources.reading import Reading
from hushmine.text import listed

T = TypeVar("T")

_JSON = (".jsonl", ".ndjson", ".json")
_STATISTICAL = (".sav", ".zsav", ".dta", ".sas7bdat", ".xpt")
_PARQUET = (".parquet", ".pq")
_FEATHER = (".feather", ".arrow")
_DATA_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".fimi", ".basket", ".arff"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", *_JSON, *_PARQUET, *_FEATHER, *_STATISTICAL),
)
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def sheets_at(place: str, options: ReadOptions, reading: Reading) -> list[Sheet]:
    if is_url(place):
        from hushmine.sources.formats.database import DatabaseSheet

        return [DatabaseSheet(place, options)]
    sheets: list[Sheet] = []
    for path in _files(place, reading):
        for file in _unpacked(StoredFile.at(path), reading):
            sheets.append(_sheet(file, options, sheets[0].separator if sheets else None))
    return sheets


def _files(place: str, reading: Reading) -> list[Path]:
    path = Path(place).expanduser() if place.startswith(("~/", "~\\")) else Path(place)
    try:
        exists = bool(place) and path.exists()
    except OSError:
        exists = False
    if exists and path.is_file():
        return [path]
    if exists and not path.is_dir():
        raise InputError(f"{place} is a pipe or a device. Save the data in a file first.")
    if exists:
        return _in_folder(path, reading)
    matches = glob.glob(str(path), recursive=True) if place and "\0" not in place else []  # noqa: PTH207
    found: set[Path] = set()
    for match in map(Path, matches):
        if match.is_dir():
            found.update(_in_folder(match, reading))
        elif match.is_file() and not match.name.startswith("~$"):
            found.add(match)
    if not found:
        raise InputError(f"{source_name(place)}: no such file or folder.")
    return sorted(found)


def _in_folder(folder: Path, reading: Reading) -> list[Path]:
    files = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    if found := _data_files(files, reading):
        return found
    raise InputError(
        f"{folder} holds no CSV, Excel, Parquet or other data file. "
        f"To read files with other names, give a quoted pattern such as '{folder / '*'}'."
    )


def _unpacked(file: StoredFile, reading: Reading) -> list[StoredFile]:
    """A zip archive is read as a folder is."""
    members = archived(file)
    if members is None:
        return [file]
    if len(members) == 1:
        return members
    if found := _data_files({PurePath(one.member or ""): one for one in members}, reading):
        return found
    raise InputError(f"{file.name} holds no CSV, Excel, Parquet or other data file.")


def _data_files(files: Mapping[PurePath, T] | Mapping[Path, T], reading: Reading) -> list[T]:
    """Hidden files, Spark's markers and Excel's locks are passed over without a word."""
    found, others = [], []
    for path, file in files.items():
        if not any(part.startswith((".", "_", "~$")) for part in path.parts):
            if suffix_of(path.name) in _DATA_SUFFIXES and path.stem.lower() != "readme":
                found.append(file)
            else:
                others.append(str(path))
    if others:
        reading.facts.append(f"passed over {listed(others)}")
    return found


def _sheet(file: StoredFile, options: ReadOptions, usual_separator: str | None) -> Sheet:
    """Most binary formats are known by their first bytes, whatever the file is called."""
    magic, suffix = file.start(16), file.suffix
    if magic.startswith(b"SQLite format 3\0"):
        from hushmine.sources.formats.database import DatabaseSheet

        if file.compression:
            raise InputError(f"{file.name} is a packed database. Unpack it first.")
        return DatabaseSheet(f"sqlite://{quote(str(file.stamp.path))}", options, file.name)
    if options.table is not None:
        raise InputError(f"--table goes with a database, and {file.name} is not one.")
    if magic.startswith(_WORKBOOK_MAGIC):
        from hushmine.sources.formats.excel import ExcelSheet

        return ExcelSheet(file, options.sheet)
    is_parquet = magic.startswith(b"PAR1\x15") or suffix in _PARQUET
    if magic and (is_parquet or magic.startswith(b"ARROW1\0") or suffix in _FEATHER):
        from hushmine.sources.formats.arrow import ArrowSheet

        return ArrowSheet(file, "Parquet" if is_parquet else "Feather")
    if suffix in _STATISTICAL:
        from hushmine.sources.formats.statistical import StatisticalSheet

        return StatisticalSheet(file, options.encoding)
    text = TextFile.at(file, options.encoding)
    sheet = _text_sheet(text, options, usual_separator)
    sheet.detected = {**sheet.detected, "encoding": text.encoding}
    sheet.warnings = [] if options.encoding else text.doubts()
    return sheet


def _text_sheet(text: TextFile, options: ReadOptions, usual_separator: str | None) -> Sheet:
    suffix = text.stored.suffix
    if suffix == ".arff":
        from hushmine.sources.formats.arff import ArffSheet

        return ArffSheet(text)
    if suffix in _JSON:
        from hushmine.sources.formats.jsonlines import json_sheet

        return json_sheet(text)
    return DelimitedSheet(text, suffix, options, usual_separator)
