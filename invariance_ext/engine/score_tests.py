"""Score tests for freeing one more parameter (Sorbom 1989)."""

import numpy as np

from ..arrays import Floats
from .arrow import Inverse
from .estimator import Discrepancy
from .structure import Derivatives

# Below this share of its own information, freeing a candidate would leave the model unidentified.
_LEAST_NEW_INFORMATION = 1e-9


def one_at_a_time(
    discrepancy: Discrepancy, slots: Derivatives, inverse: Inverse, candidates: Derivatives
) -> tuple[Floats, Floats]:
    """Chi-square and expected change (G, C) for letting each candidate move in one group; NaN if untestable.

    The candidate may be a fixed cell, or one that is tied to others.
    """
    gradient = candidates.gradient(discrepancy.slope)
    own = discrepancy.information_diagonal(candidates)
    cross = discrepancy.information(candidates, slots)
    new = own - np.einsum("gcq,gcq->gc", cross @ inverse.blocks, cross)
    new = np.where(new > _LEAST_NEW_INFORMATION * own, new, np.nan)
    return gradient**2 / new, -gradient / new
