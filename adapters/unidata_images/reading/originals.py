"""The cache of the images that random crops are cut from."""

from collections.abc import Callable

import numpy as np

from unidata.plugin import Array, Indices, Paths, Records, vision


class Originals:
    """Keeps an image that needs no shrinking in an entry that serves every training size, and others in their own.

    Args:
        resizing: one with `most_pixels`.
        decode: gives an image after `resizing`, as a record.
        as_image: gives a record's pixels at their depth.
    """

    def __init__(
        self,
        paths: Paths,
        whole: Records,
        shrunk: Records,
        resizing: vision.Resizing,
        decode: Callable[[int], Array],
        as_image: Callable[[Array], Array],
    ) -> None:
        self._paths = paths
        self._whole = whole
        self._shrunk = shrunk
        self._resizing = resizing
        self._decode = decode
        self._as_image = as_image

    def fetch(self, indices: Indices) -> list[Array]:
        """The records of these images."""
        distinct = np.unique(indices)
        stamps = dict(zip(distinct.tolist(), self._paths.stamps(distinct).tolist(), strict=True))
        held = self._whole.find(stamps)
        records = {index: record for index, record in held.items() if self._is_whole(record)}
        records |= self._shrunk.find(
            {index: stamp for index, stamp in stamps.items() if index not in records}
        )

        def produce(index: int) -> Array:
            # A decoder that shrinks gives other pixels than resizing the whole image does.
            if index in held and self._resizing.shrink(*held[index].shape[:2]) == 1:
                return self._resizing(self._as_image(held[index])).view(np.uint8)
            return self._decode(index)

        made = self._shrunk.produced([index for index in stamps if index not in records], produce)
        whole = {index: record for index, record in made.items() if self._is_whole(record)}
        self._whole.store(whole, stamps)
        self._shrunk.store({index: record for index, record in made.items() if index not in whole}, stamps)
        records |= made
        return [records[index] for index in indices.tolist()]

    def _is_whole(self, record: Array) -> bool:
        """Shrinking never leaves fewer than `most_pixels`."""
        height, width, _ = record.shape
        return int(height * width) < (self._resizing.most_pixels or 0)
