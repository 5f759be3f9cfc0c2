"""The independence model that incremental fit indices compare with."""

from typing import Any

import numpy as np

from .parameters import ParameterTable, blank_cells


def baseline_table(table: ParameterTable, random_covariates_covary: bool) -> ParameterTable:
    """Free variances and means in every group; covariates keep their covariances."""
    own = [row.lhs in table.observed and (row.op == "~1" or row.lhs == row.rhs) for row in table.rows]
    present = table.present & (own | (table.covariate & (random_covariates_covary | ~table.free)))
    kept = np.flatnonzero(present.any(axis=0))
    present, covariate = present[:, kept], table.covariate[:, kept]
    cells: dict[str, Any] = blank_cells(table.n_groups, len(kept)) | {
        "present": present,
        "covariate": covariate,
        "free": present & (table.free[:, kept] | ~covariate),
        "value": np.where(present, np.nan, 0.0),
    }
    return ParameterTable(table.observed, (), tuple(table.rows[at] for at in kept), **cells)
