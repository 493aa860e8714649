"""How a result was protected, and what an epsilon means in plain words."""

import math
from statistics import NormalDist
from typing import Literal

import msgspec

from hushmine.privacy.accounting import DELTA, Spend, cost_of, rounded_up
from hushmine.privacy.mechanism import secret_keepers

EXACT_WARNING = (
    "No noise is added. Exact totals can give rows away: someone who compares or subtracts them "
    "can single out one row or basket, and with enough jobs read its values."
)


class Protection(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    kind: Literal["noisy", "exact"]
    epsilon: float | None = None
    """What the job spent."""
    cap: float | None = None
    """What was approved, which is the guarantee."""
    delta: float | None = None

    @classmethod
    def noisy(cls, spend: Spend, cap: float) -> "Protection":
        return cls("noisy", min(rounded_up(spend.epsilon), cap), cap, DELTA)


EXACT = Protection("exact")


def meaning(epsilon: float, unit: str = "row") -> str:
    """One sentence for people. The best guess is right with a chance of Phi(mu / 2)."""
    mu = math.sqrt(cost_of(epsilon, 0)) if epsilon < 100 else math.inf
    right = NormalDist().cdf(mu / 2)
    often = "almost always" if right > 0.995 else f"at most {right:.0%} of the time"
    return (
        f"At epsilon {epsilon:.3g}, someone who knows every other {unit} and guesses whether a "
        f"given one is there is right {often}, where a coin is right 50%."
    )


def if_all_others_collude(epsilon: float, members: int) -> float:
    """Then only this member's own noise is left."""
    spend = Spend.of(epsilon)
    return Spend(spend.cost * secret_keepers(members), spend.name_tests).epsilon
