"""What can be wrong with pairs."""

from collections.abc import Iterator, Sequence

import numpy as np

from unidata.plugin import SPLIT_NAMES, Array, Finding, evenly_spaced, thread_map, tracked
from unidata_change.inspection import copies, description
from unidata_change.inspection.registration import shift_of
from unidata_change.opening.index import Index
from unidata_change.reading.fill_values import FillValues
from unidata_change.reading.pixels import PixelReader

_MOST_USUAL_CHANGE = 0.5
_BADLY_REGISTERED_FROM = 1.5  # pixels
_TILES_SAMPLED_FOR_FILL = 200


def of_images(index: Index, pixels: PixelReader, splits: Sequence[str | None]) -> Iterator[Finding]:
    """Pairs that were left out, unreadable images, and tiles in two splits. `splits` has each tile's."""
    if skipped := description.skipped(index):
        message = f"Pairs left out as incomplete or unequal: {len(skipped)}."
        remedy = "Complete them, or take them off the lists."
        yield Finding("error", "incomplete", message, list(skipped.items()), remedy)

    yield from _of_scalings(index)
    thumbnails, faults = copies.thumbnails_of(pixels, index.tiles)
    if faults:
        tiles = sorted(faults)
        first_tile_of_file = {faults[tile]: tile for tile in reversed(tiles)}
        items = sorted(first_tile_of_file)
        message = f"Unreadable images: {len(items)}."
        indices = [first_tile_of_file[fault] for fault in items]
        yield Finding(
            "error", "unreadable", message, list(map(tuple, items)), "Replace them.", indices, tiles
        )
    else:
        yield from _of_gaps(index, pixels)
        yield from _of_registration(index, pixels)

    yield from copies.of_copies(index, pixels, thumbnails, splits)


def _of_scalings(index: Index) -> Iterator[Finding]:
    """Values are read as they are stored, so those of files with other tags cannot be compared."""
    examples: dict[tuple[int, str], str] = {}
    for number, (source, _) in enumerate(index.parts):
        for date in source.dates(index.rows_of(number)):
            for file, (path, header) in enumerate(zip(date.paths, date.headers, strict=True)):
                examples.setdefault((file, header.scaling), path)
    if len(examples) > len({file for file, _ in examples}):
        items = [f"{path}: {scaling or 'none'}" for (_, scaling), path in examples.items()]
        message = (
            "The dates have different scale and offset tags, and their values are read as they are stored."
        )
        yield Finding(
            "error",
            "scalings differ",
            message,
            items,
            "Convert them to one, as gdal_translate -unscale does.",
        )


def _of_gaps(index: Index, pixels: PixelReader) -> Iterator[Finding]:
    if pixels.may_have_gaps and (empty := np.flatnonzero(pixels.have_nothing_valid(index.tiles))).size:
        message = (
            f"Tiles that have nothing valid, and so are not trained on: {len(empty)} of {len(index.tiles)}."
        )
        names = [description.tile_name(index, sample) for sample in empty.tolist()]
        yield Finding("note", "nodata", message, names, indices=empty.tolist())
    if any(part.decoding.nodata is False for part in index.parts):
        return
    sampled = evenly_spaced(len(index.tiles), _TILES_SAMPLED_FOR_FILL)
    fill_values = FillValues(pixels.dates(index.tiles.take(sampled)))
    for value, share in fill_values.suspects().items():
        message = f"About {share:.0%} of the pixels are {value} in every band, and count as data."
        yield Finding("warning", "untagged nodata", message, (), f"If they are empty, pass nodata={value}.")


def _of_registration(index: Index, pixels: PixelReader) -> Iterator[Finding]:
    sizes = index.pair_sizes()
    shifts = thread_map(lambda pair: shift_of(pixels, pair, sizes[pair]), range(len(sizes)))
    by_name = zip(index.names, tracked(shifts, "Comparing the dates", len(sizes)), strict=True)
    shifted = {name: shift for name, shift in by_name if shift and shift.distance >= _BADLY_REGISTERED_FROM}
    if shifted:
        worst_first = sorted(shifted.items(), key=lambda item: -item[1].distance)
        items = [
            f"{name}: after lies {down:+.1f} pixels down and {right:+.1f} right"
            for name, (down, right) in worst_first
        ]
        message = f"Pairs whose dates are shifted against each other: {len(shifted)} of {len(sizes)}."
        remedy = (
            "Every edge will look like change. Register the dates, or correct a grid and pass align=True."
        )
        yield Finding("warning", "misregistered", message, items, remedy)


def of_masks(
    index: Index, pixels: PixelReader, changed_shares: Array, num_classes: int, splits: Sequence[str | None]
) -> Iterator[Finding]:
    """How the masks are read, whether they look inverted, and splits in which nothing changed."""
    is_labelled = index.labelled_pairs()[index.tiles.pairs]
    if not is_labelled.any():
        return
    areas = index.tiles.sizes.prod(axis=1)
    share = (changed_shares @ areas) / max(float(pixels.labelled_shares() @ areas), 1)
    encoding = description.encoding_name(index)
    yield Finding(
        "note",
        "encoding",
        f"The masks are read as {encoding!r}, and {share:.2%} of the samples' labelled pixels changed.",
    )
    if share > _MOST_USUAL_CHANGE and num_classes == 2:
        message = "Most pixels changed, as if the masks were inverted."
        yield Finding("warning", "mostly changed", message, (), "Check mask_encoding=.")

    split_of_tile = np.array(splits) if any(splits) else np.full(len(splits), "all")
    for split in (*SPLIT_NAMES, "all"):
        is_in_split = split_of_tile == split
        if is_labelled[is_in_split].any() and not changed_shares[is_in_split].any():
            remedy = "Check the masks and mask_encoding=, or split with stratify=True."
            yield Finding("error", "no change", f"No pixel changed in {split}.", [split], remedy)
