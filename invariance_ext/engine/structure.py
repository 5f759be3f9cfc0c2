"""Implied moments and their derivatives, in the reticular action model (McArdle & McDonald 1984).

With paths A, residual covariances S and intercepts a over all variables, and E = (I - A)^-1,
the means are E a and the covariances E S E'.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers, Mask

PATH, COVARIANCE, MEAN = range(3)


class Moments(NamedTuple):
    """Means (G, p) and covariances (G, p, p); also changes in them, and gradients with respect to them."""

    mean: Floats
    cov: Floats

    def of_groups(self, chosen: Mask) -> "Moments":
        return Moments(self.mean[chosen], self.cov[chosen])


@dataclass(frozen=True, eq=False)
class Structure:
    """Where each row sits: a path from `source` to `target`, their covariance, or the mean of `target`."""

    n_observed: int
    n_variables: int
    kind: Integers
    target: Integers
    source: Integers

    def take(self, rows: Integers) -> "Structure":
        return Structure(self.n_observed, self.n_variables, self.kind[rows], self.target[rows], self.source[rows])

    @cached_property
    def is_path(self) -> Mask:
        return self.kind == PATH

    @cached_property
    def is_variance(self) -> Mask:
        return (self.kind == COVARIANCE) & (self.target == self.source)

    @cached_property
    def longest_chain(self) -> int | None:
        """The most paths in a row; None if they form a loop."""
        reached = np.ones(self.n_variables, bool)
        for length in range(self.n_variables + 1):
            targets = self.target[self.is_path & reached[self.source]]
            if not len(targets):
                return length
            reached = np.bincount(targets, minlength=self.n_variables) > 0
        return None

    @cached_property
    def _stacked_positions(self) -> tuple[Integers, Integers]:
        """Each row's place, and its mirror image, in A, S and a stacked and flattened."""
        t = self.n_variables
        place = self.kind * t * t + np.where(self.kind == MEAN, self.target, self.target * t + self.source)
        return place, np.where(self.kind == COVARIANCE, t * t + self.source * t + self.target, place)

    def matrices(self, cells: Floats) -> tuple[Floats, Floats, Floats]:
        """Paths (G, t, t), residual covariances (G, t, t) and intercepts (G, t) from cell values (G, P)."""
        t = self.n_variables
        stacked = np.zeros((len(cells), (2 * t + 1) * t))
        for positions in self._stacked_positions:
            stacked[:, positions] = cells
        blocks = stacked.reshape(len(cells), 2 * t + 1, t)
        return blocks[:, :t], blocks[:, t : 2 * t], blocks[:, 2 * t]

    def means_given(self, cells: Floats, observed_mean: Floats) -> Floats:
        """(G, t): the means of all variables, if free intercepts put the observed ones at `observed_mean`."""
        p = self.n_observed
        paths, _, intercepts = self.matrices(cells)
        pulled = intercepts[:, p:, None] + paths[:, p:, :p] @ observed_mean[:, :, None]
        latent = np.linalg.solve(np.eye(self.n_variables - p) - paths[:, p:, p:], pulled)
        return np.hstack([observed_mean, latent[:, :, 0]])

    def implied(self, cells: Floats) -> "Implied":
        paths, residual, intercepts = self.matrices(cells)
        identity = np.eye(self.n_variables)
        if self.longest_chain is None:
            singular = ~(np.abs(np.linalg.det(identity - paths)) > 0)[:, None, None]
            effects = np.where(singular, np.nan, np.linalg.inv(identity - np.where(singular, 0, paths)))
        else:
            effects = identity + paths
            for _ in range(self.longest_chain - 1):
                effects = identity + paths @ effects
        mean = (effects @ intercepts[:, :, None])[:, :, 0]
        return Implied(self.n_observed, effects, residual, Moments(mean, effects @ residual @ effects.mT))


@dataclass(frozen=True, eq=False)
class Implied:
    n_observed: int
    effects: Floats  # (G, t, t)
    residual: Floats  # (G, t, t)
    everything: Moments  # of observed and latent variables

    @property
    def observed(self) -> Moments:
        p = self.n_observed
        return Moments(self.everything.mean[:, :p], self.everything.cov[:, :p, :p])

    def derivatives(self, rows: Structure) -> "Derivatives":
        mean, cov = self.everything
        basis = np.concatenate([self.effects.mT, cov], axis=1)
        share = np.where(rows.is_variance, 0.5, rows.kind != MEAN)
        v = basis.take(rows.source + rows.n_variables * rows.is_path, axis=1) * share[:, None]
        m = np.where(rows.is_path, mean[:, rows.source], rows.kind == MEAN)
        return Derivatives(rows, basis.take(rows.target, axis=1), v, m)


@dataclass(frozen=True, eq=False)
class Derivatives:
    """For each of Q rows, the covariances change by uv' + vu' and the means by m u."""

    rows: Structure
    all_u: Floats  # (G, Q, t)
    all_v: Floats  # (G, Q, t)
    m: Floats  # (G, Q)

    @property
    def u(self) -> Floats:
        return self.all_u[:, :, : self.rows.n_observed]

    @property
    def v(self) -> Floats:
        return self.all_v[:, :, : self.rows.n_observed]

    @cached_property
    def vm(self) -> Floats:
        """v with m as one more column, so that the means cost no extra pass over a (G, Q, Q) array."""
        return np.concatenate([self.v, self.m[:, :, None]], axis=2)

    def gradient(self, slope: Moments) -> Floats:
        """(G, Q): the chain rule, from a gradient with respect to the observed moments."""
        by_cov = np.einsum("gqp,gqp->gq", self.u @ slope.cov, self.v)
        return 2 * by_cov + self.m * (self.u @ slope.mean[:, :, None])[:, :, 0]

    def change(self, shift: Floats) -> Moments:
        """The first-order change in the observed moments when the rows move by `shift` (G, Q)."""
        moved = self.u * shift[:, :, None]
        half = moved.mT @ self.v
        return Moments((self.m[:, None, :] @ moved)[:, 0], half + half.mT)

    def add_curvature(self, hessian: Floats, slope: Moments) -> None:
        """Add to `hessian` (G, Q, Q) the part that comes from the moments' own second derivatives."""
        paths = np.flatnonzero(self.rows.is_path)
        u, source = self.u[:, paths], self.rows.source[paths]
        weighted = u @ np.concatenate([2 * slope.cov, slope.mean[:, :, None]], axis=2)
        half = self.all_u.mT[:, source] * (weighted @ self.vm.mT)
        # Between two paths this term is symmetric, and adding the transpose would count it twice.
        half += self.all_v.mT[:, source] * (weighted[:, :, :-1] @ self.u.mT) * np.where(self.rows.is_path, 0.5, 1.0)
        hessian[:, paths] += half
        hessian.mT[:, paths] += half
