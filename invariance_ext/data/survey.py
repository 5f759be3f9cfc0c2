"""Reads and checks the sampling design: weights, clusters, strata and replicates."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from ..arrays import Floats, Integers, sum_by
from ..errors import DataError
from ..options import Options
from .cleaning import Cleaned
from .grouping import coded
from .numbers import numbers, row_name
from .sample import Clusters, Survey, within


def survey_of(data: Cleaned, rows: Integers, codes: Integers, groups: Sequence[Hashable], options: Options) -> Survey:
    """For the `rows` of the data that are used. `codes` are the groups of all its rows."""
    if not options.has_design:
        return Survey(np.ones(len(rows)))
    columns, group = data.others.take(rows), codes[rows]
    n = np.bincount(group)
    raw = (
        np.ones(len(rows))
        if options.sampling_weights is None
        else _weights(columns, [options.sampling_weights], options)[0]
    )
    totals = sum_by(group, raw, len(n))
    for empty in np.flatnonzero(totals == 0)[:1]:
        raise DataError(f"All weights are zero{within(groups, empty)}.")
    shares = {"group": n / n.sum(), "total": totals / totals.sum(), "equal": np.full(len(n), 1 / len(n))}
    targets = n.sum() * shares[options.sampling_weights_normalization]
    weights = raw * (targets / totals)[group]
    if not options.has_replicates:
        is_clustered = options.cluster is not None or options.strata is not None
        return Survey(weights, _clusters(data.others, rows, codes, groups, options) if is_clustered else None)
    replicates, multiplier = _replicates(columns, data.replicates, raw, options)
    starts = np.cumsum(n) - n
    replicate_totals = np.add.reduceat(replicates, starts, axis=1)
    for replicate, empty in np.argwhere(replicate_totals == 0)[:1]:
        raise DataError(f"Replicate {replicate + 1} has no weight at all{within(groups, empty)}.")
    replicates *= (targets / replicate_totals).repeat(n, axis=1)
    replicates -= weights
    replicates *= np.sqrt(multiplier)
    return Survey(weights, replicates=replicates)


def _weights(columns: pd.DataFrame, names: Sequence[Hashable], options: Options) -> Floats:
    weights = np.array(numbers(columns[list(names)], options.decimal).T)
    for at, row in np.argwhere(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        raise DataError(
            f"'{names[at]}' must be a weight of zero or more, but {row_name(columns, row)} has {weights[at, row]}."
        )
    return weights


def _replicates(
    columns: pd.DataFrame, names: Sequence[Hashable], full: Floats, options: Options
) -> tuple[Floats, float]:
    """(R, N) weights, and what the squared changes are multiplied by."""
    if options.jackknife_zone is None:
        replicates, count = _weights(columns, names, options), len(names)
        # As factors, they would average 1 whatever the weights; as weights, they follow the full weights.
        average = replicates.mean(axis=0)
        if (
            np.abs(average / average.mean() - full / full.mean()).mean()
            > np.abs(average / average.mean() - 1).mean() + 0.05
        ):
            raise DataError("The replicate weights look like factors: multiply each by the sampling weights first.")
        multipliers = {"brr": 1 / (count * (1 - options.fay) ** 2), "jk1": 1 - 1 / count, "jk2": 1.0, "jk2_full": 0.5}
        return replicates, multipliers[str(options.replicate_method)]
    zone, half = (
        _identifiers(columns, options.jackknife_zone, np.arange(len(full))),
        _weights(columns, [options.jackknife_half], options)[0],
    )
    for row in np.flatnonzero(~np.isin(half, (0, 1)))[:1]:
        raise DataError(f"'{options.jackknife_half}' must be 0 or 1, but {row_name(columns, row)} has {half[row]:g}.")
    # In each zone, one half counts twice and the other not at all; then the reverse.
    replicates, rows = np.tile(full, (2 * (zone.max() + 1), 1)), np.arange(len(full))
    replicates[2 * zone, rows], replicates[2 * zone + 1, rows] = 2 * half * full, 2 * (1 - half) * full
    return replicates, 0.5


def _identifiers(columns: pd.DataFrame, name: Hashable, used: Integers) -> Integers:
    codes, _ = coded(columns[name])
    for row in used[codes[used] < 0][:1]:
        raise DataError(f"'{name}' is missing in {row_name(columns, row)}.")
    return codes


def _nested(inner: Integers, outer: Integers) -> Integers:
    return np.unique(outer * (inner.max() + 1) + inner, return_inverse=True)[1]


def _clusters(
    others: pd.DataFrame, rows: Integers, codes: Integers, groups: Sequence[Hashable], options: Options
) -> Clusters:
    """`codes` are the groups of all the data's rows.

    With strata, a cluster belongs to the design even if none of its rows is used, as in a subpopulation.
    """
    ids = np.arange(len(others)) if options.cluster is None else _identifiers(others, options.cluster, rows)
    strata = np.zeros_like(ids) if options.strata is None else _identifiers(others, options.strata, rows)
    group = codes * options.nest
    design = rows if options.strata is None else np.flatnonzero((ids >= 0) & (strata >= 0) & (group >= 0))
    stratum = _nested(strata[design], group[design])
    cluster = np.full(len(others), -1)
    cluster[design] = _nested(ids[design], stratum)
    first = np.unique(cluster[design], return_index=True)[1]
    for row in design[first[np.bincount(stratum[first])[stratum[first]] < 2]][:1]:
        where = within(groups, group[row]) * options.nest
        if options.strata is None:
            raise DataError(f"There is only one cluster{where}, so the sampling variance is unknown.")
        label, unit = others[options.strata].iloc[row], "row" if options.cluster is None else "cluster"
        advice = ", or pass nest=False if the groups share their clusters" * (options.nest and len(groups) > 1)
        raise DataError(f"Stratum {label}{where} has only one {unit}: merge it with a similar stratum{advice}.")
    ids_recur = _nested(ids[rows], codes[rows]).max() >= len(np.unique(ids[rows]))
    return Clusters(cluster[rows], stratum[first], group[design[first]], bool(ids_recur))
