"""The independence model that incremental fit indices compare with."""

import numpy as np

from .parameters import ParameterTable, blank_cells


def baseline_table(table: ParameterTable) -> ParameterTable:
    """Free variances and means in every group; covariates keep their covariances."""
    own = [row.lhs in table.observed and (row.op == "~1" or row.lhs == row.rhs) for row in table.rows]
    kept = np.flatnonzero(own | table.covariate.any(axis=0))
    present, covariate = (table.present & (own | table.covariate))[:, kept], table.covariate[:, kept]
    cells = blank_cells(table.n_groups, len(kept)) | {
        "present": present,
        "covariate": covariate,
        "free": present & (table.free[:, kept] | ~covariate),
        "value": np.where(present, np.nan, 0.0),
    }
    return ParameterTable(table.observed, (), tuple(table.rows[at] for at in kept), **cells)
