"""Costs under Gaussian differential privacy (Dong, Roth and Su), and the cap on one job.

An opening of sensitivity S with noise of standard deviation s costs (S/s)^2. Costs add up to mu^2,
also when each is chosen from earlier answers, so long as a cap was fixed beforehand.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import msgspec

from hushmine.errors import ProtocolError

DELTA = 1e-6
NAME_DELTA = 1e-9
"""The chance that one test of names lets through a name that a single row holds."""
NAME_TESTS_PER_JOB = 3

DEFAULT_CAP = 8.0
_ROUNDING = 1e-10  # Shares of a cap need not add up to exactly 1 in floating point.


class Spend(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cost: float = 0.0
    """In mu^2."""
    name_tests: int = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.cost + other.cost, self.name_tests + other.name_tests)

    @property
    def epsilon(self) -> float:
        """Caps leave room for one job's tests of names, so a spent cap shows as itself."""
        return epsilon_of(self.cost, max(self.name_tests, NAME_TESTS_PER_JOB))

    @classmethod
    def of(cls, epsilon: float) -> "Spend":
        """The most that a job with this cap can spend."""
        return cls(cost_of(epsilon), NAME_TESTS_PER_JOB)


def delta_at(epsilon: float, mu: float) -> float:
    """The least delta for which mu-Gaussian privacy is (epsilon, delta) privacy."""
    below = _upper_tail(epsilon / mu + mu / 2)
    scaled = math.exp(epsilon + math.log(below)) if below else 0.0
    return _upper_tail(epsilon / mu - mu / 2) - scaled


@lru_cache(maxsize=256)
def cost_of(epsilon: float, name_tests: int = NAME_TESTS_PER_JOB) -> float:
    """The mu^2 that keeps within this epsilon, beside these tests of names."""
    if epsilon <= 0:
        return 0.0
    delta = DELTA - name_tests * NAME_DELTA
    mu = _least(lambda mu: delta_at(epsilon, mu) > delta)
    # Cut to 8 digits, so that machines whose erfc differs in the last bit have the same cap.
    return float(f"{mu * mu * (1 - 1e-7):.7e}")


def epsilon_of(cost: float, name_tests: int = 0) -> float:
    """At DELTA, of which each test of names has used a part. Infinite once they have used all."""
    delta = DELTA - name_tests * NAME_DELTA
    if delta <= 0:
        return math.inf
    if cost <= 0:
        return 0.0
    return _least(lambda epsilon: delta_at(epsilon, math.sqrt(cost)) <= delta)


def rounded_up(epsilon: float, digits: int = 3) -> float:
    """For showing: never less than what was spent."""
    return math.ceil(epsilon * 10**digits) / 10**digits if math.isfinite(epsilon) else epsilon


class Accountant:
    """One member's own count of what one job spends. No question can take it past the cap.

    `reserve` is called with the most that may have been spent, before any of that is sent. It may
    refuse by raising.
    """

    def __init__(self, epsilon: float, reserve: Callable[[Spend], None] = lambda _: None) -> None:
        self.cap = cost_of(epsilon)
        self.spend = Spend()
        self._reserve = reserve
        self._reserved = Spend()

    @property
    def spent(self) -> float:
        return self.spend.cost

    @property
    def left(self) -> float:
        return max(self.cap - self.spent, 0.0)

    def settle(self, epsilon: float) -> None:
        """Lower the cap to the epsilon that the job has chosen, and reserve all of it."""
        if not 0 < epsilon < math.inf:
            raise _overspent()
        self.cap = min(self.cap, cost_of(min(epsilon, 1e3)))
        self._cover(Spend(max(self.cap * (1 + _ROUNDING), self.spent), NAME_TESTS_PER_JOB))

    def charge(self, spend: Spend) -> None:
        after = self.spend + spend
        within_cap = spend.cost > 0 and after.cost <= self.cap * (1 + _ROUNDING)
        if not within_cap or after.name_tests > NAME_TESTS_PER_JOB:
            raise _overspent()
        self._cover(after)
        self.spend = after

    def _cover(self, needed: Spend) -> None:
        held = self._reserved
        wanted = Spend(max(needed.cost, held.cost), max(needed.name_tests, held.name_tests))
        if wanted != held:
            self._reserve(wanted)
            self._reserved = wanted


def _overspent() -> ProtocolError:
    cause = "a question would take the job past the epsilon that was approved"
    return ProtocolError(f"Stopped, because {cause}.", public=cause)


def _upper_tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def _least(holds: Callable[[float], bool]) -> float:
    """The least positive number from which on `holds` is true, by bisection."""
    low, high = 0.0, 1.0
    while not holds(high):
        low, high = high, 2 * high
    for _ in range(52):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
