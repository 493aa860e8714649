"""Members come to the same levels, and a rare one is never named."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.feedback import Feedback
from hushmine.jobs.columns import levels
from hushmine.jobs.settings import JobSettings
from hushmine.privacy.accounting import Accountant
from hushmine.privacy.mechanism import Mechanism
from hushmine.secure.rehearsal import rehearse
from hushmine.selection import select
from hushmine.settings import build
from hushmine.sources import ReadOptions, read_table


def selected(columns, job):
    options = ReadOptions(types=tuple((name, "category") for name in columns if name != "code"))
    return select(read_table(pd.DataFrame(columns), options)[0], job.selection, list(columns))


def pooled(members, **settings):
    job = build(JobSettings, categorical=list(members[0]), **settings)
    transcript = []

    def take_part(seat):
        def program(joint):
            noise = Mechanism(Accountant(8), joint.size, np.random.default_rng(seat).bytes)
            joint.begin_job(levels.openings(job, list(members[0])), noise if job.is_noisy else None)
            return levels.pooled_levels(joint, job, selected(members[seat], job), 1.0)

        return program

    feedbacks = [Feedback(transcript=transcript.append), Feedback(), Feedback()]
    tables = rehearse(list(map(take_part, range(3))), job.sum_protocol, feedbacks=feedbacks)
    assert tables[0].levels == tables[1].levels == tables[2].levels
    return tables, transcript


def counts(tables, place=0):
    codes = np.concatenate([part[:, place] for one in tables for part in one.rows.map(np.asarray)])
    names = list(tables[0].levels.values())[place]
    return {name: int((codes == at).sum()) for at, name in enumerate(names)}


def test_an_exact_job_names_the_levels_that_reach_min_cell_together():
    tables, transcript = pooled(
        [
            {"site": ["North"] * 2 + ["leprosy"] * 2 + ["Straße"] * 5, "code": [10] * 9},
            {"site": ["north"] * 2 + ["leprosy"] * 2 + [None], "code": [2.0] * 5},
            {"site": ["North"] * 2, "code": [2.0, np.nan]},
        ],
        exact=True,
    )
    assert counts(tables) == {"North": 6, "strasse": 5, "other": 4}
    assert list(counts(tables, 1).items()) == [("2", 6), ("10", 9)]
    assert "leprosy" not in str(transcript)
    sent = [n for step in transcript if step["step"] == "level counts" for n in step["values"]]
    assert sorted(sent) == [5, 6, 6, 9, 16]


def test_a_noisy_job_finds_common_levels_and_codes_spread_thinly():
    members = [
        {"site": ["North"] * 60 + [own] * 59 + ["leprosy"], "code": [1] * 108 + [7] * 12}
        for own in ("East", "NORTH", "West")
    ]
    tables, transcript = pooled(members)
    assert counts(tables) == {"East": 59, "NORTH": 239, "West": 59, "other": 3}
    assert counts(tables, 1) == {"1": 324, "7": 36, "other": 0}
    assert "leprosy" not in str(transcript)
    assert sum(step["cost"] for step in transcript) == pytest.approx(1.0)


def test_given_levels_open_nothing():
    tables, transcript = pooled([{"site": ["a", "B", "c"]}] * 3, levels="site=b,a")
    assert (counts(tables), transcript) == ({"b": 3, "a": 3}, [])


@pytest.mark.parametrize("exact", [True, False])
def test_a_member_with_no_rows_or_an_endless_name_takes_part(exact):
    members = [{"site": ["a"] * 99}, {"site": ["x" * 2000] * 99}, {"site": ["none"]}]
    tables, _ = pooled(members, exact=exact, where="site != none")
    assert counts(tables) == {"a": 99, "other": 99}


ROW = st.tuples(
    st.sampled_from(["a", "A", "1", "true", None]), st.sampled_from([0, 1, 1e99, 1e-99, np.nan])
)


@given(st.lists(ROW, min_size=1, max_size=8), ROW)
def test_one_row_moves_the_openings_by_their_sensitivity_at_most(rows, added):
    job = build(JobSettings, categorical="site,code")
    codes, weights = [], []
    for some in (rows, [*rows, added]):
        table = selected(dict(zip(("site", "code"), zip(*some, strict=True), strict=True)), job)
        held = levels.own_counts(table, table.columns)
        codes.append(levels.own_code_counts(held))
        weights.append(dict(zip(*levels.own_name_weights(held), strict=True)))
    assert np.linalg.norm(codes[1] - codes[0]) <= levels.CODE_COUNTS.sensitivity(2)
    moved = [weights[1].get(name, 0) - weights[0].get(name, 0) for name in weights[0] | weights[1]]
    assert math.hypot(*moved) <= levels.NOISY_NAMES.sensitivity(None)
