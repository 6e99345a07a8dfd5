"""What a batch of episodes holds."""

from collections.abc import Iterator
from typing import Protocol, cast

from unidata.plugin import Tensor, named_tuple

_FIELDS = ("support_x", "support_y", "query_x", "query_y")


class EpisodeBatch(Protocol):
    """The type of a batch. It is a named tuple, which has its last two fields only if the options ask for them."""

    @property
    def support_x(self) -> Tensor:
        """`[tasks, rows, ...]`, or a NamedTuple of those."""

    @property
    def support_y(self) -> Tensor:
        """`[tasks, rows]`."""

    @property
    def query_x(self) -> Tensor:
        """As `support_x`."""

    @property
    def query_y(self) -> Tensor:
        """As `support_y`."""

    @property
    def query_mask(self) -> Tensor:
        """bool `[tasks, rows]`, with `queries="all"`: which rows of the query are no padding."""

    @property
    def classes(self) -> Tensor:
        """int64 `[tasks, ways]`, with `with_classes=True`: the true class that each label stands for."""

    def __iter__(self) -> Iterator[Tensor]: ...
    def __getitem__(self, place: int | slice, /) -> Tensor: ...
    def __len__(self) -> int: ...


def episode_batch(
    support_x: Tensor, support_y: Tensor, query_x: Tensor, query_y: Tensor, **more: Tensor
) -> EpisodeBatch:
    """A batch that has `more` too, each under its name."""
    make = named_tuple("EpisodeBatch", (*_FIELDS, *more))._make
    return cast(EpisodeBatch, make((support_x, support_y, query_x, query_y, *more.values())))
