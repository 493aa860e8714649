"""Tables to describe, and pandas as the oracle."""

import statistics

import numpy as np
import pandas as pd
import pytest

import hushmine as hm

HEART = ["--na=-9", "--na-in", "chol=0", "--categorical", "sex,cp,fbs,restecg,exang,slope,ca,thal"]


def patients(rows, seed=0):
    random = np.random.default_rng(seed)
    ward = random.choice(["East", "North", "West"], rows, p=[0.2, 0.5, 0.3])
    frame = pd.DataFrame(
        {
            "age": random.normal(50 + 10 * (ward == "West"), 12).round(),
            "spend": random.lognormal(3, 1, rows),
            "ward": ward,
            "grade": random.choice([1.0, 2.0, 10.0], rows),
        }
    )
    return frame.mask(random.random(frame.shape) < [0, 0.2, 0.05, 0.1])


def sites(frame, members=3):
    return hm.Sites([frame[seat::members] for seat in range(members)])


def level_names(column):
    return column.map(lambda one: one if isinstance(one, str) else f"{one:g}", na_action="ignore")


def assert_equals_pandas(groups, frame, group_by=None, categories=()):
    expected = {"all": frame}
    if group_by:
        expected |= dict(list(frame.groupby(level_names(frame[group_by]))))
    assert groups[0]["name"] == "all" and {group["name"] for group in groups} == set(expected)
    for group in groups:
        rows = expected[group["name"]]
        assert group["rows"] == len(rows)
        for name, figures in group["columns"].items():
            values = rows[name].dropna()
            assert (figures["present"], figures["missing"]) == (
                len(values),
                len(rows) - len(values),
            )
            if name in categories or not pd.api.types.is_numeric_dtype(values):
                counts = {level: count for level, count in figures["counts"].items() if count}
                assert counts == level_names(values).value_counts().to_dict()
            elif values.empty:
                assert figures["mean"] is figures["median"] is None
            else:
                # Unlike pandas, the standard library loses no digits to a large offset.
                sd = statistics.stdev(values) if len(values) > 1 else None
                assert figures["mean"] == pytest.approx(statistics.mean(values), rel=1e-12, abs=0)
                assert figures["sd"] == (sd and pytest.approx(sd, rel=1e-12, abs=0))
                quartiles = [figures[key] for key in ("q1", "median", "q3")]
                wanted = values.quantile([0.25, 0.5, 0.75]).tolist()
                assert quartiles == pytest.approx(wanted, rel=1e-15, abs=1e-5 * (sd or 0))
                assert set(figures["margins"].values()) <= {0, None}
