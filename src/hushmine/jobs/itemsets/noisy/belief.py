"""What the requester makes of the evidence so far, and whether that is more than noise."""

import numpy as np

from hushmine.data import Floats
from hushmine.jobs.itemsets.noisy.classes import Classes
from hushmine.jobs.itemsets.noisy.errors import count_errors, error_of_sum
from hushmine.jobs.itemsets.noisy.estimates import WIDEST, Prior, estimates, fitted_mixtures
from hushmine.jobs.itemsets.noisy.evidence import Evidence

# Past this many terms the model is left as it is. Fitting would take longer than counting, and it
# needs the hopeless terms too, which are then dropped.
_MOST_FITTED = 60_000
_FIT_STEPS, _FIT_WORK = 50, 3_000_000
# The model was fitted to the same noise, so a posterior's variance is too small by about this much.
_OVERFITTED = 0.25
# An F-score says little of a shorter list, whose doubtful itemsets are marked anyway.
_SHORT_LIST = 12


class Belief:
    def __init__(self, evidence: Evidence, prior: Prior, support: float) -> None:
        self.evidence, self.prior = evidence, prior
        self.counts, _, variances = estimates(evidence, prior)
        variances += _OVERFITTED * evidence.variances * ~evidence.unmeasured
        self.errors = count_errors(evidence.terms, variances) + 1e-9
        self.rows = max(float(self.counts[0]), 1)
        self.threshold = support * self.rows
        self.distances = (self.counts - self.threshold) / self.errors
        """How many errors each count lies above the threshold."""

    def expected_score(self, support: float) -> float:
        """About the F-score that the list at this support would have against the exact one.

        It has two parts: for each count's own error, and for the error that those near the
        threshold have in common, which moves many over it together.
        """
        excess = self.counts[1:] - support * self.rows
        distances = (excess / self.errors[1:]).clip(-20, 20)
        chances, listed = 1 / (1 + np.exp(-1.7 * distances)), excess > 0
        length = int(listed.sum())
        if max(length, chances.sum()) < _SHORT_LIST:
            return 1
        nearness = np.exp(-(distances**2) / 2)
        weights, evidence = np.r_[-support, nearness / nearness.sum()], self.evidence
        shift = error_of_sum(evidence.terms, weights, evidence.variances, evidence.biases)
        fewer, more = int((excess > shift).sum()), int((excess > -shift).sum())
        shifted = min(fewer / max(fewer + length, 1), length / max(length + more, 1))
        return float(4 * shifted * chances[listed].sum() / (length + chances.sum()))


class Estimator:
    """Keeps the prior from one answer to the next, so that each fit goes on from the last."""

    def __init__(self, support: float, is_frozen: bool) -> None:
        self._support = support
        self._latest: Belief | None = None
        self._classes: Classes | None = None
        self._mixtures: list[Floats] = [WIDEST, WIDEST]
        """The number of baskets and the single items are measured well enough to stand alone."""
        self.is_frozen = is_frozen

    def belief(self, evidence: Evidence) -> Belief:
        if self._latest is None or self._latest.evidence is not evidence:
            self._latest = Belief(evidence, self._prior(evidence), self._support)
        return self._latest

    def _prior(self, evidence: Evidence) -> Prior:
        terms, longest = evidence.terms, evidence.terms.tree.longest
        self.is_frozen |= longest > 1 and len(terms) > _MOST_FITTED
        classes = self._classes
        if classes is None:
            classes = Classes.of_items(terms.counts(evidence.totals)[: terms.tree.items + 1])
        if longest < 2:
            return Prior(classes, np.array(self._mixtures[: longest + 1]))
        if self._classes is None and not self.is_frozen:
            classes = classes.stirred()
        is_new = evidence.unmeasured[-1]
        if not (self.is_frozen or is_new):
            steps = _FIT_STEPS * (2 if longest == 2 else 1)  # Pairs shape the model most.
            classes = classes.fitted(evidence, min(steps, _FIT_WORK // len(terms)))
            del self._mixtures[2:]
        self._classes = classes
        if is_new:
            return Prior(classes, np.array([*self._mixtures, WIDEST]))
        lengths = range(len(self._mixtures), longest + 1)
        self._mixtures += fitted_mixtures(evidence, classes, lengths)
        return Prior(classes, np.array(self._mixtures))
