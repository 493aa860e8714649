"""A synthetic table and synthetic baskets, large enough to be cut into many chunks."""

import gzip

import numpy as np
import polars as pl

_rng = np.random.default_rng(5)
_points = _rng.normal(size=(1200, 2)) + 6 * _rng.integers(0, 2, (1200, 2))
TABLE = pl.DataFrame(
    {"id": [f"p{n}" for n in range(1200)], "a": _points[:, 0], "b": _points[:, 1]}
).with_columns(pl.when(pl.int_range(1200) % 50 != 7).then("b"))
BASKETS = [
    sorted({f"item{min(n, 30)}" for n in _rng.geometric(0.2, _rng.integers(1, 7))})
    for _ in range(900)
]
TABLE_FILES = ["t.csv", "t.csv.gz", "t16.csv", "t.parquet", "t.jsonl", "uneven"]
BASKET_FILES = ["b.dat", "long.csv", "lists.parquet", "onehot.csv"]


def table_file(folder, name):
    path, text = folder / name, TABLE.write_csv()
    if name == "uneven":
        path.mkdir(exist_ok=True)
        for place, (start, size) in enumerate([(0, 0), (0, 1), (1, 3), (4, 0), (4, 1196)]):
            TABLE.slice(start, size).write_parquet(path / f"{place}.parquet")
    elif name == "t.parquet":
        TABLE.write_parquet(path, row_group_size=100)
    elif name == "t.jsonl":
        TABLE.write_ndjson(path)
    elif name == "t.csv.gz":
        path.write_bytes(gzip.compress(text.encode()))
    else:
        path.write_bytes(text.encode("utf-16" if name == "t16.csv" else "utf-8"))
    return path


def basket_file(folder, name):
    path, lists = folder / name, pl.DataFrame({"item": BASKETS})
    if name == "b.dat":
        path.write_text("".join(" ".join(basket) + "\n" for basket in BASKETS))
    elif name == "long.csv":
        rows = lists.with_row_index("order").explode("item", empty_as_null=False)
        rows.sample(fraction=1, shuffle=True, seed=0).write_csv(path)
    elif name == "lists.parquet":
        lists.write_parquet(path)
    else:
        items = sorted(set().union(*BASKETS))
        pl.DataFrame({item: [int(item in b) for b in BASKETS] for item in items}).write_csv(path)
    return path


def results(cli, folder, *options):
    """What clustering and mining give, alone and among three, less times and memory."""
    uneven, text = table_file(folder, "uneven"), table_file(folder, "t.csv")
    lines, long = basket_file(folder, "b.dat"), basket_file(folder, "long.csv")
    found = []
    for sources in ([uneven], [text, uneven, table_file(folder, "t.parquet")]):
        out = folder / f"out{len(list(folder.glob('out*')))}"
        result = cli(
            "cluster", *sources, "-k", 4, "--seed", 1, "--json", "--out", out, *options
        ).json
        found += [result[key] for key in ("rows", "centers", "sizes", "sse")]
        labels = [path.read_text() for path in sorted(out.rglob("*.csv")) if "label" in str(path)]
        assert [text.count("\n") for text in labels] == [1201] * len(sources)
        found.append(labels)
    for sources in ([long], [lines, long, lines]):
        found.append(
            cli("itemsets", *sources, "--min-support", "2%", "--json", *options).json["itemsets"]
        )
        assert len(found[-1]) > 20
    return found
