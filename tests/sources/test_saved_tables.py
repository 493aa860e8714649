"""One table, saved in every form, gives one result."""

import bz2
import gzip
import json
import lzma
import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from hushmine.sources import read_table
from hushmine.sources.formats import textfile
from hushmine.sources.formats.stored import zstd
from tests.sources.reading import account, ids_of, refusal, rows, rows_of, saved, table, usable_of

NAMES = ["patient_id", "wärd", "größe", "cost"]
RECORDS = [
    ["007", "Café", 1.5, 1234567.25],
    ["008", "East, 2", -0.25, 980.0],
    ["009", 'the "old" one', None, 1000.0],
    ["010", "West", 1.234567890123e-12, 25000.5],
]
EXPECTED = [[1.5, 1234567.25], [-0.25, 980.0], [1.234567890123e-12, 25000.5]]


def text(mark=",", number=repr, end="\n", missing="", quote_all=False):
    def cell(value):
        value = missing if value is None else value if isinstance(value, str) else number(value)
        plain = not quote_all and mark.strip(" ") not in value and '"' not in value
        return value if plain else '"' + value.replace('"', '""') + '"'

    return "".join(mark.join(map(cell, row)) + end for row in [NAMES, *RECORDS])


def grouped(thousands, decimal):
    def write(value):
        written = f"{value:,}"
        return written.translate({ord(","): thousands, ord("."): decimal})

    return write


TEXTS = {
    "commas": text(),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "bars": text("|"),
    "decimal commas": text(";", grouped("", ",")),
    "decimal commas in quotes": text(",", grouped("", ",")),
    "English thousands": text(",", grouped(",", ".")),
    "German thousands": text(";", grouped(".", ",")),
    "French thousands": text(";", grouped("\u202f", ",")),
    "Swiss thousands": text(";", grouped("'", ".")),
    "currency": text(";", lambda value: grouped(".", ",")(value) + " €"),
    "minus sign": text(",", lambda value: repr(value).replace("-", "\u2212")),
    "trailing minus": text().replace("-0.25", "0.25-"),
    "CR LF": text(end="\r\n"),
    "CR": text(end="\r"),
    "CR CR LF": text(end="\r\r\n"),
    "mixed line ends": text().replace("\n", "\r", 2),
    "no last line end": text().rstrip(),
    "all quoted": text(quote_all=True),
    "spaces after commas": text(", "),
    "spaces around semicolons": text(" ; "),
    "trailing separator": text(end=",\n"),
    "trailing separator below the header": text(end=",\n").replace(",\n", "\n", 1),
    "NA": text(missing="NA"),
    "question mark": text(missing="?"),
    "title": "Ward report\n" + text(),
    "padded title": "Ward report,,,\n,,,\n" + text(),
    "details above": "Exported;2024-01-01\nRows;4\n\n" + text(";"),
    "comments": "# made by hand, in May\n# 4 rows\n" + text(),
    "group names above": "who,,figures,\n" + text(),
    "sep line": "sep=;\n" + text(";"),
    "empty rows": "\n" + text().replace("\n", "\n\n,,,\n  \n", 2) + "\n,,,\n",
    "NUL padding": text().replace("West", "West\0\0"),
    "units": text().replace("cost\n", "cost\n,,m,EUR\n"),
    "a second header": text().replace("cost\n", "cost\nPatient,Ward,Body height,Total cost\n"),
    "totals": text() + ",Total,1.25,1261547.75\n",
    "a trailing separator in the header": text().replace("cost\n", "cost,\n"),
    "a dot for missing": text(missing="."),
    "line break in a cell": text().replace("East, 2", "East,\n2"),
    "stray quote": text().replace("West", 'West 5"'),
    "UTF-8 mark": text().encode("utf-8-sig"),
    "UTF-16": text("\t", end="\r\n").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + text()).encode("utf-16-be"),
    "Windows-1252": text(";").encode("cp1252"),
    "gzip": gzip.compress(text().encode(), mtime=0),
    "gzip of UTF-16": gzip.compress(text().encode("utf-16"), mtime=0),
    "bzip2": bz2.compress(text().encode()),
    "xz": lzma.compress(text().encode()),
    "Zstandard": zstd.compress(text().encode()),
}


def frame():
    return pl.DataFrame(RECORDS, NAMES, orient="row")


