"""From what the user typed to sheets: a file, a folder, a glob or a database URL."""

import glob
from pathlib import Path
from urllib.parse import quote

from hushmine.errors import InputError
from hushmine.sources.address import is_url, source_name
from hushmine.sources.cells import listed
from hushmine.sources.chunks import Sheet
from hushmine.sources.formats.delimited import DelimitedSheet
from hushmine.sources.formats.textfile import TextFile
from hushmine.sources.options import ReadOptions
from hushmine.sources.reading import Reading

_JSON = (".jsonl", ".ndjson", ".json")
_DATA_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".fimi", ".basket", ".arff", *_JSON),
    *(".parquet", ".pq", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
)
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def sheets_at(place: str, options: ReadOptions, reading: Reading) -> list[Sheet]:
    if is_url(place):
        from hushmine.sources.formats.database import DatabaseSheet

        return [DatabaseSheet(place, options)]
    sheets: list[Sheet] = []
    for path in _files(place, reading):
        sheets.append(_sheet(path, options, sheets[0].separator if sheets else None))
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
    """Hidden files, Spark's markers and Excel's locks are passed over without a word."""
    found, others = [], []
    for path in sorted(folder.rglob("*")):
        inner = path.relative_to(folder)
        if path.is_file() and not any(part.startswith((".", "_", "~$")) for part in inner.parts):
            if _suffix(path) in _DATA_SUFFIXES and path.stem.lower() != "readme":
                found.append(path)
            else:
                others.append(str(inner))
    if not found:
        raise InputError(
            f"{folder} holds no CSV, Excel, Parquet, JSON Lines, ARFF or FIMI file. "
            f"To read files with other names, give a quoted pattern such as '{folder / '*'}'."
        )
    if others:
        reading.facts.append(f"passed over {listed(others)}")
    return found


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz") or "_").suffix


def _sheet(path: Path, options: ReadOptions, usual_separator: str | None) -> Sheet:
    """Binary formats are known by their first bytes, whatever the file is called."""
    with path.open("rb") as file:
        magic = file.read(16)
    suffix = _suffix(path)
    if magic.startswith(b"SQLite format 3\0"):
        from hushmine.sources.formats.database import DatabaseSheet

        return DatabaseSheet(f"sqlite://{quote(str(path.absolute()))}", options, str(path))
    if options.table is not None or options.query is not None:
        raise InputError(f"--table and --query go with a database, and {path} is not one.")
    if magic.startswith(_WORKBOOK_MAGIC):
        from hushmine.sources.formats.excel import ExcelSheet

        return ExcelSheet(path, options.sheet)
    if magic.startswith(b"PAR1\x15") or (magic and suffix in (".parquet", ".pq")):
        from hushmine.sources.formats.parquet import ParquetSheet

        return ParquetSheet(path)
    text = TextFile.at(path, options.encoding)
    if suffix == ".arff":
        from hushmine.sources.formats.arff import ArffSheet

        return ArffSheet(text)
    if suffix in _JSON:
        from hushmine.sources.formats.jsonlines import JsonLinesSheet

        return JsonLinesSheet(text)
    return DelimitedSheet(text, suffix, options, usual_separator)
