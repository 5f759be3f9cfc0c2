"""Stops on data that no model can be fitted to, and names the item and the group."""

from collections.abc import Hashable, Sequence

import numpy as np

from ..arrays import Floats, Integers, Mask, diagonal, outer
from ..errors import DataError, listing
from .sample import Sample

_LEAST_EIGENVALUE = 1e-10
_LEAST_RELATIVE_SD = 1e-12


def check_sizes(
    variables: Sequence[str],
    groups: Sequence[Hashable],
    values: Floats,
    codes: Integers,
    n: Integers,
    measured: Mask,
) -> None:
    def within(group: int) -> str:
        return f" in group {groups[group]}" if len(groups) > 1 else ""

    if (infinite := np.isinf(values) & (codes >= 0)[:, None]).any():
        row, item = np.argwhere(infinite)[0]
        raise DataError(f"'{variables[item]}' is infinite in data row {row + 1}{within(codes[row])}.")
    needed = measured.sum(axis=1) + 1
    for group in np.flatnonzero(n < needed)[:1]:
        gaps = np.isnan(values[codes == group]).sum(axis=0)
        message = f"There are {n[group]} complete rows{within(group)}, and the model needs at least {needed[group]}."
        if gaps.any():
            message += f" '{variables[gaps.argmax()]}' is missing in {gaps.max()} of {(codes == group).sum()} rows."
        if len(groups) > 1:
            message += f" {(n < needed).sum()} of {len(groups)} groups are too small; group_label chooses the groups."
        raise DataError(message)


def check_moments(sample: Sample) -> None:
    variances = diagonal(sample.cov)
    constant = ~(variances > (_LEAST_RELATIVE_SD * sample.mean) ** 2)
    for group, item in np.argwhere(constant)[:1]:
        raise DataError(f"'{sample.variables[item]}' has no variance{sample.within(group)}.")
    sd = np.sqrt(variances)
    correlations = sample.cov / outer(sd, sd)
    for group in np.flatnonzero(np.linalg.eigvalsh(correlations)[:, 0] < _LEAST_EIGENVALUE)[:1]:
        roots, vectors = np.linalg.eigh(correlations[group])
        weights = np.abs(vectors[:, 0])
        names = listing(f"'{name}'" for name, weight in zip(sample.variables, weights, strict=True) if weight > 1e-4)
        if roots[0] < -_LEAST_EIGENVALUE:
            raise DataError(f"The covariances of {names}{sample.within(group)} are impossible (not positive definite).")
        raise DataError(f"{names} are collinear{sample.within(group)}: one is a copy or a weighted sum of the others.")
