"""Assigns rows to groups."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Integers
from ..options import label_position, label_text

SINGLE_GROUP = 1


def group_codes(columns: pd.DataFrame) -> tuple[Integers, tuple[Hashable, ...]]:
    """Each row's group, or -1, and the labels in order of first appearance. Several columns are crossed."""
    if not columns.shape[1]:
        return np.zeros(len(columns), np.intp), (SINGLE_GROUP,)
    codes, labels = _codes(columns.iloc[:, 0])
    for at in range(1, columns.shape[1]):
        more_codes, more_labels = _codes(columns.iloc[:, at])
        crossed = np.where((codes < 0) | (more_codes < 0), np.nan, codes * len(more_labels) + more_codes)
        codes, cells = pd.factorize(crossed)
        pairs = (divmod(int(cell), len(more_labels)) for cell in cells)
        labels = tuple(label_text((labels[first], more_labels[second])) for first, second in pairs)
    return codes, labels


def _codes(column: "pd.Series[Any]") -> tuple[Integers, tuple[Hashable, ...]]:
    codes, distinct = pd.factorize(column)
    tidy = [_tidy(label) for label in distinct.tolist()]
    numbers = {label: at for at, label in enumerate(dict.fromkeys(label for label in tidy if label != ""))}
    return np.array([*(numbers.get(label, -1) for label in tidy), -1])[codes], tuple(numbers)


def _tidy(label: Hashable) -> Hashable:
    """One missing value turns a column of codes into floats, and typed labels pick up spaces."""
    if isinstance(label, float) and label.is_integer():
        return int(label)
    return label.strip() if isinstance(label, str) else label


def selected(
    codes: Integers, labels: Sequence[Hashable], wanted: Sequence[Hashable]
) -> tuple[Integers, tuple[Hashable, ...]]:
    """Keep the `wanted` groups, in that order."""
    order = list(dict.fromkeys(label_position(label, labels, "group_label") for label in wanted))
    renumbered = np.full(len(labels) + 1, -1)
    renumbered[order] = np.arange(len(order))
    return renumbered[codes], tuple(labels[at] for at in order)
