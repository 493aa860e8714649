"""The first opening of a noisy job: any one row more moves it by its sensitivity at most."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.run import run_local
from hushmine.privacy.mechanism import Mechanism
from hushmine.selection import Selection
from hushmine.settings import build
from hushmine.sources import read_table

ROWS = np.random.default_rng(0).normal(size=(50, 2))
VALUES = st.floats(allow_infinity=False) | st.sampled_from([0.0, np.nan, *ROWS[0]])
SELECTIONS = [{}, {"where": "x0 > 0"}, {"missing": "drop", "log": "x1"}]


class FirstShare(Exception):
    pass


@given(
    st.tuples(VALUES, VALUES), st.sampled_from(SELECTIONS), st.sampled_from(["euclidean", "geo"])
)
def test_one_row_moves_the_row_count_no_more_than_declared(monkeypatch, row, terms, distance):
    def stop(_mechanism, totals, sensitivity, _cost):
        raise FirstShare(totals, sensitivity)

    monkeypatch.setattr(Mechanism, "noisy_share", stop)
    selection = build(Selection, **terms if distance != "geo" else {})
    job = ClusterJob(columns=("x0", "x1"), k=2, epsilon=1, distance=distance, selection=selection)
    shares = []
    for rows in (ROWS, np.vstack([ROWS, row])):
        with pytest.raises(FirstShare) as first:
            run_local(job, [read_table(rows)[0]])
        shares.append(first.value.args)
    (without, sensitivity), (with_row, _) = shares
    assert without.shape == (1,) and without[0] > 0
    assert np.linalg.norm(with_row - without) <= sensitivity == 1
