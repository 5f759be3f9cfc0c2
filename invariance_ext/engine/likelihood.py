"""Normal-theory maximum likelihood for complete data.

A group's objective is n/2 [log|C| - log|S| + tr(C^-1 (S + dd')) - p], with implied covariances C,
sample covariances S, and d the sample means less the implied ones.
"""

from functools import cached_property

import numpy as np

from ..arrays import Floats, Mask
from .estimator import Discrepancy, Estimator, inverse_and_logdet
from .structure import Derivatives, Moments, outer


class MaximumLikelihood(Estimator):
    def __init__(self, sample: Moments, n: Floats) -> None:
        self.saturated, self.n = sample, n
        self.sample_logdet = np.linalg.slogdet(sample.cov).logabsdet

    def evaluate(self, implied: Moments) -> "NormalDiscrepancy":
        precision, logdet = inverse_and_logdet(implied.cov)
        gap = self.saturated.mean - implied.mean
        scatter = self.saturated.cov + outer(gap, gap)
        trace = np.einsum("gij,gij->g", precision, scatter)
        value = self.n / 2 * (logdet - self.sample_logdet + trace - gap.shape[1])
        return NormalDiscrepancy(value, self.n, precision, gap, scatter)

    def saturated_logl(self, chosen: Mask) -> float:
        """Of the `chosen` (G, p) variables alone."""
        if not chosen.any():
            return 0.0
        among = np.where(chosen[:, :, None] & chosen[:, None, :], self.saturated.cov, np.eye(chosen.shape[1]))
        return float(-self.n @ (np.linalg.slogdet(among).logabsdet + chosen.sum(axis=1) * (1 + np.log(2 * np.pi))) / 2)


class NormalDiscrepancy(Discrepancy):
    """`gap` (G, p) and `scatter` (G, p, p) are the data's mean and mean square about the implied means."""

    def __init__(self, value: Floats, n: Floats, precision: Floats, gap: Floats, scatter: Floats) -> None:
        self.value, self.n, self.precision = value, n, precision
        self._pull = (precision @ gap[:, :, None])[:, :, 0]
        self._scatter = scatter

    @cached_property
    def _spread(self) -> Floats:
        return self.precision @ self._scatter @ self.precision

    @cached_property
    def slope(self) -> Moments:
        return Moments(-self.n[:, None] * self._pull, self.n[:, None, None] / 2 * (self.precision - self._spread))

    def information(self, left: Derivatives, right: Derivatives) -> Floats:
        return normal_information(left, right, self.precision, self.n)

    def information_diagonal(self, derivatives: Derivatives) -> Floats:
        u, v = derivatives.u, derivatives.v
        uu, uv, vv = (np.einsum("gqp,gqp->gq", a @ self.precision, b) for a, b in ((u, u), (u, v), (v, v)))
        return self.n[:, None] * (uu * (vv + derivatives.m**2) + uv**2)

    def hessian(self, derivatives: Derivatives) -> Floats:
        u, v, m = derivatives.u, derivatives.v, derivatives.m
        weight, excess = self.n[:, None, None] * self.precision, self._spread - self.precision / 2
        weighted_u, u_excess = u @ weight, u @ excess
        uu, uv = weighted_u @ u.mT, weighted_u @ v.mT
        u_pull, v_pull = (self._pull[:, None, :] @ one.mT for one in (u, v))
        half = uv * (u_excess @ v.mT).mT + m[:, :, None] * (uu * v_pull + uv * u_pull)
        return half + half.mT + uu * (v @ excess @ v.mT + outer(m, m)) + (v @ weight @ v.mT) * (u_excess @ u.mT)


def normal_information(left: Derivatives, right: Derivatives, precision: Floats, n: Floats) -> Floats:
    """n [(U'WU) o (V'WV + mm') + (U'WV) o (V'WU)] for W = `precision`. No Kronecker product is formed."""
    root = np.sqrt(n)[:, None, None]
    weight = root * precision
    weighted_u = left.u @ weight
    # The means ride along as one more column, which saves a pass over a (G, Q, Q) array.
    weighted_v = np.concatenate([left.v @ weight, root * left.m[:, :, None]], axis=2)
    information = weighted_v @ np.concatenate([right.v, right.m[:, :, None]], axis=2).mT
    information *= weighted_u @ right.u.mT
    crossed = weighted_u @ right.v.mT
    crossed *= weighted_v[:, :, :-1] @ right.u.mT
    information += crossed
    return information
