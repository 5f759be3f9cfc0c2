"""The ladder's verdict in plain words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import listing
from .levels import LEVELS, Level
from .rules import HOLDS, LEAST_CFI, MOST_RESIDUAL_INDEX, NOT_REACHED, REJECTED, RULE_NAMES, cumulative
from .rungs import judged

_NOT_SUPPORTED = {
    "metric": "Comparisons of factor variances, covariances, regression slopes or means are not supported.",
    "scalar": "Comparisons of factor means or mean sum scores are not supported.",
    "strict": "The items are not equally precise everywhere, so compare factors and not the variances of sum scores.",
}


def highest(levels: Sequence[Level], steps: Sequence[str | None]) -> Level | None:
    """The last level of measurement invariance that holds."""
    held = [level for level, step in zip(levels, cumulative(steps), strict=True) if step == HOLDS]
    return next((level for level in reversed(held) if not level.is_structural), None)


def conclusion(
    levels: Sequence[Level],
    records: Sequence[Mapping[str, Any]],
    steps: Mapping[str, list[str | None]],
    rule: str,
    partial: str,
    culprit: str,
) -> list[str]:
    """`steps` has every rule's decisions, `partial` names what was left free, and `culprit` what strains most."""
    verdicts, reached = cumulative(steps[rule]), highest(levels, steps[rule])
    sentences = []
    if reached:
        meanings = [LEVELS[name].meaning for name in (*reached.needs, reached.name)]
        is_partial = bool(partial) and reached.name != "configural"
        name = (
            f"partial {reached.name} invariance (leaving {partial} free)"
            if is_partial
            else f"{reached.name} invariance"
        )
        caveat = " This rests on the items that stay equal, and does not extend to sum scores." * is_partial
        meanings = meanings[:2] if is_partial else meanings
        sentences.append(f"By {RULE_NAMES[rule]}, {name} holds: {'; '.join(meanings)}.{caveat}")
    for level, record, verdict in zip(levels, records, verdicts, strict=True):
        if verdict == HOLDS and level.is_structural:
            sentences.append(f"The {level.meaning} do not differ significantly.")
        elif verdict != HOLDS:
            sentences.append(
                _stop(level, record, verdict, reached) + culprit * (verdict == REJECTED or math.isnan(record["chisq"]))
            )
            break
    return sentences + _disagreements(levels, steps)


def _stop(level: Level, record: Mapping[str, Any], verdict: str | None, reached: Level | None) -> str:
    if verdict is None:
        return f"There is no verdict on the {level.name} level or beyond. {record['note']}"
    if level.name == "configural":
        return (
            f"The configural model fits poorly (CFI {judged(record, 'cfi'):.3f}, RMSEA "
            f"{judged(record, 'rmsea'):.3f}, SRMR "
            f"{record['srmr']:.3f}; it needs a CFI of {LEAST_CFI:.2f} and an RMSEA or SRMR within "
            f"{MOST_RESIDUAL_INDEX:.2f}). No comparison is supported until the model itself is revised."
        )
    implied = [name for name in level.needs if not reached or name not in (*reached.needs, reached.name)]
    if implied:
        return f"The {level.name} step is rejected. It includes {listing(implied)}: add that level to see which fails."
    if level.is_structural:
        return f"The {level.meaning} differ significantly."
    return f"The {level.name} step is rejected. {_NOT_SUPPORTED[level.name]}"


def _disagreements(levels: Sequence[Level], steps: Mapping[str, list[str | None]]) -> list[str]:
    sentences = []
    for at, level in enumerate(levels):
        rejecting, accepting = (
            [RULE_NAMES[name] for name in steps if steps[name][at] == one] for one in (REJECTED, HOLDS)
        )
        still_open = any(cumulative([*one[:at], HOLDS])[-1] != NOT_REACHED for one in steps.values())
        if rejecting and accepting and still_open:
            sentences.append(
                f"The rules disagree on the {level.name} step: it is rejected by {listing(rejecting)}, "
                f"and holds by {listing(accepting)}."
            )
    return sentences
