"""Turns a parameter table into the engine's arrays."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..engine.estimator import Estimator
from ..engine.guesses import Sketch, guessed_cells, sketch
from ..engine.layout import Layout
from ..engine.problem import Problem
from ..engine.structure import COVARIANCE, MEAN, PATH, Structure
from ..table.parameters import ParameterTable, Row
from .formulas import compile_constraints

_KINDS = {"=~": PATH, "~": PATH, "~~": COVARIANCE, "~1": MEAN}


def structure_of(table: ParameterTable, rows: Sequence[Row] | None = None) -> Structure:
    """Of the table's own rows, or of other rows over its variables."""
    number = {name: at for at, name in enumerate(table.variables)}
    places = [
        (PATH, number[rhs], number[lhs]) if op == "=~" else (_KINDS[op], number[lhs], number[rhs or lhs])
        for lhs, op, rhs in (table.rows if rows is None else rows)
    ]
    kind, target, source = np.array(places, np.intp).reshape(-1, 3).T
    return Structure(len(table.observed), len(number), kind, target, source)


def compile_problem(table: ParameterTable, estimator: Estimator) -> Problem:
    structure = structure_of(table)
    parameter = np.full(table.free.shape, -1)
    parameter[table.free] = np.unique(table.tie[table.free], return_inverse=True)[1]
    constraints = compile_constraints(table, parameter)
    layout = Layout(parameter, constraints.constraint, constraints.parameter)
    # A variable that a group lacks is a standard normal that stands alone, in the sample as well.
    given = np.where(~table.present & structure.is_variance, 1.0, table.value)
    groups, rows = np.nonzero(table.covariate & ~table.free)
    mean, cov = estimator.saturated
    target, source = structure.target[rows], structure.source[rows]
    given[groups, rows] = np.where(structure.kind[rows] == MEAN, mean[groups, target], cov[groups, target, source])
    return Problem(structure, layout, given, constraints, estimator)


def sketch_of(table: ParameterTable, estimator: Estimator, variant: int = 0) -> Sketch:
    return sketch(structure_of(table), table.kinds == "loadings", table.value, estimator.saturated, variant)


def cold_start(table: ParameterTable, problem: Problem, variant: int = 0) -> Floats:
    """Cell values guessed from the data."""
    coded = {average.factor for average in table.averages if average.kind == "loadings"}
    averaged = np.array([name in coded for name in table.variables])
    rough = sketch_of(table, problem.estimator, variant)
    return guessed_cells(rough, problem.given, table.free, averaged, problem.estimator.saturated)
