"""Pooled figures on what the counts do not show: baskets that were left out, and blank cells."""

import math
from typing import Annotated

import msgspec
import numpy as np

from hushmine import limits
from hushmine.data import Baskets, Ints
from hushmine.jobs.itemsets.inference import Z
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint, impossible
from hushmine.selection import LEFT_OUT
from hushmine.text import canonical, counted

Count = Annotated[int, msgspec.Meta(ge=0, le=limits.MAX_ROWS)]

_SHARE = 0.015
# A noisy figure under this many deviations is not shown, since noise alone often reaches it.
_SHOWN_FROM = 3

OMISSIONS = Opening(
    "left out and blank",
    "How many baskets the selection leaves out, and how many cells are blank in each of the "
    "table's columns, if that is at least min_cell.",
    # A basket is left out for one cause at most, and may be blank in every column.
    sensitivity=lambda columns: math.sqrt(1 + columns) + 1e-9,
)


class Omissions(msgspec.Struct, frozen=True, kw_only=True):
    left_out: dict[str, Count] = {}
    """Baskets, by cause."""
    blanks: dict[str, Count] = {}
    """Cells, by column, before any basket was left out."""
    omissions_margin: Count = 0

    def in_words(self) -> list[str]:
        about = "about " if self.omissions_margin else ""
        margin = f" (each ± {self.omissions_margin:,})" if self.omissions_margin else ""
        lines = []
        if self.left_out:
            causes = (f"{counted(n, 'basket')} {LEFT_OUT[why]}" for why, n in self.left_out.items())
            lines.append(f"Left out of the pooled baskets: {about}{'; '.join(causes)}{margin}.")
        if self.blanks:
            columns = ", ".join(f"{name} {count:,}" for name, count in self.blanks.items())
            lines.append(
                f"Blank cells in the pooled table{margin}: {columns}. A blank holds no item, so it "
                "lowers supports and confidences unless --missing drop leaves its row out."
            )
        return lines

    def fits(self, job: ItemsetJob) -> bool:
        causes, columns = asked_about(job)
        return self.left_out.keys() <= set(causes) and self.blanks.keys() <= set(columns)


def asked_about(job: ItemsetJob) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The causes and the columns. One person could move either count by any amount."""
    if job.selection.person:
        return (), ()
    return job.selection.left_out_causes(job.is_noisy), job.blank_columns


def own_omissions(job: ItemsetJob, baskets: Baskets) -> Ints:
    causes, columns = asked_about(job)
    shared = set(map(canonical, baskets.columns))
    blanks = {canonical(name): count for name, count in baskets.blanks.items()}
    counts = [baskets.left_out.get(cause, 0) for cause in causes]
    counts += [blanks.get(key, 0) if key in shared else 0 for key in map(canonical, columns)]
    return np.array(counts, np.int64)


def pooled_omissions(joint: Joint, job: ItemsetJob, baskets: Baskets) -> Omissions:
    (causes, columns), own = asked_about(job), own_omissions(job, baskets)
    if not len(own):
        return Omissions()

    def named(counts: Ints, margin: int) -> Omissions:
        left_out = zip(causes, counts.tolist(), strict=False)
        blanks = zip(columns, counts[len(causes) :].tolist(), strict=True)
        return Omissions(
            left_out={cause: count for cause, count in left_out if count},
            blanks={name: count for name, count in blanks if count},
            omissions_margin=margin,
        )

    if not joint.is_noisy:
        shown = joint.at_least(own, job.min_cell, bound=limits.MAX_ROWS, opening=OMISSIONS)
        return named(joint.sum(own * shown, bound=limits.MAX_ROWS, opening=OMISSIONS), 0)

    values, noise = joint.measure(OMISSIONS, len(columns), own, cost=_SHARE * joint.accountant.cap)
    own_bounds = max(math.ceil(_SHOWN_FROM * noise), job.min_cell), math.ceil(Z * noise)
    least, margin = joint.agree(tuple[int, int], lambda: own_bounds)
    if least < job.min_cell or max(abs(least - own_bounds[0]), abs(margin - own_bounds[1])) > 1:
        raise impossible(OMISSIONS.name)
    counts = np.rint(values).astype(np.int64)
    return named(counts * (counts >= least), margin)
