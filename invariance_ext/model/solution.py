"""A parameter table with its estimates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Mask
from ..engine.arrow import Inverse
from ..engine.identification import RIDGE
from ..engine.problem import Point
from ..engine.scoring import Outcome
from ..errors import ModelError, listing
from ..table.parameters import ParameterTable
from .setting import Setting

_CHISQ_ROUNDING = 1e-9


@dataclass(eq=False)
class Solution:
    table: ParameterTable
    setting: Setting
    outcome: Outcome
    failure: str = ""  # why the estimates cannot be used

    @property
    def point(self) -> Point:
        return self.outcome.point

    def require_success(self) -> None:
        if self.failure:
            raise ModelError(f"There are no statistics for a failed fit. {self.failure}")

    @cached_property
    def expected_inverse(self) -> Inverse:
        return self.point.information.factor(RIDGE, self.point.tangent, self.outcome.held).inverse()

    @cached_property
    def observed_inverse(self) -> Inverse:
        return self.point.hessian.factor(RIDGE, self.point.tangent, self.outcome.held).inverse()

    @property
    def covariance(self) -> Inverse:
        """Of the estimates. Active bounds and inequalities count as equalities."""
        return self.observed_inverse if self.setting.options.information == "observed" else self.expected_inverse

    @property
    def group_chisq(self) -> Floats:
        return np.where(self.point.values > _CHISQ_ROUNDING, 2 * self.point.values, 0.0)

    @property
    def chisq(self) -> float:
        return float(self.group_chisq.sum())

    @cached_property
    def npar(self) -> int:
        """Net of equalities."""
        point = self.point
        equalities = ~point.problem.constraints.is_inequality
        restriction = point.information.restriction(point.tangent, equalities)
        return len(point.x) - (restriction.rank if restriction else 0)

    @cached_property
    def df(self) -> int:
        table = self.table
        p = table.modelled.sum(axis=1)
        moments = (p * (p + 1) // 2 + p * self.setting.with_means).sum() - (table.covariate & ~table.free).sum()
        return int(moments) - self.npar

    def names(self, cells: Mask) -> str:
        """The cells (G, P) in words, as in 'f =~ x2 (group A) and x1 ~ 1'."""
        groups, words = np.array(self.setting.sample.groups, object), []
        for row in np.flatnonzero(cells.any(axis=0)):
            chosen = groups[cells[:, row]]
            where = "" if len(chosen) == len(groups) else f" (group{'s' * (len(chosen) > 1)} {listing(chosen, 4)})"
            words.append(f"{self.table.rows[row]}{where}")
        return listing(words, 12)

    def parameter_names(self, parameters: Mask) -> str:
        return self.names(np.append(parameters, False)[self.point.problem.layout.parameter])
