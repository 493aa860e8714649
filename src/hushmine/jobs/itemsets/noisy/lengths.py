"""How long the baskets' vectors of terms are, as far as a noisy histogram shows."""

from typing import NamedTuple

import numpy as np

from hushmine.data import Floats
from hushmine.jobs.itemsets.noisy.answers import LENGTHS
from hushmine.privacy.openings import Measurement

# Three neighboring bins stand out at so many deviations, and a tail goes on being seen at so many.
_STANDING_OUT, _STILL_SEEN = 4, 1.2
_UNSEEN_DECAY = 0.3
_FORECAST_SPREAD = 0.3
_END_OVER_MIDDLE = 1.1


class Lengths(NamedTuple):
    baskets: Floats
    """For each of LENGTHS."""

    @classmethod
    def of(cls, histogram: Measurement, usual: float) -> "Lengths":
        """Past the bins that stand out of the noise, assume that the tail soon dies away.

        If none does, go by the `usual` length.
        """
        noise = histogram.noise
        baskets = np.maximum(histogram.values, 0)
        clarity = np.convolve(histogram.values, np.ones(3), "same") / (noise * 3**0.5)
        standing_out = np.clip(clarity - _STANDING_OUT, 0, 1)
        peak = int(np.argmax(baskets * standing_out * LENGTHS**2))
        baskets[:peak] *= np.clip(clarity[:peak] - 1, 0, 1)
        seen, cleaned = 1.0, baskets.tolist()
        for place, clear in enumerate(clarity[peak + 1 :].tolist(), peak + 1):
            seen = min(seen, max(clear - _STILL_SEEN, 0))
            unseen = min(_UNSEEN_DECAY * cleaned[place - 1], noise)
            cleaned[place] = seen * cleaned[place] + (1 - seen) * unseen
        forecast = noise * np.exp(-((np.log(LENGTHS / usual) / _FORECAST_SPREAD) ** 2) / 2)
        trust = standing_out.max()
        return cls(trust * np.array(cleaned) + (1 - trust + 1e-9) * (forecast + 1e-30))

    def lost(self, radii: Floats) -> Floats:
        """The share of the terms' mass that scaling down to each radius would trim off."""
        # In a table, all baskets may lie at the very end of one bin.
        at_end = np.divide.outer(radii, LENGTHS)
        trimmed = (np.maximum(1 - at_end, 0) + np.maximum(1 - at_end * _END_OVER_MIDDLE, 0)) / 2
        mass = self.baskets * LENGTHS**2
        return np.asarray((trimmed * mass).sum(axis=-1) / mass.sum())
