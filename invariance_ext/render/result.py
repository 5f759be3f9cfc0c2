"""How every result shows itself."""

from abc import ABC, abstractmethod

from .formats import as_html, as_text
from .sections import Section


class Summary(str):
    """Text that shows without quotes at a prompt."""

    def __repr__(self) -> str:
        return str(self)


class Result(ABC):
    @abstractmethod
    def sections(self) -> list[Section]: ...

    @property
    @abstractmethod
    def converged(self) -> bool:
        """Whether every fit behind the result succeeded."""

    def summary(self) -> Summary:
        """The result in words and tables."""
        return Summary(as_text(self.sections()))

    def __str__(self) -> str:
        return as_text(self.sections())

    def _repr_html_(self) -> str:
        return as_html(self.sections())
