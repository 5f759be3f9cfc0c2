"""Regression factor scores: each factor's expected value, given a row's answers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.cleaning import cleaned
from ..data.columns import folded
from ..data.files import Data
from ..data.grouping import group_codes
from ..engine.patterns import Completion, Patterns
from ..engine.structure import Moments
from ..errors import DataError, listing
from ..options import Options
from .setting import request_for
from .solution import Solution


def factor_scores(solution: Solution, data: Data | None) -> pd.DataFrame:
    solution.require_success()
    setting, table = solution.setting, solution.table
    sample, p = setting.sample, len(table.observed)
    if data is None and sample.rows:
        data = sample.rows.source
    if data is None or (len(sample.groups) > 1 and not setting.options.group):
        raise DataError("Factor scores need rows of data, and a fit whose groups come from a column.")
    if not sample.has_means:
        raise DataError("Factor scores need the items' means: fit with sample_mean.")
    options = _reading_options(solution, isinstance(data, pd.DataFrame))
    read = cleaned(data, request_for(setting.outline), options)
    codes, labels = group_codes(read, options)
    numbering = {label: at for at, label in enumerate(sample.groups)} if options.group else {labels[0]: 0}
    if (unknown := [label for label in labels if label not in numbering]) and not setting.options.group_label:
        raise DataError(f"The model was not fitted to group {listing(unknown)}.")
    codes = np.array([*(numbering.get(label, -1) for label in labels), -1])[codes]
    values = np.where(sample.measured[codes], read.values, np.nan)
    rows = np.flatnonzero((codes >= 0) & ~np.isnan(values).all(axis=1))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    mean, cov = solution.point.implied.everything
    if not setting.with_means:
        mean = solution.point.problem.structure.means_given(solution.point.cells, sample.mean)
    patterns = Patterns(values[rows], codes[rows], table.n_groups)
    completion = Completion(patterns, Moments(mean[:, :p], cov[:, :p, :p]))
    scores = np.full((len(codes), len(table.latent)), np.nan)
    scores[rows] = np.where(table.has(table.latent), mean[:, p:], np.nan)[codes[rows]]
    scores[rows] += patterns.times(completion.deviations, completion.precision @ cov[:, :p, p:])
    return pd.DataFrame(scores, index=read.source.index, columns=list(table.latent))


def _reading_options(solution: Solution, is_frame: bool) -> Options:
    """New rows are recoded exactly as the fitted ones were, and need no design columns."""
    fitted, rows = solution.setting.options, solution.setting.sample.rows
    variables = solution.table.observed
    used = set(map(folded, (*variables, *fitted.group)))
    options = replace(
        Options(group=fitted.group, decimal=fitted.decimal),
        missing_values=tuple(one for one in fitted.missing_values if one.column is None or folded(one.column) in used),
        valid_values=tuple(one for one in fitted.valid_values if one.column is None or folded(one.column) in used),
        reverse=tuple(pair for pair in rows.reversals.items() if pair[0] in variables) if rows else (),
    )
    return options if is_frame else replace(options, sheet=fitted.sheet, encoding=fitted.encoding)
