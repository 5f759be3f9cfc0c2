"""The flags that the commands share, and how their text becomes the functions' options."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from ..errors import ModelError

Texts = list[str] | None

# Each flag's type and help. Flags left out stay at None, so the functions' own defaults apply.
Flags = dict[str, tuple[Any, str]]

DATA_FLAGS: Flags = {
    "group": (Texts, "The column that holds the groups. Several columns are crossed."),
    "group_label": (Texts, "A group to use; repeat for each. The first is the reference."),
    "missing": (str | None, "listwise (the default) or fiml."),
    "missing_values": (Texts, "Codes for no answer, as -99,98 or COLUMN=7,8,9; repeatable."),
    "valid_values": (Texts, "Values that look like such codes but are real, in the same form."),
    "reverse": (Texts, "Items to reverse, as a,b or with the scale's ends as a=1,5; repeatable."),
    "sheet": (str | None, "The sheet of a workbook."),
    "encoding": (str | None, "Of a text file that is not UTF-8, UTF-16 or Windows-1252."),
    "decimal": (str | None, "The decimal mark, where a comma is ambiguous."),
    "dialect": (str | None, "Read the model as lavaan (the default) or semopy would."),
}
FITTING_FLAGS: Flags = {
    "group_partial": (Texts, "A parameter to leave free, as 'x3~1' or 'x3~1 @ GROUP'; repeatable."),
    "estimator": (str | None, "ML (the default), MLR, MLM, MLMV, GLS, ULS, DWLS or WLS."),
    "sampling_weights": (str | None, "The column of sampling weights."),
    "sampling_weights_normalization": (
        str | None,
        "group (the default), total, or equal for the same total in each group.",
    ),
    "cluster": (str | None, "The column of clusters, such as schools."),
    "strata": (str | None, "The column of strata."),
    "nest": (bool | None, "Whether each group has its own clusters.  [default: nest]"),
    "replicate_weights": (Texts, "Their columns, or how all of their names begin."),
    "replicate_method": (str | None, "brr, jk1, jk2 or jk2_full."),
    "fay": (float | None, "Fay's factor for BRR; 0.5 in PISA."),
    "jackknife_zone": (str | None, "JKZONE in TIMSS and PIRLS."),
    "jackknife_half": (str | None, "JKREP in TIMSS and PIRLS."),
    "se": (str | None, "bootstrap, for bootstrap standard errors and intervals."),
    "bootstrap": (int | None, "The number of draws.  [default: 1000]"),
    "seed": (int | None, "For the bootstrap.  [default: 1]"),
    "std_lv": (bool | None, "Fix factor variances at 1 instead of first loadings."),
    "effect_coding": (bool | None, "Let loadings average 1 and intercepts 0."),
    "orthogonal": (bool | None, "Keep the factors uncorrelated."),
    "meanstructure": (bool | None, "Model the means.  [default: with groups]"),
    "fixed_x": (bool | None, "Condition on the covariates.  [default: fixed-x]"),
    "information": (str | None, "For standard errors: expected or observed."),
    "likelihood": (str | None, "normal (the default) or wishart."),
    "mimic": (str | None, "Follow the defaults of lavaan, Mplus or EQS."),
    "solver": (str | None, "scoring (the default), SLSQP or L-BFGS-B."),
}

# Their values never contain a comma, so one may separate them.
_COMMA_LISTS = ("group", "group_equal", "levels", "replicate_weights")
_BY_COLUMN = ("missing_values", "valid_values", "reverse")


def with_flags(flags: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Show typer these flags in place of a command's **options."""

    def extend(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = inspect.signature(command).parameters.values()
        hints = {
            name: Annotated[kind, typer.Option(help=text, show_default=False)] for name, (kind, text) in flags.items()
        }
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
            for name, hint in hints.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ |= hints
        return command

    return extend


def as_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    options = {name: value for name, value in flags.items() if value is not None}
    for name in set(options) & set(_COMMA_LISTS):
        options[name] = [part for entry in options[name] for part in _split(entry)]
    for name in set(options) & set(_BY_COLUMN):
        options[name] = _by_column(name, options[name])
    if occasions := options.get("occasions"):
        options["occasions"] = occasions[0] if "id" in options and len(occasions) == 1 else list(map(_split, occasions))
    return options


def _split(entry: str) -> list[str]:
    return [part.strip() for part in entry.split(",")]


def _by_column(option: str, entries: list[str]) -> dict[str | None, Any]:
    """Values under their column's name, and under None those that name none."""
    found: dict[str | None, Any] = {}
    for entry in entries:
        column, _, values = entry.rpartition("=")
        found.setdefault(column or None, []).extend(_split(values))
    if option != "reverse":
        return found
    try:
        return dict.fromkeys(found.pop(None, [])) | {item: list(map(float, ends)) for item, ends in found.items()}
    except ValueError:
        raise ModelError("--reverse takes items, or one item with the ends of its scale, as in a=1,5.") from None
