"""Array types, and the few array operations that every layer uses."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.intp]
# Boolean. numpy types a reduction over an axis as perhaps a scalar, so a strict type would need casts everywhere.
Mask: TypeAlias = Any


def sum_by(index: Integers, amounts: Floats, size: int) -> Floats:
    """The sum of the amounts at each index from 0 to size - 1."""
    return np.bincount(index.ravel(), amounts.ravel(), size).astype(float, copy=False)


def outer(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    return left[..., :, None] * right[..., None, :]


def diagonal(matrices: Floats) -> Floats:
    """A writable view."""
    return np.einsum("...ii->...i", matrices)
