"""Putting the predictions for tiles back together. A scene comes out in blocks, each as soon as it is complete."""

import math
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Indices, Predicted, rasters, vision
from unidata_change.opening.encodings import IGNORE
from unidata_change.opening.index import Index
from unidata_change.opening.tiles import Tiles
from unidata_change.predictions.canvases import Canvases
from unidata_change.reading.pixels import PixelReader

BLOCK_SIDE = 256
_COARSEST_STEP = 64


class Place(NamedTuple):
    """A block of a pair."""

    pair: int
    window: rasters.Window

    def as_tiles(self) -> Tiles:
        top, left, height, width = self.window
        return Tiles(np.array([self.pair]), np.array([[top, left]]), np.array([[height, width]]))


class Block(NamedTuple):
    """The stitched predictions at a place."""

    place: Place
    values: Array
    """`[..., height, width]`."""
    is_known: Array
    """bool `[height, width]`: where the values mean something."""

    def with_unknown_as(self, value: float) -> Array:
        if self.is_known.all():
            return self.values
        return np.where(self.is_known, self.values, value).astype(self.values.dtype)


def stitched_blocks(
    index: Index, awaited: Indices, batches: Iterable[Predicted], scratch: Path | None = None
) -> Generator[Block]:
    """The blocks that the predicted tiles reach into. `awaited` are all the tiles that may come."""
    sizes = index.pair_sizes()
    tiles_to_come = Counter(
        place for places in _places_under(index.tiles.take(awaited), sizes) for place in places
    )
    first = None
    with closing(Canvases[Place](scratch)) as canvases:
        for batch in batches:
            first = batch.values[:0] if first is None else first
            _require_alike(first, batch.values)
            tiles = index.tiles.take(batch.indices)
            for window, places, values in zip(
                tiles.windows(), _places_under(tiles, sizes), batch.values, strict=True
            ):
                prediction = _at_size(values, index.tile_size or window.size)
                for place in places:
                    canvases.add(place, place.window, prediction, window)
                    tiles_to_come[place] -= 1
                    if not tiles_to_come[place]:
                        yield Block(place, *canvases.finished(place))
        for place in canvases.unfinished():
            yield Block(place, *canvases.finished(place))


def without_gaps(blocks: Iterable[Block], pixels: PixelReader) -> Iterator[Block]:
    """A prediction means nothing where a date has no data."""
    for block in blocks:
        if pixels.dates_have_gaps:
            (is_missing,) = pixels.gaps(block.place.as_tiles())
            block = block._replace(is_known=block.is_known & ~is_missing)
        yield block


def as_arrays(index: Index, blocks: Iterable[Block]) -> dict[str, Array]:
    """By name, the `[..., height, width]` of each pair that has a block."""
    scenes: dict[int, Array] = {}
    for block in blocks:
        pair, window = block.place
        unknown = {"f": np.nan, "i": IGNORE}.get(block.values.dtype.kind, 0)
        if pair not in scenes:
            scenes[pair] = np.full(
                (*block.values.shape[:-2], *index.frame(pair).size), unknown, block.values.dtype
            )
        scenes[pair][..., window.rows, window.columns] = block.with_unknown_as(unknown)
    return {index.names[pair]: scenes[pair] for pair in sorted(scenes)}


def require_whole_tiles(index: Index, batch: Predicted, image_size: vision.Size | None) -> None:
    """A prediction is stretched over its tile. That is right for a coarser one, and wrong for a crop of it."""
    if batch.values.ndim < 3 or not len(batch.indices):
        return
    height, width = index.tiles.sizes[batch.indices[0]].tolist()
    tile_size = index.tile_size or (height, width)
    own = batch.values.shape[-2:]
    for rows, columns in (tile_size, image_size or tile_size):
        if any(
            own == (math.ceil(rows / step), math.ceil(columns / step))
            for step in range(1, _COARSEST_STEP + 1)
        ):
            return
    raise ValueError(
        f"The predictions are {own[0]} x {own[1]}, but the model was given {list(image_size or tile_size)}. Give "
        "that size, or a half, a third and so on of it. If the model crops its input, pad that first."
    )


def _places_under(tiles: Tiles, pair_sizes: list[vision.Size]) -> Iterator[list[Place]]:
    for pair, tile in zip(tiles.pairs.tolist(), tiles.windows(), strict=True):
        whole = rasters.Window(0, 0, *pair_sizes[pair])
        tops = range(tile.top - tile.top % BLOCK_SIDE, tile.top + tile.height, BLOCK_SIDE)
        lefts = range(tile.left - tile.left % BLOCK_SIDE, tile.left + tile.width, BLOCK_SIDE)
        yield [
            Place(pair, rasters.Window(top, left, BLOCK_SIDE, BLOCK_SIDE).within(whole))
            for top in tops
            for left in lefts
        ]


def _require_alike(first: Array, batch: Array) -> None:
    if batch.ndim < 3:
        raise ValueError(f"A tile's prediction must end in [height, width], not {list(batch.shape[1:])}.")
    if batch.shape[1:-2] != first.shape[1:-2] or batch.dtype != first.dtype:
        raise ValueError(
            f"The predictions for one tile are {first.dtype}{list(first.shape[1:])}, and for another "
            f"{batch.dtype}{list(batch.shape[1:])}. Give all of them in one form."
        )


def _at_size(prediction: Array, size: vision.Size) -> Array:
    """Undo `image_size`: bilinearly for floats, and by the nearest pixel for classes."""
    *leading, height, width = prediction.shape
    if (height, width) == size:
        return prediction
    if prediction.dtype.kind != "f":
        return prediction[..., _nearest(height, size[0])[:, None], _nearest(width, size[1])]
    planes = prediction.reshape(-1, height, width).transpose(1, 2, 0).astype(np.float32)
    return vision.resize(planes, size, "bilinear").transpose(2, 0, 1).reshape(*leading, *size)


def _nearest(old_length: int, new_length: int) -> Indices:
    """The old pixel under the centre of each new one."""
    return (2 * np.arange(new_length) + 1) * old_length // (2 * new_length)
