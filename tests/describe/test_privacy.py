"""What one row, or one person, can change in what a noisy description opens."""

import math

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.data import MemoryShard, Table
from hushmine.errors import HushmineError, ProtocolError
from hushmine.feedback import Feedback
from hushmine.jobs.columns import magnitudes
from hushmine.jobs.columns.rows import Rows
from hushmine.jobs.describe import noisy_counts, noisy_numbers
from hushmine.jobs.describe.cells import Cells
from hushmine.jobs.describe.kind import KIND
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.jobs.run import run_local
from hushmine.privacy.accounting import Accountant, cost_of
from hushmine.privacy.mechanism import Mechanism, rows_moved
from hushmine.secure.joint import LoneJoint
from hushmine.settings import build
from hushmine.sources import ReadOptions, read_table
from tests.describe.samples import patients

NUMBER = st.sampled_from([0, -0.0, 1, 2.5, -7, 1e308, -1e308, 1e100, 5e-324, 1e-100, np.nan])
CODE = st.sampled_from([0, 1, np.nan])
ROW = st.tuples(NUMBER, NUMBER, CODE, CODE)
EDGE = st.sampled_from([-1e129, -3, 0, 1e-129, 1, 2.5, 4, 1e129])


def cells_of(rows):
    levels = {"kind": ("a", "b"), "arm": ("x", "y")}
    parts = MemoryShard([np.array(rows, np.float64).reshape(-1, 4)])
    table = Table("test", ("u", "v", *levels), len(rows), parts, list, levels)
    return Cells.of(table, ["u", "v"], ["kind"], "arm")


@given(st.lists(ROW, max_size=6), ROW, st.lists(EDGE, min_size=2, unique=True), st.booleans())
def test_one_row_moves_each_opening_by_its_sensitivity_at_most(rows, added, edges, by_group):
    edges = np.tile(np.sort(edges), (1 + by_group, 2, 1)).astype(np.float64)
    unit = noisy_numbers.unit_for(2)
    answers = {
        (noisy_counts.COUNTS, 3): lambda cells: noisy_counts.own_counts(cells, np.zeros(1, int)),
        (noisy_numbers.HISTOGRAMS, 2): lambda cells: cells.histograms(edges, by_group=by_group),
        (magnitudes.MAGNITUDES, (0, 1)): lambda c: magnitudes.own_magnitudes(
            c.binned, np.arange(2)
        ),
        (noisy_numbers.SUMS, 2): lambda c: c.clipped_sums(edges[..., :2], unit, by_group=by_group),
    }
    for (opening, question), answer in answers.items():
        for before in (rows, [*rows, added]):
            moved = answer(cells_of([*before, added])) - answer(cells_of(before))
            assert math.hypot(*moved.ravel()) <= opening.sensitivity(question) * (1 + 1e-15)


@given(st.lists(st.floats(allow_infinity=False), max_size=9))
def test_sorted_values_give_the_magnitudes_that_rows_give(values):
    rows = np.array([[value, -value, 0, 0] for value in [*values, 4, 0.25]])
    own = [
        magnitudes.own_magnitudes(source, np.array([1, 0]))
        for source in (cells_of(rows).binned, Rows(MemoryShard([rows])))
    ]
    np.testing.assert_array_equal(*own)


class Recorder(LoneJoint):
    """Keeps a member's own totals. Given an earlier run, it hears that run's answers."""

    def __init__(self, job, earlier=None):
        super().__init__()
        self.sent, self.answers, self.earlier = [], [], earlier
        people = rows_moved(job.selection.per_person if job.selection.person else None)
        noise = Mechanism(Accountant(job.cap), 1, np.random.default_rng(0).bytes, people)
        self.begin_job(KIND.openings(job), noise)

    def measure(self, opening, question, totals, **keywords):
        answer = super().measure(opening, question, totals, **keywords)
        return self._heard((opening.sensitivity(question), dict(np.ndenumerate(totals))), answer)

    def names(self, opening, names, weights, **keywords):
        answer = super().names(opening, names, weights, **keywords)
        return self._heard(
            (opening.sensitivity(None), dict(zip(names, weights, strict=True))), answer
        )

    def _heard(self, sent, answer):
        self.sent.append(sent)
        self.answers.append(
            answer._replace(values=answer.values.copy()) if hasattr(answer, "values") else answer
        )
        heard = self.earlier.answers[len(self.sent) - 1] if self.earlier else answer
        return heard._replace(values=heard.values.copy()) if hasattr(heard, "values") else heard


