"""A fit and its sample, in words and tables."""

import numpy as np
import pandas as pd

from ..errors import listing
from ..options import label_text
from ..render.sections import Section
from .estimates import parameter_estimates
from .improper import improprieties
from .measures import fit_measures
from .setting import Setting
from .solution import Solution


def sample_prose(setting: Setting) -> list[str]:
    sample, options = setting.sample, setting.options
    columns = f" ({listing(options.group)})" if options.group else ""
    groups = f" in {len(sample.groups)} groups{columns}" if len(sample.groups) > 1 else ""
    wishart = ", Wishart likelihood" if options.likelihood == "wishart" else ""
    prose = [
        f"{sample.n.sum():,} rows{groups}. Estimator: {options.estimator}{wishart}, {options.information} information."
    ]
    dropped = {
        "with missing values (listwise deletion)": sample.incomplete.sum(),
        "without a group": sample.ungrouped,
        "in groups that group_label leaves out": sample.unselected,
    }
    if reasons := [f"{count:,} {reason}" for reason, count in dropped.items() if count]:
        prose.append(f"Rows dropped: {listing(reasons)}.")
    if len(sample.groups) > 1:
        prose.append(
            f"The reference group is {label_text(sample.groups[0])}. To choose another, list it first in group_label."
        )
    return prose


def group_frame(setting: Setting, **columns: np.ndarray) -> pd.DataFrame:
    sample = setting.sample
    dropped = {"dropped": sample.incomplete} if sample.incomplete.any() else {}
    return pd.DataFrame({"group": pd.Series(sample.groups, dtype=object), "n": sample.n, **dropped, **columns})


def fit_sections(solution: Solution) -> list[Section]:
    setting = solution.setting
    if solution.failure:
        return [Section("Model fit", (*sample_prose(setting), f"The fit failed. {solution.failure}"))]
    several = solution.table.n_groups > 1
    groups = group_frame(setting, chisq=solution.group_chisq) if several else None
    sections = [Section("Model fit", (*sample_prose(setting), *_measure_prose(fit_measures(solution))), groups)]
    if faults := improprieties(solution):
        sections.append(Section("Improper solution", tuple(faults)))
    estimates = parameter_estimates(solution, with_standardized=True, level=0.95).drop(columns="std_lv")
    is_defined = estimates["op"] == ":="
    for label, rows in estimates[~is_defined].groupby("group", sort=False):
        sections.append(
            Section(f"Estimates in group {label}" if several else "Estimates", (), rows.drop(columns="group"))
        )
    if is_defined.any():
        sections.append(Section("Defined parameters", (), estimates[is_defined].drop(columns=["group", "label"])))
    return sections


def _measure_prose(measures: dict[str, float]) -> list[str]:
    pvalue = "" if not measures["df"] else ", p < 0.001" if measures["pvalue"] < 0.001 else ", p = {pvalue:.3f}"
    lines = [
        "Chi-square {chisq:.3f} on {df} df" + pvalue + ", with {npar} free parameters.",
        "CFI {cfi:.3f}, TLI {tli:.3f}, RMSEA {rmsea:.3f} (90% interval {rmsea_ci_lower:.3f} to "
        "{rmsea_ci_upper:.3f}), SRMR {srmr:.3f}.",
        "Log-likelihood {logl:.3f}, AIC {aic:.3f}, BIC {bic:.3f}.",
    ]
    return [line.format_map(measures) for line in lines]