def workbook(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Cover").write(0, 0, "Exported in May")
        sheet = book.add_worksheet("Wards")
        sheet.write(0, 1, "Ward report")
        for place, row in enumerate([NAMES, *RECORDS]):
            sheet.write_row(2 + place, 1, ["NA" if cell is None else cell for cell in row])
        book.add_worksheet("Other").write_column(0, 0, ["z", 5, 6])


def database(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"CREATE TABLE wards ({', '.join(NAMES)})")
        connection.executemany("INSERT INTO wards VALUES (?, ?, ?, ?)", RECORDS)


def arff(path):
    kinds = ["string", "string", "numeric", "REAL"]
    head = "".join(f"@attribute '{name}' {kind}\n" for name, kind in zip(NAMES, kinds, strict=True))
    body = "".join(", ".join(map(repr, row)).replace("None", "?") + "\n" for row in RECORDS)
    path.write_text(f"% wards\n@relation wards\n{head}\n@DATA\n% rows\n{body}", "utf-8")


def json_lines(path):
    records = (dict(zip(NAMES, row, strict=True)) for row in RECORDS)
    path.write_text("\n".join(map(json.dumps, records)).replace("null", "NaN"))


def folder(path):
    path.mkdir()
    frame()[:2].write_csv(path / "a.csv")
    frame()[2:3].select(reversed(NAMES)).rename(str.title).write_csv(path / "b.csv", separator=";")
    frame()[3:].write_parquet(path / "c.parquet")
    for name in ("_SUCCESS", ".hidden.csv", "README.txt", "notes.pdf", "d.csv"):
        (path / name).write_text("" if name == "d.csv" else "no data")


def zipped(inner):
    def write(path):
        (path.parent / "inner").mkdir()
        WRITERS[inner](path.parent / "inner" / inner)
        shutil.make_archive(path.with_suffix(""), "zip", path.parent / "inner")

    return write


def compressed(path):
    WRITERS[path.stem](path.with_suffix(""))
    path.write_bytes(lzma.compress(path.with_suffix("").read_bytes()))


def statistical(write):
    return lambda path: write(frame().rename({"wärd": "ward"}), path)


WRITERS = {
    "wards.feather": lambda path: frame().write_ipc(path, compression="zstd"),
    "wards.json": lambda path: path.write_text(json.dumps(frame().to_dicts(), indent=1)),
    "wards.sav": statistical(pyreadstat.write_sav),
    "folder.zip": zipped("wards [2024]"),
    "workbook.zip": zipped("wards.xlsx"),
    "wards.parquet.xz": compressed,
    "wards.json.xz": compressed,
    "wards.xlsx": workbook,
    "wards.parquet": lambda path: frame().write_parquet(path),
    "wards.db": database,
    "wards.arff": arff,
    "wards.jsonl": json_lines,
    "wards [2024]": folder,
}


def check(source):
    found = table(source)
    assert found.columns == ("größe", "cost")
    assert rows_of(found) == EXPECTED
    assert ids_of(found)[:4] == ["007", "008", "009", "010"]
    assert usable_of(found)[:4] == [True, True, False, True]


@pytest.mark.parametrize("form", TEXTS)
def test_text_as_people_save_it(tmp_path, form):
    check(saved(tmp_path, TEXTS[form]))


@pytest.mark.parametrize("name", WRITERS)
def test_other_formats(tmp_path, name):
    WRITERS[name](tmp_path / name)
    check(tmp_path / name)


def test_glob(tmp_path):
    folder(tmp_path / "parts")
    check(str(tmp_path / "parts" / "[a-c].*"))


def test_frames():
    check(frame())
    check(frame().lazy())
    check(frame().to_dicts())
    check(pytest.importorskip("pandas").DataFrame(RECORDS, columns=NAMES))


def test_choosing_a_sheet(tmp_path):
    workbook(path := tmp_path / "wards.xlsx")
    assert "sheet 'Wards' (--sheet chooses among Cover, Wards, Other)" in account(read_table, path)
    assert rows(path, sheet="other") == [[5], [6]]
    assert "Its sheets are Cover, Wards, Other" in refusal(read_table, path, sheet="Third")


def test_other_encodings_by_name(tmp_path):
    path = saved(tmp_path, "вес,рост\n1,2\n".encode("cp1251"))
    assert table(path, encoding="cp1251").columns == ("вес", "рост")
    assert "--encoding" in refusal(read_table, path, encoding="utf-8")
    assert "unknown" in refusal(read_table, path, encoding="zlib")


def test_a_guess_at_windows_1252_shows_what_it_gave(tmp_path):
    path = saved(tmp_path, "вес,рост\n1,2\n".encode("cp1251"))
    told = account(read_table, path)
    assert "'âåñ', 'ðîñò'" in told
    assert "--encoding" in told
    assert "--encoding" not in account(read_table, path, encoding="cp1251")


def test_an_accent_below_the_probe_asks_for_the_encoding(tmp_path, monkeypatch):
    monkeypatch.setattr(textfile, "_PROBE_BYTES", 100)
    path = saved(tmp_path, ("id,x\n" + "plain,1\n" * 200 + "Zoë,2\n").encode("cp1252"))
    assert "--encoding, such as cp1252" in refusal(read_table, path)
    assert ids_of(table(path, encoding="cp1252"))[-1] == "Zoë"


def test_sparse_arff(tmp_path):
    head = "@attribute a numeric\n@attribute b numeric\n@attribute c {0,1}\n@data\n"
    path = saved(tmp_path, head + "{1 2.5, 2 1}\n{}\n{0 ?}\n", "sparse.arff")
    assert rows(path) == [[0, 2.5], [0, 0]]
