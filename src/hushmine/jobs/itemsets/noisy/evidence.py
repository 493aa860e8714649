"""What the opened totals say of each term. Every member keeps this, to check the result by."""

import math
from dataclasses import dataclass

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array, Floats
from hushmine.jobs.itemsets.noisy.answers import FULL_WEIGHT, UNIT, Scaling
from hushmine.jobs.itemsets.noisy.lengths import Lengths
from hushmine.jobs.itemsets.noisy.terms import FULL_SKEW, Terms
from hushmine.privacy.openings import Measurement

_UNMEASURED = 1e24


@dataclass(frozen=True, eq=False)
class Evidence:
    terms: Terms
    totals: Floats
    variances: Floats
    """Of each total's error: its noise, and what scaling may have trimmed off."""
    biases: Floats
    """The part of that error which is common to all terms."""

    @property
    def unmeasured(self) -> Array:
        return np.equal(self.variances, _UNMEASURED)

    @classmethod
    def of_rows(cls, rows: int, noise: float, items: int) -> "Evidence":
        """With the number of baskets, and nothing known yet of these items."""
        totals, variances = np.zeros(items + 1), np.full(items + 1, _UNMEASURED)
        totals[0], variances[0] = rows, noise**2
        terms = Terms.of_items(rows, np.zeros(items, np.int64))
        return cls(terms, totals, variances, np.zeros(items + 1))

    def of_items(self, items: Array, terms: Terms) -> "Evidence":
        """The same, of only these items in this order, under terms that are centered anew."""
        nodes = np.r_[0, items + 1]
        totals = terms.totals(self.terms.counts(self.totals)[nodes])
        return Evidence(terms, totals, self.variances[nodes], self.biases[nodes])

    def with_terms(self, longer: Terms) -> "Evidence":
        more = np.zeros(len(longer) - len(self.terms))
        old, new = (self.totals, self.variances, self.biases), (more, more + _UNMEASURED, more)
        return Evidence(longer, *map(np.concatenate, zip(old, new, strict=True)))

    def only(self, kept: Array) -> "Evidence":
        if kept.all():
            return self
        columns = (self.totals, self.variances, self.biases)
        return Evidence(self.terms.only(kept), *(column[kept] for column in columns))

    def with_answer(
        self, gains: Array, scaling: Scaling, histogram: Lengths, answer: Measurement, least: float
    ) -> "Evidence":
        """`least` is the count at the threshold, where errors matter most."""
        asked = np.flatnonzero(gains)
        gain = gains[asked].astype(float)
        unit = 2.0**scaling.dropped_bits / (FULL_WEIGHT * UNIT) / gain
        seen, noise = answer.values[:-1] * unit, answer.noise * unit
        counts = self._averaged(asked, seen, noise**2, np.zeros(len(asked)))._rough_counts()
        lost = float(histogram.lost(np.array(scaling.radius)))
        skews = self.terms.skews[asked] / FULL_SKEW
        if scaling.trim_unit:
            # Give back what was trimmed, by each term's mass, as far as it stands out of its noise.
            parts = self.terms.masses(counts)[asked] * skews
            whole = FULL_WEIGHT * UNIT * FULL_SKEW * ((parts * skews * gain).sum() + 1e-9)
            trimmed = answer.values[-1] * scaling.trim_unit / whole
            blur = answer.noise * scaling.trim_unit / whole
            lost = max(lost, abs(trimmed) - 2 * blur)
            seen += parts * (trimmed * lost**2 / (lost**2 + blur**2))
        biases = lost * self.terms.masses(counts, least)[asked]
        return self._averaged(asked, seen, noise**2 + biases**2, biases * skews)

    def usual_length(self, gains: Array, least: float) -> float:
        """About how long a basket's vector of terms is at these gains, unless it is empty."""
        counts = self._rough_counts()
        sizes = self.terms.masses(counts, least) * gains * gains
        return UNIT * math.sqrt(max(sizes.sum() / max(counts[0], 1), int(gains.max()) ** 2 / 2))

    def _rough_counts(self) -> Floats:
        """With each total moved toward 0 by its error."""
        doubt = np.sqrt(self.variances)
        return self.terms.counts(self.totals - np.minimum(np.maximum(self.totals, -doubt), doubt))

    def _averaged(self, asked: Array, *answer: Floats) -> "Evidence":
        columns = self.totals.copy(), self.variances.copy(), self.biases.copy()
        _average(asked, answer, columns)
        return Evidence(self.terms, *columns)


@kernel
def _average(asked: Array, new: tuple[Array, ...], old: tuple[Array, Array, Array]) -> None:
    """Of totals, variances and biases, in inverse proportion to the variances."""
    totals, variances, biases = old
    for place, node in enumerate(asked):
        trust = variances[node] / (variances[node] + new[1][place])
        totals[node] += trust * (new[0][place] - totals[node])
        variances[node] = trust * new[1][place]
        biases[node] += trust * (new[2][place] - biases[node])
