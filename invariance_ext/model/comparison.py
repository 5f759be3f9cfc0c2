"""Chi-square difference tests between nested fits."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..engine import indices
from ..engine.likelihood import MaximumLikelihood
from ..errors import ModelError, warn
from .joint import JointModel
from .measures import fit_measures
from .solution import Solution
from .solving import solve

TEST_COLUMNS = ("chisq_diff", "df_diff", "pvalue_diff", "rmsea_d", "rmsea_d_ci_lower", "rmsea_d_ci_upper")
NO_TEST: dict[str, Any] = dict.fromkeys(TEST_COLUMNS, math.nan) | {"note": ""}
_ROUNDING = 1e-6


def difference(freer: Solution, tighter: Solution, known_nested: bool) -> dict[str, Any]:
    """The test, with RMSEA_D (Savalei, Brace & Fouladi 2023); or no test, and the reason as a `note`."""
    chisq, df = tighter.chisq - freer.chisq, tighter.df - freer.df
    if df <= 0:
        reason = f"It has {'fewer' if df else 'no more'} degrees of freedom than the model before it."
    elif not (known_nested or _is_nested(freer, tighter)):
        reason = "It is not nested in the model before it."
    elif chisq < -_ROUNDING:
        reason = "It fits better than the freer model before it, so that fit is at a local minimum."
    else:
        chisq = max(chisq, 0.0)
        rmsea_d = indices.rmsea(chisq, df, float(freer.setting.estimator.n.mean()))
        return dict(zip(TEST_COLUMNS, (chisq, df, indices.chisq_pvalue(chisq, df), *rmsea_d), strict=True)) | {
            "note": ""
        }
    return NO_TEST | {"note": reason}


def _is_nested(freer: Solution, tighter: Solution) -> bool:
    """The freer model must reproduce the tighter one's moments exactly (Bentler & Satorra 2010)."""
    order = _variable_order(tighter, freer)
    mean, cov = moments = tighter.point.implied.observed
    target = moments._replace(mean=mean[:, order], cov=cov[:, order[:, None], order])
    setting = replace(freer.setting, estimator=MaximumLikelihood(target, freer.setting.estimator.n))
    # Exact fit cannot be reached from every start, so there are two.
    return any(solve(JointModel(), freer.table, setting, warm).chisq < 1e-4 for warm in (None, freer.point.cells))


def _variable_order(source: Solution, target: Solution) -> np.ndarray:
    return np.array([source.table.observed.index(name) for name in target.table.observed])


def comparison_table(solutions: Mapping[str, Solution]) -> pd.DataFrame:
    first = next(iter(solutions.values()))
    for name, solution in solutions.items():
        if solution.failure:
            raise ModelError(f"Model {name} cannot be compared, because its fit failed. {solution.failure}")
        if what := _what_differs(first, solution):
            raise ModelError(f"Model {name} cannot be compared with the first: they differ in their {what}.")
    ordered = sorted(solutions, key=lambda name: solutions[name].df)
    tests = [difference(solutions[freer], solutions[tighter], False) for freer, tighter in pairwise(ordered)]
    records = []
    for name, test in zip(ordered, [NO_TEST, *tests], strict=True):
        measures = fit_measures(solutions[name])
        records.append({"model": name, **{one: measures[one] for one in ("df", "chisq", "aic", "bic")}, **test})
        if test["note"]:
            warn(f"Model {name} has no difference test. {test['note']}")
    return pd.DataFrame(records)


def _what_differs(first: Solution, second: Solution) -> str:
    ours, theirs = first.setting, second.setting
    if set(first.table.observed) != set(second.table.observed):
        return "observed variables"
    if ours.sample.groups != theirs.sample.groups:
        return "groups, or the order of their groups"
    if (ours.options.estimator, ours.options.likelihood) != (
        theirs.options.estimator,
        theirs.options.likelihood,
    ):
        return "estimators"
    order = _variable_order(second, first)
    same_cov = np.allclose(ours.sample.cov, theirs.sample.cov[:, order[:, None], order], rtol=1e-7, atol=0)
    if not (same_cov and np.array_equal(ours.sample.n, theirs.sample.n)):
        return "data"
    if ours.with_means != theirs.with_means:
        return "mean structures"
    return "" if np.allclose(ours.sample.mean, theirs.sample.mean[:, order]) else "data"
