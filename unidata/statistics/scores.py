"""`BaseScores`: what the result of `score` is in every kind."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, Self


class BaseScores(Mapping[str, float]):
    """Figures that are attributes and keys alike. Adding those of different samples gives those of all."""

    names: ClassVar[tuple[str, ...]]
    """The attributes that are the figures."""

    @abstractmethod
    def __add__(self, other: Self) -> Self: ...

    def __radd__(self, zero: int) -> Self:
        """For `sum`, which begins with 0."""
        return self if zero == 0 else NotImplemented

    def __getitem__(self, name: str) -> float:
        if name not in self.names:
            raise KeyError(name)
        return float(getattr(self, name))

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.6g}" for name, value in self.items())
        return f"{type(self).__name__}({figures})"
