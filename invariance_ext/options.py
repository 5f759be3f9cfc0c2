"""Options are accepted leniently here, and are strict everywhere else."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from .errors import ModelError, UnsupportedError, listing, suggestion

EQUALITY_KINDS = (
    "loadings",
    "intercepts",
    "means",
    "regressions",
    "residuals",
    "residual.covariances",
    "lv.variances",
    "lv.covariances",
)

Reader = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Release:
    """An entry of group_partial: a parameter, and the groups it is freed in (None for all)."""

    parameter: str
    groups: tuple[Hashable, ...] | None


def as_tuple(value: Any) -> tuple[Any, ...]:
    if isinstance(value, str):
        return (value,) if value else ()
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) else (value,)


def choose(option: str, value: Any, choices: Iterable[str], aliases: Mapping[str, str] | None = None) -> str:
    """The choice that `value` names, whatever its letter case or separators."""
    choices = list(choices)
    spellings = {**{choice: choice for choice in choices}, **(aliases or {})}
    known = {_folded(spelling): choice for spelling, choice in spellings.items()}
    if _folded(value) not in known:
        hint = suggestion(value, choices, cutoff=0.7)
        raise ModelError(f"{option} does not accept {value!r}.{hint} It accepts {listing(choices, 20)}.")
    return known[_folded(value)]


def label_text(label: Hashable) -> str:
    """A group's label as it is shown; crossed labels are joined."""
    return " / ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def label_position(label: Hashable, groups: Sequence[Hashable], context: str) -> int:
    """Where `label` is among the groups. '2' finds the group 2, as the command line needs."""
    if label in groups:
        return groups.index(label)
    if label_text(label) in (texts := [label_text(group) for group in groups]):
        return texts.index(label_text(label))
    hint = suggestion(label_text(label), groups) or f" The groups are {listing(groups)}."
    raise ModelError(f"{context}: there is no group {label!r}.{hint}")


def _folded(value: Any) -> str:
    return str(value).strip().lower().replace("_", ".").replace("-", ".").replace(" ", ".")


def _one_of(*choices: str, **aliases: str) -> Reader:
    return lambda option, value: choose(option, value, choices, aliases)


def _flag(option: str, value: Any) -> bool:
    if not isinstance(value, Hashable) or value not in (True, False):
        raise ModelError(f"{option} must be True or False, not {value!r}.")
    return bool(value)


def _distinct(option: str, value: Any) -> tuple[Hashable, ...]:
    items = tuple(tuple(item) if isinstance(item, list) else item for item in as_tuple(value))
    if not all(isinstance(item, Hashable) for item in items):
        raise ModelError(f"{option} takes a name or a list of names.")
    if len(set(items)) < len(items):
        raise ModelError(f"{option} lists {max(items, key=items.count)!r} more than once.")
    return items


def _equalities(option: str, value: Any) -> frozenset[str]:
    kinds = {choose(option, kind, (*EQUALITY_KINDS, "all", "none")) for kind in as_tuple(value) if kind != ""}
    return frozenset(EQUALITY_KINDS if "all" in kinds else kinds - {"none"})


def _effect_coded(option: str, value: Any) -> frozenset[str]:
    kinds = ("loadings", "intercepts")
    if isinstance(value, bool):
        return frozenset(kinds if value else ())
    return frozenset(choose(option, kind, kinds) for kind in as_tuple(value))


def _releases(option: str, value: Any) -> tuple[Release, ...]:
    entries = value.items() if isinstance(value, Mapping) else [(entry, None) for entry in as_tuple(value)]
    releases = []
    for entry, groups in entries:
        if not isinstance(entry, str):
            raise ModelError(f"{option} takes parameters as text, such as 'x3 ~ 1', not {entry!r}.")
        parameter, at, group = entry.partition("@")
        chosen = (group.strip(),) if at else None if groups is None else as_tuple(groups)
        if entry.strip():
            releases.append(Release(parameter.strip(), chosen))
    return tuple(releases)


def _option(default: Any, read: Reader) -> Any:
    return field(default=default, metadata={"read": read})


@dataclass(frozen=True)
class Options:
    """How to fit a model. Names and defaults are lavaan's; docs/reference.md describes each."""

    group: tuple[Hashable, ...] = _option((), _distinct)
    group_label: tuple[Hashable, ...] = _option((), _distinct)
    group_equal: frozenset[str] = _option(frozenset(), _equalities)
    group_partial: tuple[Release, ...] = _option((), _releases)
    std_lv: bool = _option(False, _flag)
    effect_coding: frozenset[str] = _option(frozenset(), _effect_coded)
    orthogonal: bool = _option(False, _flag)
    meanstructure: bool | None = _option(None, _flag)
    growth: bool = _option(False, _flag)
    fixed_x: bool = _option(True, _flag)
    estimator: str = _option("ML", _one_of("ML", MLW="ML"))
    missing: str = _option("listwise", _one_of("listwise", "fiml", ml="fiml", direct="fiml"))
    information: str = _option("expected", _one_of("expected", "observed"))
    likelihood: str = _option("normal", _one_of("normal", "wishart"))
    mimic: str = _option("lavaan", _one_of("lavaan", "Mplus", "EQS"))
    sample_cov_rescale: bool = _option(True, _flag)
    solver: str = _option("scoring", _one_of("scoring", "SLSQP", "L-BFGS-B"))


SUMMARY_STATISTICS = ("sample_cov", "sample_mean", "sample_nobs")
_READERS: dict[str, Reader] = {option.name: option.metadata["read"] for option in fields(Options)}
_UNSUPPORTED = {"ordered": "Ordinal items are not supported."}


def snake_case(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords under their Python names, without those left at None."""
    return {name.replace(".", "_"): value for name, value in keywords.items() if value is not None}


def read_options(keywords: Mapping[str, Any], others: Iterable[str] = ()) -> Options:
    """Validate keywords and fill in the defaults that follow from them. `others` are only suggested."""
    given = {}
    for name, value in keywords.items():
        if name in _UNSUPPORTED:
            raise UnsupportedError(_UNSUPPORTED[name])
        if name not in _READERS:
            known = (*_READERS, *SUMMARY_STATISTICS, *others)
            raise ModelError(f"'{name}' is not an option.{suggestion(name, known, cutoff=0.6)}")
        given[name] = _READERS[name](name, value)
    options = Options(**_with_implied(given))
    _refuse_conflicts(options)
    return options


def _with_implied(given: dict[str, Any]) -> dict[str, Any]:
    if given.get("mimic") == "Mplus":
        given = {"missing": "fiml", **given}
    if given.get("mimic") == "EQS":
        given = {"likelihood": "wishart", "fixed_x": False, **given}
    if given.get("missing") == "fiml":
        given = {"information": "observed", "meanstructure": True, **given}
    if given.get("growth"):
        given = {"meanstructure": True, **given}
    return given


def _refuse_conflicts(options: Options) -> None:
    if options.std_lv and "loadings" in options.effect_coding:
        raise ModelError("std_lv and effect_coding both set the scale of the factors: choose one.")
    if options.growth and not options.meanstructure:
        raise ModelError("A growth model needs its means: leave out meanstructure=False.")
