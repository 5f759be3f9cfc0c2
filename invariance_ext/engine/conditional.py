"""Conditional distributions of missing values under normality, batched over patterns and groups.

With precision K, the missing part m of a row has covariance (K_mm)^-1 given the rest. Few values are
missing from most rows, so these matrices are small, and patterns with equally many share one batch.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class Batch:
    """The patterns that lack k values, and their rows."""

    group: Integers  # (patterns,)
    missing: Integers  # (patterns, k)
    rows: Integers
    pattern: Integers  # of each row

    def precision_blocks(self, precision: Floats) -> Floats:
        """(patterns, k, k)"""
        return precision[self.group[:, None, None], self.missing[:, :, None], self.missing[:, None, :]]

    def shortfall(self, conditional: Floats, pull: Floats) -> tuple[tuple[Integers, Integers], Floats]:
        """Where the missing values are, and their expected deviations from the mean.

        `pull` (N, p) is the precision times the deviations, with zeros for the missing ones.
        """
        cells = self.rows[:, None], self.missing[self.pattern]
        return cells, -np.einsum("rij,rj->ri", conditional[self.pattern], pull[cells])


def batches(missing: Mask, group: Integers) -> list[Batch]:
    """Of the rows that lack any value."""
    counts, found = missing.sum(axis=1), []
    for k in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == k)
        keys = np.hstack([group[rows, None].astype(">u4").view(np.uint8), np.packbits(missing[rows], axis=1)])
        _, first, pattern = np.unique(keys.view(f"V{keys.shape[1]}")[:, 0], return_index=True, return_inverse=True)
        found.append(Batch(group[rows[first]], np.nonzero(missing[rows[first]])[1].reshape(-1, k), rows, pattern))
    return found


def by_group(rows: Floats, ends: Integers, matrices: Floats) -> Floats:
    """Rows (N, p), sorted by group, each times its group's matrix (G, p, q)."""
    return np.concatenate([part @ matrix for part, matrix in zip(np.split(rows, ends[:-1]), matrices, strict=True)])


def completed(deviations: Floats, group: Integers, precision: Floats) -> Floats:
    """Deviations from the mean, sorted by group, with each NaN replaced by its conditional mean."""
    missing = np.isnan(deviations)
    filled = np.where(missing, 0.0, deviations)
    pull = by_group(filled, np.bincount(group, minlength=len(precision)).cumsum(), precision)
    for batch in batches(missing, group):
        cells, expected = batch.shortfall(np.linalg.inv(batch.precision_blocks(precision)), pull)
        filled[cells] = expected
    return filled
