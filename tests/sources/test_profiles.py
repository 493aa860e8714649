"""What `inspect` and `share` say about each column."""

import numpy as np
import pandas as pd
import pytest

from hushmine.sources import ReadOptions, profile, read_table
from tests.sources.reading import saved

_rng = np.random.default_rng(0)
PRESSURE = _rng.integers(100, 180, 100).tolist()


def profiled(source, **options):
    table, reading = read_table(source, ReadOptions(**options))
    return {column.name: column for column in profile(table, reading)}, "\n".join(reading.warnings)


def test_figures_match_pandas(tmp_path, small_memory):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"id": range(900), "x": rng.normal(size=900), "c": rng.choice(list("aab"), 900)}
    )
    frame.loc[::9, ["x", "c"]] = None
    frame.to_csv(tmp_path / "a.csv", index=False)
    found, hints = profiled(tmp_path / "a.csv")
    x, expected = found["x"], frame.x.agg(["count", "min", "median", "mean", "max"])
    assert [x.present, x.least, x.median, x.mean, x.greatest] == pytest.approx(expected.tolist())
    assert found["c"].levels == tuple(frame.c.value_counts().items())
    assert (found["c"].missing, found["id"].role, found["id"].examples) == (
        100,
        "skipped",
        ("0", "1", "2"),
    )
    assert hints == ""


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*PRESSURE, -9], ("-9",)),
        ([*PRESSURE, -9, -8, 999], ("-8", "-9", "999")),
        ([*PRESSURE, 0, 0], ("0",)),
        ([0] * 50, ("0",)),
        ([1, 2, 9] * 20, ("9",)),
        ([0, 1, -9] * 20, ("-9",)),
        ([*range(-20, 20), -999], ("-999",)),
        (list(range(-9, 40)), ()),
        (list(range(100)), ()),
        ([0] * 50 + list(range(1, 60)), ()),
        ([-1, 0, 1] * 20, ()),
        ([0, 1] * 20, ()),
    ],
)
def test_likely_codes_for_missing(values, codes):
    found, hints = profiled({"x": values})
    assert found["x"].likely_codes == codes
    assert all(f"--na-in x={code}" in hints for code in codes)
    assert (
        profiled({"x": values, "y": values}, na_in=tuple(("x", code) for code in codes))[0][
            "x"
        ].likely_codes
        == ()
    )


def test_coded_categories_and_repeated_ids(tmp_path, cli):
    lines = "".join(f"{n // 2},{n % 4},{PRESSURE[n]}\n" for n in range(40))
    shown = " ".join(cli("inspect", saved(tmp_path, "patient_id,cp,bp\n" + lines)).out.split())
    assert "may hold categories: cp. If so, name them in a job's --categorical" in shown
    assert "--person patient_id" in shown


def test_the_heart_files_read_as_they_are(real_data):
    paths = sorted((real_data / "tables" / "heart").glob("*.csv"))
    codes = {}
    for path in paths:
        found = profiled(path)[0].values()
        codes[path.stem] = {(one.name, code) for one in found for code in one.likely_codes}
    assert codes["cleveland"] == set()
    assert {code for _, code in codes["hungarian"]} == {"-9"}
    assert codes["switzerland"] == {("chol", "0")}
    found, _ = profiled(paths[0].parent, na=("-9",), na_in=(("chol", "0"),))
    assert (found["age"].present, found["chol"].present) == (920, 718)
    assert (found["age"].mean, found["chol"].mean) == pytest.approx((53.511, 246.83), abs=0.005)
