"""Measurement invariance for semopy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import (
    DataError,
    FitWarning,
    InvarianceError,
    ModelError,
    ModelSyntaxError,
    UnsupportedError,
)

if TYPE_CHECKING:
    from .analyses.ladders.climb import ladder
    from .analyses.ladders.result import Ladder
    from .analyses.screening import Screening, screen
    from .commands import Run, run
    from .model.fitting import cfa, growth, sem
    from .model.multigroup import MultiGroupModel, compare

# semopy takes over a second to import, so each name loads on first use.
_HOMES = {
    "Ladder": "analyses.ladders.result",
    "MultiGroupModel": "model.multigroup",
    "Run": "commands",
    "Screening": "analyses.screening",
    "cfa": "model.fitting",
    "compare": "model.multigroup",
    "growth": "model.fitting",
    "ladder": "analyses.ladders.climb",
    "run": "commands",
    "screen": "analyses.screening",
    "sem": "model.fitting",
}

__all__ = [
    "DataError",
    "FitWarning",
    "InvarianceError",
    "Ladder",
    "ModelError",
    "ModelSyntaxError",
    "MultiGroupModel",
    "Run",
    "Screening",
    "UnsupportedError",
    "cfa",
    "compare",
    "growth",
    "ladder",
    "run",
    "screen",
    "sem",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
