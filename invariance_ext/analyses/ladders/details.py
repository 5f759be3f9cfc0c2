"""What lies behind the ladder's table: groups' shares, latent means, and the parameters that strain most."""

import numpy as np
import pandas as pd

from ...arrays import sum_by
from ...engine.identification import RIDGE
from ...engine.score_tests import one_at_a_time
from ...engine.start import linearized_misfit, project
from ...model.estimates import wald_columns
from ...model.frames import long_frame
from ...model.sample_description import group_frame
from ...model.solution import Solution
from ...table.occasions import Design
from ...table.parameters import Row
from .rungs import Rung


def group_shares(rungs: list[Rung]) -> pd.DataFrame:
    frames = []
    for rung in rungs:
        if solution := rung.solution:
            chisq = solution.group_chisq
            frame = group_frame(solution.setting, chisq=chisq, share=chisq / (chisq.sum() or np.nan))
            frames.append(frame.assign(level=rung.level.name)[["level", "group", "n", "chisq", "share"]])
    return (
        pd.concat(frames, ignore_index=True)
        if frames
        else pd.DataFrame(columns=["level", "group", "n", "chisq", "share"])
    )


def latent_means(solution: Solution, design: Design) -> pd.DataFrame:
    """Implied means, which differ from the intercepts where a factor has predictors.

    Each family's reference is its first unit. If the reference's intercept is fixed, means count from there.
    """
    table, point, covariance = solution.table, solution.point, solution.covariance
    layout, (mean, cov) = point.problem.layout, point.implied.everything
    slopes = (point.derivatives.all_u * point.derivatives.m[:, :, None]).mT
    factors: list[str] = []
    columns = []
    for family in design.families:
        at, has = [table.variables.index(factor) for factor in family.factors], table.has(family.factors)
        rows = table.mean_rows(family.factors)
        # A factor whose intercept is fixed everywhere, such as one of higher order, has nothing to compare.
        if not table.free[:, rows].any():
            continue
        group, occasion = np.argwhere(has)[0]
        own, reference = slopes[:, at], at[occasion]
        est, variance = mean[:, at], (own @ covariance.blocks * own).sum(axis=2)
        d = (est - mean[group, reference]) / np.sqrt(
            spread if (spread := cov[group, reference, reference]) > 0 else np.nan
        )
        if not table.free[group, rows[occasion]]:
            of_reference = sum_by(layout.index[group], own[group, occasion], layout.n + 1)[:-1, None]
            shared = (own @ layout.spread(covariance.times(of_reference)))[:, :, 0]
            est, variance = est - mean[group, reference], variance + variance[group, occasion] - 2 * shared
            variance[group, occasion] = 0
        factors += family.factors
        columns.append((has, est, np.sqrt(variance), d))
    shown, est, se, d = (
        np.hstack([np.zeros((table.n_groups, 0), bool), *(one[k] for one in columns)]) for k in range(4)
    )
    rows_shown, groups = [Row(factor, "~1") for factor in factors], solution.setting.sample.groups
    frame = long_frame(rows_shown, groups, shown, est=est, se=se, **wald_columns(est, se, 0.95), d=d)
    return frame.drop(columns=["op", "rhs"]).rename(columns={"lhs": "factor"})


def suspects(rung: Rung) -> pd.DataFrame | None:
    """The fall in the step's Wald statistic if one new equality were released in one group, largest first.

    It is taken at the freer fit. Score tests at the constrained fit can blame the wrong item when one is far off.
    """
    if not rung.fit or rung.origin is None:
        return None
    solution = rung.fit.solution
    problem = solution.point.problem
    if not (projection := project(problem, rung.origin)):
        return None
    x, implied = projection.averaged + projection.step.direction, projection.implied
    misfit = linearized_misfit(problem, implied, rung.origin - problem.cells(x))
    inverse = projection.information.factor(RIDGE, projection.tangent, projection.step.held).inverse()
    chisq, _, epc = one_at_a_time(
        misfit, implied.derivatives(problem.slots), inverse, implied.derivatives(problem.structure)
    )
    _, first, counts = np.unique(rung.classes, return_index=True, return_counts=True)
    shown = (rung.classes >= 0) & np.isfinite(chisq)
    shown.flat[first[counts == 2]] = False
    frame = long_frame(solution.table.rows, solution.setting.sample.groups, shown, chisq=chisq, epc=epc)
    frame.insert(0, "level", rung.level.name)
    return frame.sort_values("chisq", ascending=False)
