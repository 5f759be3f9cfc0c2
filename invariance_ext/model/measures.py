"""Fit measures, under lavaan's names."""

import math

from ..engine import indices
from ..engine.likelihood import MaximumLikelihood
from ..table.baseline import baseline_table
from .joint import JointModel
from .solution import Solution
from .solving import solve

CLOSE_FIT, POOR_FIT = 0.05, 0.08


def baseline_of(solution: Solution) -> Solution:
    setting = solution.setting
    if setting.baseline is None:
        table = baseline_table(solution.table, random_covariates_covary=setting.options.mimic != "EQS")
        setting.baseline = solve(JointModel(), table, setting)
    return setting.baseline


def fit_measures(solution: Solution) -> dict[str, float]:
    solution.require_success()
    setting, baseline = solution.setting, baseline_of(solution)
    chisq, df, npar, ntotal = solution.chisq, solution.df, solution.npar, int(setting.sample.n.sum())
    n_per_group = float(setting.estimator.n.mean())
    rmsea, lower, upper = indices.rmsea(chisq, df, n_per_group)
    residuals = indices.residual_indices(
        setting.estimator.saturated,
        solution.point.implied.observed,
        setting.sample.n,
        solution.table.modelled,
        setting.with_means,
    )
    logl, unrestricted = _log_likelihoods(solution)
    measures = {
        "npar": npar,
        "ntotal": ntotal,
        "chisq": chisq,
        "df": df,
        "pvalue": indices.chisq_pvalue(chisq, df),
        "baseline_chisq": baseline.chisq,
        "baseline_df": baseline.df,
        "baseline_pvalue": indices.chisq_pvalue(baseline.chisq, baseline.df),
        "cfi": indices.cfi(chisq - df, baseline.chisq - baseline.df),
        "tli": indices.tli(chisq, df, baseline.chisq, baseline.df),
        "nfi": 1 - indices.ratio(chisq, baseline.chisq) if df <= baseline.df else math.nan,
        "ifi": indices.ratio(baseline.chisq - chisq, baseline.chisq - df),
        "mfi": math.exp(-(chisq - df) / (2 * setting.estimator.n.sum())),
        "rmsea": rmsea,
        "rmsea_ci_lower": lower,
        "rmsea_ci_upper": upper,
        "rmsea_pvalue": 1 - indices.rmsea_below(chisq, df, n_per_group, CLOSE_FIT),
        "rmsea_notclose_pvalue": indices.rmsea_below(chisq, df, n_per_group, POOR_FIT),
        "srmr": residuals["srmr_mplus" if setting.options.mimic == "Mplus" else "srmr_bentler"],
        **residuals,
        "logl": logl,
        "unrestricted_logl": unrestricted,
        "aic": 2 * npar - 2 * logl,
        "bic": math.log(ntotal) * npar - 2 * logl,
        "bic2": math.log((ntotal + 2) / 24) * npar - 2 * logl,
    }
    if setting.options.missing == "fiml":
        measures |= {"cfi_robust": measures["cfi"], "rmsea_robust": rmsea}
    return measures


def _log_likelihoods(solution: Solution) -> tuple[float, float]:
    """Of the model and of the saturated one, conditional on the covariates whose moments are fixed."""
    table, setting = solution.table, solution.setting
    # Under the Wishart likelihood too, lavaan counts all n rows here.
    normal = MaximumLikelihood(setting.estimator.saturated, setting.sample.n * 1.0)
    fixed = (table.covariate & ~table.free)[:, table.variance_rows(table.observed)]
    unrestricted = normal.saturated_logl(table.modelled) - normal.saturated_logl(fixed)
    return unrestricted - float(normal.evaluate(solution.point.implied.observed).value.sum()), unrestricted
