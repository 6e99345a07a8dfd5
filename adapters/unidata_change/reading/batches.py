"""From the stored pixels of tiles to a batch: swapping, completing, resizing, augmenting and normalising."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import DTypeLike

from unidata.plugin import Array, Context, Tensor, named_tuple, vision
from unidata_change.augment import Swap
from unidata_change.opening.encodings import STORED_ZERO
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_MAP_ROLES
from unidata_change.options import ChangeOptions
from unidata_change.reading import gaps
from unidata_change.reading.pixels import ImagesByRole


class ChangeBatch(Protocol):
    """The type of a batch. It is a named tuple, which has the label maps only for semantic change."""

    @property
    def before(self) -> Tensor:
        """float32 `[batch, bands, height, width]`."""

    @property
    def after(self) -> Tensor:
        """float32 `[batch, bands, height, width]`."""

    @property
    def mask(self) -> Tensor:
        """int64 `[batch, height, width]`, with -100 for ignore."""

    @property
    def label_before(self) -> Tensor:
        """The classes at the first date, shaped as `mask` is."""

    @property
    def label_after(self) -> Tensor:
        """The classes at the second date, shaped as `mask` is."""

    def __iter__(self) -> Iterator[Tensor]: ...
    def __getitem__(self, place: int | slice, /) -> Tensor: ...
    def __len__(self) -> int: ...


class Normalization(NamedTuple):
    """Each band becomes `pixel * scale + bias`, and a missing pixel gets the value that becomes 0."""

    scale: Sequence[float]
    bias: Sequence[float]


class BatchMaker:
    """Makes batches for one set of options. One geometry moves both dates and the masks."""

    def __init__(
        self,
        options: ChangeOptions,
        tile_size: vision.Size | None,
        normalization: Normalization,
        mask_dtype: DTypeLike,
    ) -> None:
        self._tile_size = tile_size
        self._mean = -np.divide(normalization.bias, normalization.scale)
        self._swaps = {place: step for place, step in enumerate(options.add_aug) if isinstance(step, Swap)}
        after_cropping = options.add_aug[1:] if options.rotation_of_the_pair else options.add_aug
        steps = [step for step in after_cropping if not isinstance(step, Swap)]
        self._date_pipeline = vision.Pipeline(
            steps,
            options.image_size,
            options.interpolation,
            normalization.scale,
            normalization.bias,
            np.float32,
        )
        self._mask_pipeline = vision.Pipeline(
            steps, options.image_size, "nearest", [1], [-STORED_ZERO], mask_dtype, masks=True
        )

    def __call__(self, images: ImagesByRole, turns: Sequence[Array | None], context: Context) -> ChangeBatch:
        """`turns` are those of `Crops`."""
        if context.training:
            self._swap_dates(images, context)
        fields = []
        for role, of_role in images.items():
            if role in IMAGE_ROLES:
                dates = [gaps.filled(date, self._mean) for date in of_role]
                fields.append(self._rendered(self._date_pipeline, dates, turns, role, context))
            else:
                fields.append(self._rendered(self._mask_pipeline, of_role, turns, role, context)[:, 0])
        return cast(ChangeBatch, named_tuple("ChangeBatch", tuple(images))._make(fields))

    def _swap_dates(self, images: ImagesByRole, context: Context) -> None:
        """Exchange before and after, and their label maps, in the rows that each `Swap` picks."""
        for place, swap in self._swaps.items():
            rows = np.flatnonzero(context.random(f"{place} swap") < swap.p).tolist()
            for first_role, second_role in (IMAGE_ROLES, LABEL_MAP_ROLES):
                if first_role not in images:
                    continue
                first, second = images[first_role], images[second_role]
                for row in rows:
                    first[row], second[row] = second[row], first[row]

    def _rendered(
        self,
        pipeline: vision.Pipeline,
        images: list[Array],
        turns: Sequence[Array | None],
        role: str,
        context: Context,
    ) -> Tensor:
        size = None if pipeline.resizes(context) else pipeline.size
        resize = vision.Resizing(size, pipeline.interpolation)
        tiles = [
            self._as_a_tile(image, turn, pipeline.masks) for image, turn in zip(images, turns, strict=True)
        ]
        return pipeline(list(map(resize, tiles)), context, role)

    def _as_a_tile(self, image: Array, turn: Array | None, is_mask: bool) -> Array:
        """Beyond the edge of its pair, a tile is black, and ignore."""
        if self._tile_size is None:
            return image
        if turn is not None:
            return vision.warp_affine(image, turn, self._tile_size, is_mask)
        if image.shape[:2] == self._tile_size:
            return image
        rows_below, columns_beside = np.subtract(self._tile_size, image.shape[:2])
        return np.pad(image, ((0, rows_below), (0, columns_beside), (0, 0)))
