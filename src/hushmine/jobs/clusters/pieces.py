"""What pooled totals tell of the rows: a few weighted pieces that stand in for them."""

from dataclasses import dataclass

import numpy as np

from hushmine.data import Floats, Ints


@dataclass(frozen=True)
class Pieces:
    """Disjoint sets of rows. Between their centers, the job's distance is the straight line.

    So columns are scaled already, and under cosine and geo the rows lie on the unit sphere.
    """

    centers: Floats
    """Each piece's mean."""
    sizes: Floats
    """Its rows, always above zero."""
    variances: Floats
    """The mean squared distance of its rows from its center."""
    noise: Floats
    """The expected squared distance of its center from the true mean; 0 in an exact job."""

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def errors(self) -> Floats:
        """Each piece's SSE."""
        return self.sizes * self.variances

    def take(self, which: Ints) -> "Pieces":
        return Pieces(
            self.centers[which], self.sizes[which], self.variances[which], self.noise[which]
        )

    def merged(self, labels: Ints) -> "Pieces":
        """One piece for each label. Labels count from 0, and none is skipped."""
        sizes = totals_by(labels, self.sizes)
        shares = self.sizes / sizes[labels]
        # Measured from one of its own pieces, a far cluster loses no digits.
        centers = np.zeros((len(sizes), self.centers.shape[1]))
        centers[labels] = self.centers
        centers += totals_by(labels, (self.centers - centers[labels]) * shares[:, None])
        apart = np.square(self.centers - centers[labels]).sum(axis=1)
        variances = totals_by(labels, shares * (self.variances + apart))
        return Pieces(centers, sizes, variances, totals_by(labels, shares**2 * self.noise))


def totals_by(labels: Ints, values: Floats) -> Floats:
    """Of single values, or of rows of them."""
    if values.ndim == 1:
        return np.asarray(np.bincount(labels, values), np.float64)
    width = values.shape[1]
    cells = (labels[:, None] * width + np.arange(width)).ravel()
    return totals_by(cells, values.ravel()).reshape(-1, width)
