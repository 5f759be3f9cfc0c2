"""How the rows were sampled, and so how much their weighted means vary."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy import sparse

from ..arrays import Floats, Integers, sum_by
from .spread import Independent, Linked, Spread

# A group, some of its rows, and a vector for each of those rows.
Chunk = tuple[int, slice, Floats]


@dataclass(frozen=True, eq=False)
class Sampling:
    """Arrays are by row. Clusters and strata are numbered from 0, and if `nested` group by group."""

    group: Integers
    weights: Floats
    cluster: Integers | None  # with strata alone, each row is its own
    stratum: Integers | None
    nested: bool
    replicates: Floats | None  # (R, N): changes in the weights, scaled so that squared changes add up to a variance

    def spread(self, chunks: Iterable[Chunk]) -> Spread:
        """Of each group's weighted mean of the rows' vectors."""
        totals = sum_by(self.group, self.weights, 0)
        parts = np.array(
            [self._part(own) / totals[group] ** self._power for group, own in groupby(chunks, lambda one: one[0])]
        )
        return Independent(parts) if self.are_groups_independent else Linked(parts)

    @property
    def are_groups_independent(self) -> bool:
        return self.replicates is None and (self.cluster is None or self.nested)

    @property
    def _power(self) -> int:
        return 2 if self.are_groups_independent else 1

    def _part(self, chunks: Iterable[Chunk]) -> Floats:
        if self.replicates is not None:
            return sum(self.replicates[:, rows] @ vectors for _, rows, vectors in chunks).T  # type: ignore[union-attr]
        weighted = ((group, rows, vectors * self.weights[rows, None]) for group, rows, vectors in chunks)
        if self.cluster is None:
            return sum(vectors.T @ vectors for *_, vectors in weighted)  # type: ignore[return-value]
        deviations = self._cluster_deviations(self.cluster, weighted)
        return deviations.T @ deviations if self.nested else deviations.T

    def _cluster_deviations(self, cluster: Integers, chunks: Iterable[Chunk]) -> Floats:
        """Clusters' totals, as drawn with replacement within strata."""
        totals = None
        for group, rows, vectors in chunks:
            if totals is None:
                own = slice(*np.searchsorted(self.group, [group, group + 1])) if self.nested else slice(None)
                units, first = np.unique(cluster[own], return_index=True)
                totals = np.zeros((len(units), vectors.shape[1]))
            present, local = np.unique(cluster[rows], return_inverse=True)
            totals[np.searchsorted(units, present)] += _summing(local) @ vectors
        assert totals is not None
        # Without strata, as in lavaan and Mplus, the totals are not centred.
        if self.stratum is None:
            return totals * np.sqrt(len(totals) / (len(totals) - 1))
        _, stratum, counts = np.unique(self.stratum[own][first], return_inverse=True, return_counts=True)
        totals -= (_summing(stratum) @ totals / counts[:, None])[stratum]
        return totals * np.sqrt(counts / (counts - 1))[stratum, None]

    def resampled(self, random: np.random.Generator) -> Floats:
        """Weights for one bootstrap sample: rows within groups, or clusters within strata (Rao & Wu 1988)."""
        cluster = np.arange(len(self.group)) if self.cluster is None else self.cluster
        stratum = np.zeros(cluster.max() + 1, np.intp)
        stratum[cluster] = self.group * (self.nested or self.cluster is None) if self.stratum is None else self.stratum
        order, counts = np.argsort(stratum, kind="stable"), np.bincount(stratum)
        draws = counts - (self.cluster is not None)
        picks = (counts.cumsum() - counts).repeat(draws) + random.integers(counts.repeat(draws))
        weights = (
            self.weights * (np.bincount(order[picks], minlength=len(stratum)) * (counts / draws)[stratum])[cluster]
        )
        return weights * (sum_by(self.group, self.weights, 0) / sum_by(self.group, weights, 0))[self.group]


def _summing(index: Integers) -> sparse.csr_array:
    """The matrix that adds up the rows with the same index."""
    return sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index)))))
