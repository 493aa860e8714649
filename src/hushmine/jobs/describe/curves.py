"""What noisy histograms say of where values lie. Each array has a line and a column as its first
two axes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hushmine.data import Array, Floats

QUARTILES = np.array([0.25, 0.5, 0.75])

# A bin this many times its noise holds rows.
_SURE = 4.5
# How many values are expected beyond each of `Tails`.
_CLIPPED, _UNLIKELY = 2.0, 0.05


class Tails(NamedTuple):
    """Each has a low and a high end."""

    bounds: Floats
    """Where to clip. Wider bounds would add more noise than they save in bias."""
    farthest: Floats
    """How far out the few clipped values may well be. The margins allow for that."""

    def within(self, bounds: Floats, farthest: Floats) -> "Tails":
        """The bounds end a little wider, so that a value on one does not count as clipped."""
        own = self.bounds.clip(bounds[..., :1], bounds[..., 1:])
        room = np.maximum(np.abs(own).max(axis=2, keepdims=True) * 1e-14, np.diff(own) * 1e-4)
        own = own + np.maximum(room, 1e-120) * np.array([-1, 1])
        return Tails(own, spanning(own, self.farthest.clip(farthest[..., :1], farthest[..., 1:])))


@dataclass(frozen=True)
class Curves:
    edges: Floats
    counts: Floats
    """Under the first edge, between each two, and from the last on."""
    noise: float
    is_used: Array
    """A bin between two equal edges holds only noise, and is left out."""

    @staticmethod
    def of(edges: Floats, counts: Floats, noise: float) -> "Curves":
        is_used = np.ones(counts.shape, np.bool_)
        is_used[..., 1:-1] = np.diff(edges) > 0
        return Curves(edges, counts * is_used, noise, is_used)

    @cached_property
    def _running(self) -> Floats:
        return np.cumsum(self.counts, axis=2)

    @property
    def total(self) -> Floats:
        return np.maximum(self._running[..., -1], 1)

    @cached_property
    def shares(self) -> Floats:
        """The share of the values under each edge, made to rise."""
        shares = (self._running[..., :-1] / self.total[..., None]).clip(0, 1)
        from_above = np.minimum.accumulate(shares[..., ::-1], axis=2)[..., ::-1]
        rising: Floats = (np.maximum.accumulate(shares, axis=2) + from_above) / 2
        return rising

    def quantiles(self, shares: Floats) -> Floats:
        return interpolated(self.edges, self.shares, shares)

    def windows(self, z: float) -> Floats:
        """For each quartile, the edges that it lies between, up to `z` times the noise.

        An end that the histogram cannot tell is infinite.
        """
        shares = QUARTILES[:, None]
        excess = self._running[..., None, :-1] - shares * self._running[..., None, -1:]
        bins = np.cumsum(self.is_used, axis=2)[..., None, :]
        weights = (1 - shares) ** 2 * bins[..., :-1] + shares**2 * (bins[..., -1:] - bins[..., :-1])
        band = z * self.noise * np.sqrt(weights)
        surely_below = np.logical_and.accumulate(excess < -band, axis=3).sum(axis=3)
        surely_above = np.logical_and.accumulate((excess > band)[..., ::-1], axis=3).sum(axis=3)
        ends = np.pad(self.edges, [(0, 0), (0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        places = (surely_below, ends.shape[2] - 1 - surely_above)
        return np.stack([np.take_along_axis(ends, at, axis=2) for at in places], axis=3)

    def trimmed(self, toll: Floats | float) -> "Curves":
        """Without the far bins that hold only noise."""
        is_sure = self.counts > _SURE * self.noise
        is_used = self.is_used.copy()
        for side in (slice(None), slice(None, None, -1)):
            is_far = ~np.logical_or.accumulate(is_sure[..., side], axis=2)
            # A thin tail shows as a run of bins that together hold over `toll` noises each.
            gains = (self.counts - toll * self.noise * self.is_used)[..., side] * is_far
            inward = np.cumsum(gains[..., ::-1], axis=2)[..., ::-1]
            last = is_far.shape[2] - 1 - inward[..., ::-1].argmax(axis=2)
            first = np.minimum(last, is_far.sum(axis=2)) - 1
            is_empty = np.arange(is_far.shape[2]) < first[..., None]
            is_used[..., side] &= ~(is_empty & is_sure.any(axis=2, keepdims=True))
        return Curves(self.edges, self.counts * is_used, self.noise, is_used)

    def rough_sd(self) -> Floats:
        """Of the values that show through the noise."""
        deviations: Floats = self.quantiles((np.arange(32) + 0.5) / 32).std(axis=2)
        return deviations

    def spikes(self, values: Floats) -> Floats:
        """The ends of each value's bin if that towers over its neighbors, as many equal values
        make it. Otherwise NaN."""
        last = self.edges.shape[2] - 1
        bins = (self.edges[..., None, :] <= values[..., None]).sum(axis=3).clip(1, last)
        before, own, after = (np.take_along_axis(self.counts, bins + d, axis=2) for d in (-1, 0, 1))
        ends = [np.take_along_axis(self.edges, at, axis=2) for at in (bins - 1, bins)]
        is_spike = own > 3 * np.minimum(before, after).clip(0) + 5 * self.noise
        return np.where(is_spike[..., None], np.stack(ends, axis=3), np.nan)

    def span(self) -> Floats:
        """The length that holds the middle four fifths of the values."""
        return np.diff(self.quantiles(np.array([0.1, 0.9])))

    def tails(self) -> Tails:
        """The last few dozen values cannot be seen through the noise. So three quantiles of each
        tail, each leaving the same fraction of the last, are carried on: by equal steps, or by
        growing ones if the tail is heavy."""
        seen_beyond = (self.total / 500).clip(3.5 * self.noise, 10 * self.noise).clip(8)
        outermost = np.minimum(seen_beyond / self.total, 0.15)
        ratio = np.minimum(np.sqrt(0.6 / outermost), 4)
        shares = outermost[..., None] * ratio[..., None] ** np.arange(3)
        unseen = np.maximum(outermost * self.total, 2 * _CLIPPED)
        median = self.quantiles(np.array([0.5]))[..., 0]
        length = np.diff(self.quantiles(np.dstack([outermost, 1 - outermost])))[..., 0]
        bounds, farthest = np.empty((2, *median.shape, 2))

        def steps_to(values_beyond: float, growth: Floats) -> Floats:
            steps = np.log(unseen / values_beyond) / np.log(ratio)
            total: Floats = growth * (growth**steps - 1) / (growth - 1)
            return total

        for side, (sign, at) in enumerate(((-1, shares), (1, np.subtract(1, shares)))):
            outer, middle, inner = np.moveaxis(sign * self.quantiles(at), 2, 0)
            step, seen = outer - middle, outer - sign * median
            with np.errstate(all="ignore"):
                growth = np.nan_to_num(step / (middle - inner)).clip(0, ratio)
                stretch = np.nan_to_num(seen / (seen - step)).clip(0, ratio)
            likely = step * steps_to(_CLIPPED, growth.clip(1.001, ratio**0.45))
            # Noise can hide the growth. In a lopsided column, the distances to the median show it.
            is_lopsided = seen > 2 * (length - seen)
            steepest = np.where(
                is_lopsided,
                np.maximum(1.3 * growth, 1.25 * stretch),
                np.minimum(1.2 * growth, 1.1 * stretch),
            )
            at_most = step * steps_to(_UNLIKELY, steepest.clip(1.001, ratio**0.75))
            further = np.minimum(np.maximum(likely, seen / 4), 4 * seen)
            bounds[..., side] = sign * (outer + further)
            farthest[..., side] = sign * (
                outer + np.maximum(further, np.minimum(at_most, 50 * seen))
            )
        return Tails(bounds, farthest)


def interpolated(edges: Floats, below: Floats, shares: Floats) -> Floats:
    """Where each of the `shares` is reached, if values are spread evenly between the edges."""
    shares = np.broadcast_to(shares, (*edges.shape[:2], shares.shape[-1]))
    above = (below[..., None, :] < shares[..., None]).sum(axis=3).clip(1, edges.shape[2] - 1)
    low, high = (np.take_along_axis(edges, at, axis=2) for at in (above - 1, above))
    first, last = (np.take_along_axis(below, at, axis=2) for at in (above - 1, above))
    part = ((shares - first) / np.maximum(last - first, 1e-12)).clip(0, 1)
    places: Floats = low + (high - low) * part
    return places


def spanning(one: Floats, other: Floats) -> Floats:
    """The shortest intervals that hold both."""
    return np.dstack([np.minimum(one, other)[..., 0], np.maximum(one, other)[..., 1]])


def merged(coarse: Curves, fine: Curves) -> tuple[Floats, Floats]:
    """The edges of both, in order, and the share of the values under each."""
    edges, shares = np.dstack([coarse.edges, fine.edges]), np.dstack([coarse.shares, fine.shares])
    order = np.argsort(edges, axis=2, kind="stable")
    edges, shares = (np.take_along_axis(each, order, axis=2) for each in (edges, shares))
    return edges, np.maximum.accumulate(shares, axis=2)


def bins_for(values: float, noise: float, fewest: int, most: int) -> int:
    """More bins are finer, but add more noise to a running total. This weighs the two."""
    return int(min(max(math.sqrt(max(values, 1) / noise), fewest), most))
