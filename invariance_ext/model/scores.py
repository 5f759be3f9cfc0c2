"""Regression factor scores: each factor's expected value, given a row's answers."""

import numpy as np
import pandas as pd

from ..data.columns import numbers
from ..data.files import Data, as_frame
from ..data.frames import used_columns
from ..data.grouping import group_codes
from ..engine.conditional import by_group, completed
from ..errors import DataError, listing
from .setting import request_for
from .solution import Solution


def factor_scores(solution: Solution, data: Data | None) -> pd.DataFrame:
    solution.require_success()
    setting, table = solution.setting, solution.table
    sample, p = setting.sample, len(table.observed)
    frame = sample.frame if data is None else as_frame(data)
    if frame is None or (len(sample.groups) > 1 and not setting.options.group):
        raise DataError("Factor scores need rows of data, and a fit whose groups come from a column.")
    if not sample.has_means:
        raise DataError("Factor scores need the items' means: fit with sample_mean.")
    frame = used_columns(frame, request_for(setting.outline), setting.options)
    codes, labels = group_codes(frame.iloc[:, p:])
    numbering = {label: at for at, label in enumerate(sample.groups)} if setting.options.group else {labels[0]: 0}
    if (unknown := [label for label in labels if label not in numbering]) and not setting.options.group_label:
        raise DataError(f"The model was not fitted to group {listing(unknown)}.")
    codes = np.array([*(numbering.get(label, -1) for label in labels), -1])[codes]
    values = np.where(sample.measured[codes], numbers(frame.iloc[:, :p]), np.nan)
    rows = np.flatnonzero((codes >= 0) & ~np.isnan(values).all(axis=1))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    group, (mean, cov) = codes[rows], solution.point.implied.everything
    precision = np.linalg.inv(cov[:, :p, :p])
    if not setting.with_means:
        mean = solution.point.problem.structure.means_given(solution.point.cells, sample.mean)
    deviations = completed(values[rows] - mean[group, :p], group, precision)
    ends = np.bincount(group, minlength=table.n_groups).cumsum()
    scores = np.full((len(frame), len(table.latent)), np.nan)
    has_factor = table.has(table.latent)
    scores[rows] = np.where(has_factor, mean[:, p:], np.nan)[group] + by_group(
        deviations, ends, precision @ cov[:, :p, p:]
    )
    return pd.DataFrame(scores, index=frame.index, columns=list(table.latent))
