"""The base class of every result."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """A frozen result. It prints as its summary, then its notes on what was set aside or chosen."""

    notes: tuple[str, ...]

    @abstractmethod
    def summary(self) -> str:
        """Return a few lines on the result, without the notes."""

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        return f"<pre style='white-space: pre-wrap'>{escape(repr(self))}</pre>"
