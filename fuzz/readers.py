"""Fuzz the file readers: python -m fuzz.readers -max_total_time=120

An input's first byte picks the format, its second the options, and the rest is the file. A file
must be refused with an InputError, or give data that keeps the promises of Table and Baskets.
"""

import bz2
import gzip
import io
import lzma
import sys
import tempfile
import zipfile
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat

_FRAME = pl.DataFrame({"id": [1, 2, 3], "item": ["a", "b", None], "x": [1.5, None, -2.0]})
_TABLE = 'Title\n\nid;name;größe;share\n1;"a;b";1.234,5;5%\n2;c;NA;6%\n3;d;-0,5;7%\n'


def _bytes_of(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def _zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), _TABLE)
        archive.writestr(zipfile.ZipInfo("b/c.csv"), _TABLE)


def _written_by(write, **labels):
    with tempfile.TemporaryDirectory() as folder:
        write(_FRAME, Path(folder, "seed"), **labels)
        return Path(folder, "seed").read_bytes()


SEEDS = {
    ".csv": [
        _TABLE.encode(),
        _TABLE.encode("utf-16"),
        gzip.compress(_TABLE.encode("cp1252"), mtime=0),
        bz2.compress(_TABLE.encode()),
        lzma.compress(_TABLE.encode()),
        b"ward,a,b\n,kg,m\nx,1,007\nx,2,010\nward,a,b\ny,3,120\nTotal,6,137\n",
        b"a,b,c\r\n1,0,1\r\n0,0,1\r\n",
        b"Date,Transaction,Item\n2024-01-01,1,tea\n2024-01-02,1,jam\n2024-01-02,2,tea\n",
        b'tea,"jam, red"\nmilk\n\ntea,milk,jam\n',
        b",0,1\n0,tea,\n1,jam,tea\n",
    ],
    ".dat": [b"1 2 3 \n2 3\n10 2\n", b"@ITEM=1=tea\n1.5  2\n3\t4\n"],
    ".arff": [
        b"@relation r\n@attribute 'a b' {x,'y'}\n@attribute n real\n@data\n"
        b"'y',1 % c\n{1 2}, {1}\n?,3\n"
    ],
    ".jsonl": [
        _bytes_of(_FRAME.write_ndjson),
        b'["a", 1]\n[]\n',
        b'{"items": ["a"], "n": {"m": 1}}\n',
    ],
    ".parquet": [_bytes_of(lambda file: _FRAME.write_parquet(file, compression="uncompressed"))],
    ".feather": [_bytes_of(_FRAME.write_ipc)],
    ".json": [b'[{"a": 1.5, "b": "x"}, {"a": "2,5", "b": null}]', b'[["a", 1], []]'],
    ".zip": [_bytes_of(_zipped)],
    ".sav": [_written_by(pyreadstat.write_sav, variable_value_labels={"id": {1: "a", 2: "b"}})],
    ".dta": [_written_by(pyreadstat.write_dta)],
    ".xpt": [_written_by(pyreadstat.write_xport)],
    ".xlsx": [_bytes_of(_FRAME.write_excel)],
}
SUFFIXES = list(SEEDS)
OPTIONS = [
    *({"layout": layout} for layout in ("basket", "long", "onehot", "table")),
    *({}, {}, {}, {"header": True}, {"header": False}, {"decimal": ","}, {"delimiter": " "}),
    *({"encoding": "cp1252"}, {"na": ("1", "tea")}, {"id": "id"}, {"columns": ("x0", "x1")}),
    {"by": ("x0",), "item": "x1", "header": False},
    *({"query": "SELECT * FROM source"}, {"skip_rows": 1}, {"types": (("x", "category"),)}),
]


def read(path, choice):
    from hushmine.errors import InputError
    from hushmine.sources import ReadOptions, profile, read_any, read_baskets, read_table

    options = ReadOptions(**OPTIONS[choice % len(OPTIONS)])
    with suppress(InputError):
        table, reading = read_table(path, options)
        rows = np.concatenate(list(table.rows.map(np.asarray)))
        assert rows.shape == (table.count, len(table.columns))
        assert not np.isinf(rows).any()
        assert sum(part.usable.sum() for part in table.index()) == table.count
        assert all(part.ids is None or len(part.ids) == len(part.usable) for part in table.index())
        assert table.may_have_gaps == np.isnan(rows).any()
        for name, levels in table.levels.items():
            codes = rows[:, table.columns.index(name)]
            assert np.isin(codes[~np.isnan(codes)], range(len(levels))).all()
        profile(table, reading)
        again = _read_pinned(path, reading.pinned(options))
        assert np.array_equal(
            np.concatenate(list(again.rows.map(np.asarray))), rows, equal_nan=True
        )
    with suppress(InputError):
        baskets, _ = read_baskets(path, options)
        held = [basket for part in baskets.parts.map(_lists) for basket in part]
        assert len(held) == baskets.count
        assert all(len(set(basket)) == len(basket) for basket in held)
        assert set().union(*held) == set(range(len(baskets.keys)))
        assert len(set(baskets.keys) - {""}) == len(baskets.spellings)
    with suppress(InputError):
        read_any(path, options)


def _read_pinned(path, options):
    from hushmine.errors import InputError
    from hushmine.sources import read_table

    try:
        return read_table(path, options)[0]
    except InputError as error:
        raise AssertionError("what was read once must read with its pinned options") from error


def _lists(part):
    return [part.items[start:stop].tolist() for start, stop in pairwise(part.offsets)]


def main():
    import atheris

    # Instrumented bytecode cannot be compiled, so the kernels are loaded first.
    import hushmine.sources.baskets.raw

    with atheris.instrument_imports(include=["hushmine"]):
        import hushmine.sources.baskets.read
        import hushmine.sources.dispatch
        import hushmine.sources.formats.arff
        import hushmine.sources.formats.excel
        import hushmine.sources.formats.jsonlines
        import hushmine.sources.formats.statistical
        import hushmine.sources.query  # noqa: F401

    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus")
        corpus.mkdir()
        for kind, suffix in enumerate(SUFFIXES):
            for number, seed in enumerate(SEEDS[suffix]):
                (corpus / f"{kind}-{number}").write_bytes(bytes([kind, 4]) + seed)

        def one_input(data):
            if len(data) >= 2:
                path = Path(folder, f"data{SUFFIXES[data[0] % len(SUFFIXES)]}")
                path.write_bytes(data[2:])
                read(path, data[1])

        limits = ["-max_total_time=60", "-timeout=60", "-max_len=8192"]
        atheris.Setup([sys.argv[0], *limits, *sys.argv[1:], str(corpus)], one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
