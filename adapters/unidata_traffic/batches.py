"""The fields of a batch."""

from collections.abc import Iterator
from typing import Protocol

from unidata.plugin import Array, Tensor
from unidata_traffic.covariates.held import FIELDS

FURTHER_INPUTS = ("history", "input_mask", "series", *FIELDS)
"""The fields that a model may take beside `x`."""


class TrafficBatch(Protocol):
    """A named tuple of `x` and `y`, and then of those further fields that were asked for, in this order."""

    @property
    def x(self) -> Tensor:
        """The scaled inputs, as float32 `[batch, lag, sensors, features]`."""

    @property
    def y(self) -> Tensor:
        """The targets, raw unless `scale_targets` is set, as float32 `[batch, horizon, sensors, targets]`."""

    @property
    def mask(self) -> Tensor:
        """Which targets were observed. It is there with `mask=True`."""

    @property
    def history(self) -> Tensor:
        """As `x`, but longer. It is there with `history=`."""

    @property
    def input_mask(self) -> Tensor:
        """Which readings of `x` were observed. It is there with `input_mask=True`."""

    @property
    def series(self) -> Tensor:
        """The position of each window's series in `sensors`, as int64. It is there with `independent=True`."""

    @property
    def past(self) -> Tensor:
        """Scaled covariates, as float32 `[batch, lag, sensors or 1, columns]`."""

    @property
    def past_categories(self) -> Tensor:
        """As `past`, but int64 ids. 0 stands for no value, and for one that train lacks."""

    @property
    def known(self) -> Tensor:
        """Scaled covariates, as float32 `[batch, lag + horizon, sensors or 1, columns]`."""

    @property
    def known_categories(self) -> Tensor:
        """As `known`, but int64 ids."""

    @property
    def static(self) -> Tensor:
        """Scaled covariates, as float32 `[batch, sensors, columns]`."""

    @property
    def static_categories(self) -> Tensor:
        """As `static`, but int64 ids."""

    def __iter__(self) -> Iterator[Tensor]: ...
    def __getitem__(self, index: int | slice, /) -> Tensor: ...
    def __len__(self) -> int: ...


class LatestBatch(TrafficBatch, Protocol):
    """A batch of one window, or one for each series, whose targets are yet to come, with `times` as its last field."""

    @property
    def times(self) -> Array:
        """The time of each step of `y` as datetime64, or without dates its number. Many series have a row each."""
