"""A whole kind of job, from outside the package: how many rows are above a value."""

from typing import Annotated

import msgspec
import numpy as np
import polars as pl

from hushmine.data import add_up
from hushmine.jobs.kind import JobKind, Outcome
from hushmine.jobs.settings import JobSettings
from hushmine.privacy.openings import Opening
from hushmine.selection import select
from hushmine.settings import Setting

ROWS_ABOVE = Opening("rows above", "How many rows are above the value.", lambda _: 1)


class CountJob(JobSettings, frozen=True, kw_only=True, tag="count"):
    column: Annotated[str, Setting("Column", may_vary="noisy")]
    above: Annotated[float, Setting("Above", may_vary="always")] = -1e9
    wanted: Annotated[float, Setting("Epsilon to choose", may_vary="always")] = 8.0
    undeclared: int = 0


class Count(msgspec.Struct):
    rows: float
    notes: list[str] = []


class Counting(JobKind):
    settings, reads, action, about = CountJob, "table", "Count rows", "How many rows there are."

    def title(self, job):
        return "a count"

    def in_words(self, job):
        return ["Count rows."]

    def columns(self, job):
        return [job.column]

    def openings(self, job):
        return [ROWS_ABOVE]

    def run(self, joint, job, data, name_key):
        table = select(data, job.selection, [job.column], joint.feedback.note)
        own = add_up(table.rows, lambda rows: np.sum(rows > job.above, axis=0))
        cost = 0
        if joint.is_noisy:
            joint.measure(ROWS_ABOVE, None, own, cost=0.001)
            joint.accountant.settle(job.wanted)
            cost = joint.accountant.left
        return Outcome(Count(float(joint.measure(ROWS_ABOVE, None, own, cost=cost).values[0])))

    def fields(self, job, found):
        return msgspec.structs.asdict(found)

    def load(self, job, stored, version):
        return msgspec.json.decode(stored, type=Count)

    def tables(self, job, found):
        return {"count": pl.DataFrame({"rows": [found.rows]})}


KIND = Counting()
