"""A parameter table with its estimates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Mask
from ..engine.arrow import Arrow, Inverse
from ..engine.identification import RIDGE
from ..engine.problem import Point
from ..engine.scoring import Outcome
from ..errors import ModelError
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
    def covariance(self) -> Inverse:
        """Of the estimates. Active bounds and inequalities count as equalities."""
        point, options, n = self.point, self.setting.options, self.setting.sample.n
        if (options.information, options.likelihood) == ("expected", "normal"):
            return self.expected_inverse
        arrow = point.hessian if options.information == "observed" else point.information
        # Under the Wishart likelihood, lavaan shares N - G among the groups in proportion to their sizes.
        counted = self.setting.estimator.n
        arrow = Arrow(arrow.blocks * (n / n.sum() * counted.sum() / counted)[:, None, None], arrow.layout)
        return arrow.factor(RIDGE, point.tangent, self.outcome.held).inverse()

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
        return self.table.names(cells, self.setting.sample.groups)

    def parameter_names(self, parameters: Mask) -> str:
        return self.names(np.append(parameters, False)[self.point.problem.layout.parameter])
