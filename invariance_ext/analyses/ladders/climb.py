"""Fits the levels of the ladder, each from the one before."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ...arrays import Floats, Integers, Mask
from ...data.files import Data
from ...errors import ModelError, warn
from ...model.compilation import sketch_of
from ...model.keying import reversed_items, with_steady_scales
from ...model.multigroup import MultiGroupModel
from ...model.setting import Setting, prepare
from ...model.source import ModelSource, outline_of
from ...options import snake_case
from ...syntax.commands import with_command_options
from ...table.equalities import released_cells
from ...table.occasions import Design, design_of, read_occasions, with_correlated_residuals
from ...table.parameters import ParameterTable
from ..long_data import prepare_long
from .edits import constrained, equal_cells, on_common_scale
from .levels import Level, added_by, needs_means, read_levels
from .premises import intercepts_left_behind, labelled_apart, tied_from_the_start
from .result import Ladder
from .rules import read_judge
from .rungs import Rung, records_of

_OWN_OPTIONS = ("levels", "occasions", "id", "rule", "alpha")


def ladder(
    model: ModelSource,
    data: Data | None = None,
    *,
    group: Any = None,
    occasions: Any = None,
    id: Hashable | None = None,
    levels: Any = None,
    rule: str | None = None,
    alpha: float | None = None,
    dialect: str | None = None,
    **options: Any,
) -> Ladder:
    """Test configural, metric, scalar and strict invariance across groups, over occasions, or both.

    `occasions` maps a name to one factor for each occasion, as in {"mood": ["mood1", "mood2"]}.
    For long data it names the column of occasions, `id` names the person, and the model is written once.
    `levels` may add "variances", "covariances" and "means". `rule` gives the verdict: "chen",
    "many_groups", "cheung_rensvold" or "chi_square" (at `alpha`). Other options are those of `cfa`.
    """
    outline = outline_of(model, dialect)
    given = {
        "group": group,
        "occasions": occasions,
        "id": id,
        "levels": levels,
        "rule": rule,
        "alpha": alpha,
        **options,
    }
    keywords = with_command_options(outline.script, "LADDER", snake_case(given))
    levels, occasions, person, rule, alpha = (keywords.pop(name, None) for name in _OWN_OPTIONS)
    if "group_equal" in keywords:
        raise ModelError("The ladder sets the equalities itself: choose them with levels=, not group_equal=.")
    chosen = read_levels(levels)
    if person is None:
        repeated = read_occasions(occasions)
        setting = prepare(outline, data, keywords, wants_means=True, other_options=_OWN_OPTIONS)
    else:
        setting, repeated = prepare_long(outline, data, keywords, person, occasions)
    judge = read_judge(rule, 0.05 if alpha is None else alpha, setting.sample.n)
    _require_something_to_test(setting, chosen, bool(repeated))

    table = setting.table
    design = design_of(table, repeated)
    table = with_correlated_residuals(table, design)
    rough = sketch_of(table, setting.estimator)
    cautions = reversed_items(table, design, rough, setting)
    table, notes = with_steady_scales(table, design, rough)
    groups, tied, apart = setting.sample.groups, tied_from_the_start(table, design), labelled_apart(table)
    released = released_cells(table, setting.options.group_partial, groups) | apart
    if tied.any():
        cautions.append(f"The first step is not configural: labels already hold {table.names(tied, groups)} equal.")
    if apart.any():
        notes.append(f"Labels that differ by group keep {table.names(apart, groups)} free at every level.")
    if needs_means(chosen) and (left := intercepts_left_behind(table, released)).any():
        notes.append(
            f"{table.names(left, groups)} is held equal although the item's loading is not. "
            "That depends on where the factor's zero lies, so it is usual to release both."
        )

    rungs = _climb(table, setting, chosen, design, released)
    known_nested = not (table.constraints or (table.label != "").any())
    result = Ladder(rungs, records_of(rungs, known_nested), design, released, judge, cautions, notes)
    for message in result.problems:
        warn(message)
    return result


def _require_something_to_test(setting: Setting, levels: list[Level], has_occasions: bool) -> None:
    if not setting.outline.latent:
        raise ModelError("The ladder needs a factor, such as 'f =~ x1 + x2 + x3'.")
    if len(setting.sample.groups) < 2 and not has_occasions:
        raise ModelError("The ladder needs two or more groups (group=) or occasions (occasions=), and has only one.")
    if not setting.with_means and needs_means(levels):
        raise ModelError(
            "The scalar level needs means. Give sample_mean and leave meanstructure on, or pass levels=['metric']."
        )


def _climb(table: ParameterTable, setting: Setting, levels: list[Level], design: Design, released: Mask) -> list[Rung]:
    rungs: list[Rung] = []
    imposed: set[str] = set()
    for level in levels:
        classes = np.full(table.free.shape, -1)
        for part in added_by(level, imposed):
            equal = equal_cells(table, part, design, released)
            table, classes = constrained(table, part, design, equal), np.maximum(classes, equal)
            imposed.add(part.name)
        freer = rungs[-1].solution if rungs else None
        origin = on_common_scale(freer, design, classes) if freer else None
        rungs.append(_rung(level, table, setting, classes, origin))
    return rungs


def _rung(level: Level, table: ParameterTable, setting: Setting, classes: Integers, origin: Floats | None) -> Rung:
    fit = MultiGroupModel(setting.outline)
    try:
        fit.fit_table(table, setting, origin)
    except ModelError as error:
        if level.name == "configural":
            raise
        return Rung(level, None, str(error), classes, origin)
    return Rung(level, fit, fit.solution.failure, classes, origin)
