"""The number of pooled baskets, and the refusals that come before any item is counted."""

import itertools
from decimal import ROUND_DOWN, Context

import numpy as np

from hushmine import limits
from hushmine.data import Baskets
from hushmine.errors import InputError, RefusedError
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint, impossible
from hushmine.text import counted

BASKETS = Opening("baskets", "The total number of baskets.")


def pooled_baskets(joint: Joint, job: ItemsetJob, baskets: Baskets) -> int:
    _require_enough(job, baskets)
    rows = int(joint.sum(np.array([baskets.count]), bound=limits.MAX_ROWS, opening=BASKETS)[0])
    if rows < joint.size * job.min_cell:
        raise impossible("baskets")
    require_min_cell(job, rows, rows)
    return rows


def require_min_cell(job: ItemsetJob, rows: int, fewest_rows: int) -> None:
    """The advice goes by `fewest_rows`, since noise would count the baskets anew."""
    if job.min_support.of(rows) >= job.min_cell:
        return
    about = "" if rows == fewest_rows else "about "
    works = "no support works"
    if fewest_rows >= job.min_cell:
        works = f"the lowest support that works is {lowest_support(job.min_cell, fewest_rows)}"
    cause = (
        f"a support of {job.min_support} would publish counts under {job.min_cell} (min_cell). "
        f"With {about}{counted(rows, 'basket')}, {works}"
    )
    raise RefusedError(f"Refused, because {cause}.", public=cause)


def lowest_support(min_cell: int, rows: int) -> str:
    """`min_cell / rows` as a short decimal that still asks for exactly `min_cell` baskets."""
    cuts = (Context(digits, ROUND_DOWN).divide(min_cell, rows) for digits in itertools.count(3))
    return f"{next(cut for cut in cuts if cut * rows > min_cell - 1).normalize():f}"


def too_much(what: str, *, length_helps: bool = True) -> InputError:
    """For a limit that opened values have passed, so that all members stop alike."""
    advice = ", or set a maximum length" if length_helps else ""
    cause = f"the support is too low: {what}. Raise the minimum support{advice}"
    return InputError(f"Refused, because {cause}.", public=cause)


def too_many_itemsets() -> InputError:
    return too_much(f"there are more than {limits.MAX_ITEMSETS:,} frequent itemsets")


def too_many_items(most: int | None = None) -> InputError:
    most = most or limits.MAX_FREQUENT_ITEMS
    return too_much(f"more than {most:,} items are frequent", length_helps=False)


def _require_enough(job: ItemsetJob, baskets: Baskets) -> None:
    if baskets.count < job.min_cell:
        raise RefusedError(
            f"{baskets.name} has {counted(baskets.count, 'basket')}, and a member needs at least "
            f"{job.min_cell} (min_cell) to take part.",
            public="it has too few baskets for this job's min_cell",
        )


def require_same_case(job: ItemsetJob, baskets: Baskets) -> None:
    if baskets.case_sensitive != job.case_sensitive:
        job_is, data_is = ("is", "without") if job.case_sensitive else ("is not", "with")
        cause = f"was read {data_is} --case-sensitive, but the job {job_is} case-sensitive"
        raise InputError(
            f"{baskets.name} {cause}. All members must match item names in the same way.",
            public=f"its data {cause}",
        )