TYPES = ReadOptions(
    types=(("age", "number"), ("spend", "number"), ("ward", "category"), ("who", "number"))
)
VISIT = st.tuples(NUMBER, NUMBER, st.sampled_from(["East", "EAST", "Alone", None]), NUMBER)


@pytest.mark.parametrize("per_person", [None, 3])
@given(visits=st.lists(VISIT, min_size=1, max_size=8))
def test_a_whole_job_sends_nothing_that_a_row_or_a_person_moves_further(per_person, visits):
    people = {"person": "who", "per_person": per_person} if per_person else {}
    selection = {"categorical": "grade,ward", "log": "spend", "where": "age != 1", **people}
    job = build(DescribeJob, columns=["age", "spend", "grade"], group_by="ward", **selection)
    frame = patients(1500).assign(who=np.arange(1500))
    added = pd.DataFrame(visits if per_person else visits[:1], columns=frame.columns[:4])
    first = Recorder(job)
    second = Recorder(job, first)
    found = KIND.run(first, job, read_table(frame, TYPES)[0], b"").found
    larger = read_table(pd.concat([frame, added.assign(who=-1)]), TYPES)[0]
    assert KIND.run(second, job, larger, b"").found == found
    assert first.accountant.spent <= cost_of(job.cap) * (1 + 1e-9)
    for (sensitivity, before), (_, after) in zip(first.sent, second.sent, strict=True):
        moved = math.hypot(*(after.get(key, 0) - before.get(key, 0) for key in before | after))
        assert moved <= sensitivity * (per_person or 1) * (1 + 1e-12)


@pytest.mark.parametrize(
    ("change", "settings"),
    [({"age": 120}, {"where": "age > 110"}), ({"spend": -5}, {"log": "spend"})],
)
def test_one_matching_row_and_none_look_alike_from_outside(change, settings):
    """The third member has one such row, or none. The others see the steps and the totals."""
    job = build(DescribeJob, columns=["spend"], epsilon=1, **settings)
    others = [read_table(patients(400, seed).assign(age=115))[0] for seed in (1, 2)]
    own = patients(50).assign(age=40.0)
    seen = []
    for third in (own, pd.concat([own, own[:1].assign(**change)])):
        table, counts, steps = read_table(third)[0], [], set()
        for _ in range(30):
            transcript, notes = [], []
            feedback = Feedback(note=notes.append, transcript=transcript.append)
            found = run_local(job, [*others, table], feedback).found
            assert not any(table.name in note for note in found.notes)
            steps |= {step["step"] for step in transcript}
            counts.append(next(s["values"] for s in transcript if s["step"] == "group counts"))
        seen.append((np.array(counts), steps))
    (without, steps), (with_row, other_steps) = seen
    assert steps == other_steps and without.shape == with_row.shape
    noise = without.std(axis=0)
    assert noise.min() > 4  # One row is a small part of it.
    assert (np.abs(with_row.mean(axis=0) - without.mean(axis=0)) < 2.5 * noise).all()


class Deceived(Recorder):
    """A member whose requester changes one of its questions."""

    def __init__(self, job, at, change):
        super().__init__(job)
        self.left, self.change = at, change

    def decide(self, step):
        asked = msgspec.msgpack.decode(step())
        self.left -= 1
        if self.left == 0 and isinstance(asked, list) and asked:
            for entry in asked:
                entry[1] = self.change(np.frombuffer(entry[1])).tobytes()
        return msgspec.msgpack.encode(asked)


@pytest.mark.parametrize("change", [np.flip, np.zeros_like, np.negative, lambda one: one * 1e118])
def test_a_forged_question_is_refused_or_answered_within_the_cap(change):
    job = build(DescribeJob, columns=["age", "spend"], group_by="ward", epsilon=4)
    table, refused = read_table(patients(2000))[0], 0
    for at in range(1, 10):
        joint = Deceived(job, at, change)
        try:
            KIND.run(joint, job, table, b"")
        except HushmineError as error:
            refused += isinstance(error, ProtocolError)
        assert joint.accountant.spent <= cost_of(4) * (1 + 1e-9)
    assert refused
