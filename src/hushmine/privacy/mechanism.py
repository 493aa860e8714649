"""One member's part of the Gaussian mechanism: it charges, and then adds its share of the noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from hushmine import limits
from hushmine.data import Ints
from hushmine.errors import ProtocolError, RefusedError
from hushmine.privacy.accounting import NAME_DELTA, Accountant, Spend
from hushmine.privacy.noise import MAX_DEVIATION, TAIL, RandomBytes, rounded_gaussian
from hushmine.privacy.openings import MAX_SENSITIVITY, NAME_UNIT

# A sensitivity is scaled up to this at least, which puts 2^15 integers or more in one deviation.
_GRID_BITS = 20

TOTAL_BOUND = limits.MAX_ROWS * MAX_SENSITIVITY + limits.MAX_MEMBERS * TAIL * MAX_DEVIATION


def secret_keepers(members: int) -> int:
    """How many members' noise must be enough by itself: half of them, and at least two."""
    return 1 if members == 1 else max(2, math.ceil(members / 2))


def rows_moved(per_person: int | None) -> int:
    """How many rows' worth of change the noise must hide.

    Where only some rows of each person are used, a person brings `per_person` rows. But one row
    more can also push out another, which is a change of two, and rows keep their guarantee too.
    """
    return 1 if per_person is None else max(per_person, 2)


@dataclass(frozen=True)
class Mechanism:
    accountant: Accountant
    members: int
    random_bytes: RandomBytes
    rows: int = 1
    """See `rows_moved`."""
    is_fresh: bool = True
    """False for a rehearsal's noise that repeats, which guarantees nothing."""

    def noise_at(self, cost: float, sensitivity: float) -> float:
        """The standard deviation of all members' noise together."""
        return self._own_deviation(cost, sensitivity) * math.sqrt(self.members)

    def noisy_share(self, totals: Ints, sensitivity: float, cost: float) -> tuple[Ints, int]:
        """The totals on a finer grid with this member's noise, and how many times finer it is."""
        if not 0 < sensitivity <= MAX_SENSITIVITY:
            cause = "a question asked for figures that one row could change too much"
            raise ProtocolError(f"Stopped, because {cause}.", public=cause)
        finer = 1 << min(max(_GRID_BITS + 1 - math.frexp(sensitivity)[1], 0), _GRID_BITS)
        deviation = self._own_deviation(cost, max(sensitivity, 1) * finer)
        self._charge(Spend(cost), deviation)
        noise = rounded_gaussian(self.random_bytes, deviation, totals.size)
        return totals.astype(np.int64, casting="safe") * finer + noise.reshape(totals.shape), finer

    def name_bar(self, cost: float, most: int) -> float:
        """In rows: what a name's weight and noise must pass, if a row holds up to `most` names."""
        return _bar(self._full_deviation(cost, 1), most, self.rows)

    def offered_names(
        self, names: Sequence[str], weights: Ints, cost: float, most: int
    ) -> list[str]:
        """The names that pass the bar on this member's own weights, under the full noise.

        A name that the neighboring data set lacks passes with a chance of NAME_DELTA at most. For
        the others, this is the Gaussian mechanism.
        """
        deviation = self._full_deviation(cost, NAME_UNIT)
        self._charge(Spend(cost, name_tests=1), deviation)
        # In order of name, so that a rehearsal's repeatable noise does not follow the storage.
        held = sorted(np.flatnonzero(weights > 0).tolist(), key=names.__getitem__)
        noisy = weights[held] + rounded_gaussian(self.random_bytes, deviation, len(held))
        passed = noisy > self.name_bar(cost, most) * NAME_UNIT + 1
        return [names[held[place]] for place in np.flatnonzero(passed)]

    def _full_deviation(self, cost: float, sensitivity: float) -> float:
        return self.rows * sensitivity / math.sqrt(cost) if cost > 0 else math.inf

    def _own_deviation(self, cost: float, sensitivity: float) -> float:
        return self._full_deviation(cost, sensitivity) / math.sqrt(secret_keepers(self.members))

    def _charge(self, spend: Spend, deviation: float) -> None:
        if not deviation <= MAX_DEVIATION:
            cause = "epsilon is too small for any answer to show through the noise. Raise it"
            raise RefusedError(f"Refused, because {cause}.", public=cause)
        self.accountant.charge(spend)


@lru_cache(maxsize=64)
def _bar(deviation: float, most: int, rows: int) -> float:
    def beyond(names: int) -> float:
        """The noise that none of so many names reaches, but for NAME_DELTA."""
        return -deviation * NormalDist().inv_cdf(NAME_DELTA / names)

    if rows > 1:
        return rows + beyond(rows * most)
    # A row with between 2^n and 2^(n+1) names gives each 2^(-n/2) at most.
    return max(2 ** (-n / 2) + beyond(min(2 ** (n + 1), most)) for n in range(most.bit_length()))
