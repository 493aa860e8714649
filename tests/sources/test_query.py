"""--query on files and frames."""

import numpy as np
import pandas as pd
import pytest

from hushmine.sources import read_table
from tests.sources.reading import account, baskets, cells, ids_of, refusal, rows, saved, typed

SPEND = (
    "SELECT CustomerID, count(DISTINCT InvoiceNo) AS frequency, sum(Quantity * Price) AS spend, "
    "TIMESTAMP '2011-01-11' - max(Sold) AS recency "
    "FROM source WHERE Quantity > 0 AND CustomerID IS NOT NULL GROUP BY 1 ORDER BY 1"
)


@pytest.fixture
def lines():
    rng = np.random.default_rng(0)
    invoices = rng.integers(0, 60, 500)
    frame = pd.DataFrame(
        {
            "InvoiceNo": [str(5000 + number) for number in invoices],
            "Item": rng.choice(["tea", "jam", "rye"], 500),
            "Quantity": rng.integers(-1, 9, 500),
            "Price": rng.integers(1, 40, 500) / 4,
            "Sold": pd.Timestamp("2011-01-01") + pd.to_timedelta(invoices * 3, "h"),
            "CustomerID": np.where(invoices % 9, 100 + invoices // 3, np.nan),
        }
    )
    frame.loc[499, "InvoiceNo"] = "C5001"
    return frame


def test_invoice_lines_become_customers(tmp_path, small_chunks, lines):
    sold = lines[lines.Quantity > 0].assign(spend=lines.Quantity * lines.Price)
    customers = sold.groupby("CustomerID")
    days = (pd.Timestamp("2011-01-11") - customers.Sold.max()) / pd.Timedelta(days=1)
    expected = np.column_stack([customers.InvoiceNo.nunique(), customers.spend.sum(), days])
    lines.to_csv(tmp_path / "a.csv", index=False)
    lines.to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    lines.to_parquet(tmp_path / "a.parquet")
    lines.to_excel(tmp_path / "a.xlsx", index=False, engine="xlsxwriter")
    for source in (lines, *sorted(tmp_path.iterdir())):
        assert rows(source, query=SPEND) == expected.tolist()
        assert ids_of(typed(source, query=SPEND)) == list(map(int, customers.groups))


def test_baskets(tmp_path, lines):
    lines.to_csv(tmp_path / "a.csv", index=False)
    expected = sorted(map(sorted, lines[lines.Price > 5].groupby("InvoiceNo").Item.agg(set)))
    for query in (
        "SELECT InvoiceNo, Item FROM source WHERE Price > 5",
        "SELECT list(Item) AS items FROM source WHERE Price > 5 GROUP BY InvoiceNo",
    ):
        assert sorted(baskets(tmp_path / "a.csv", query=query)) == expected
        assert sorted(baskets(lines, query=query)) == expected


def test_the_table_is_read_as_carefully_as_any(tmp_path):
    path = saved(tmp_path, "Title\n\nzip;kg;n\n007;1.234,5;-9\n120;2,5;3\n;;\nTotal;1.237,0;3\n")
    query = "SELECT 'z' || min(zip) AS zip, sum(weight) AS total, sum(n) - 12 AS n FROM source"
    options = {"query": query, "rename": (("kg", "weight"),), "na": ("-9",)}
    assert cells(path, columns=("zip", "total", "n"), **options) == {
        "zip": ["z007"],
        "total": [1237],
        "n": [-9],
    }
    assert "zip (text), weight (number), n (integer)" in account(read_table, path, **options)
    assert rows(np.eye(2), query="SELECT x0 + 1 AS y FROM source") == [[2], [1]]


def test_a_query_reaches_nothing_but_its_source(tmp_path):
    path, other = saved(tmp_path, "x\n1\n"), saved(tmp_path, "x\n2\n", "other.csv")
    for query, told in [
        (f"SELECT * FROM read_csv('{other}')", "disabled"),
        (f"COPY source TO '{tmp_path / 'out.csv'}'", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("SELECT y FROM source", "its columns are x"),
        ("SELECT * FROM data", "called source"),
        ("SELEKT", "syntax error"),
        ("SELECT x FROM source WHERE x > 1", "no rows"),
    ]:
        assert told in refusal(read_table, path, query=query)
    assert not (tmp_path / "out.csv").exists()
