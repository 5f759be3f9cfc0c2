"""Builds a sample from rows of data."""

import numpy as np
import pandas as pd

from ..arrays import Floats, Integers, Mask
from ..errors import DataError
from ..options import Options
from .checks import check_moments, check_sizes
from .columns import locate, numbers
from .grouping import group_codes, selected
from .sample import Request, Sample


def used_columns(frame: pd.DataFrame, request: Request, options: Options) -> pd.DataFrame:
    """The model's variables and then the grouping columns, under the names that the user gave."""
    if both := [name for name in options.group if name in request.variables]:
        raise DataError(f"'{both[0]}' defines the groups, so it cannot also be a variable of the model.")
    names = [*request.variables, *options.group]
    return frame.take(locate(frame.columns, names, request.mentions), axis=1).set_axis(names, axis=1)


def sample_from_frame(frame: pd.DataFrame, request: Request, options: Options) -> Sample:
    frame, p = used_columns(frame, request, options), len(request.variables)
    values = numbers(frame.iloc[:, :p])
    codes, groups = group_codes(frame.iloc[:, p:])
    ungrouped = int((codes < 0).sum())
    if ungrouped == len(frame):
        raise DataError("No row of the data has a group." if len(frame) else "The data has no rows.")
    if options.group_label:
        codes, groups = selected(codes, groups, options.group_label)
    measured = request.needed(len(groups))
    usable = codes >= 0
    if not measured.all():
        values = np.where(measured[codes], values, 0.0)
    complete = usable & ~np.isnan(values).any(axis=1)
    n = np.bincount(codes[complete], minlength=len(groups))
    incomplete = np.bincount(codes[usable], minlength=len(groups)) - n
    check_sizes(request.variables, groups, values, codes, n, measured)
    mean, cov = _moments(values, codes, complete, n)
    cov += np.eye(p) * ~measured[:, None, :]
    unselected = int((~usable).sum()) - ungrouped
    sample = Sample(request.variables, groups, n, mean, cov, measured, True, frame, incomplete, ungrouped, unselected)
    check_moments(sample)
    return sample


def _moments(values: Floats, codes: Integers, complete: Mask, n: Integers) -> tuple[Floats, Floats]:
    kept = np.flatnonzero(complete)
    order = kept[np.argsort(codes[kept].astype(np.min_scalar_type(len(n))), kind="stable")]
    rows, starts = values[order], np.cumsum(n) - n
    mean = np.add.reduceat(rows, starts) / n[:, None]
    rows -= mean.repeat(n, axis=0)
    # One BLAS call for each group beats any batched form, because the groups differ in size.
    return mean, np.array([part.T @ part for part in np.split(rows, starts[1:])]) / n[:, None, None]
