"""How much `check` and `show` may hold in memory. Both read whole samples."""

from unidata_change.opening.index import Index

# Of one date. With both dates as float32 and the mask, `show` then takes about 2 GB.
_MOST_VALUES = 100_000_000


def samples_at_once(index: Index, caller: str) -> int:
    """How many of the largest samples fit into memory together. If none does, that is a ValueError."""
    areas = index.tiles.sizes.prod(axis=1)
    largest = int(areas.argmax())
    bands = len(index.parts[0].decoding.bands.chosen)
    count = _MOST_VALUES // (int(areas[largest]) * max(bands, 3))  # the int64 mask of a lone band counts too
    if not count:
        height, width = index.tiles.sizes[largest]
        raise ValueError(
            f"{caller} reads whole samples, and one of {index.names[index.tiles.pairs[largest]]!r} is {height} x "
            f"{width}, which is too large. Open the dataset with smaller tiles, such as tile_size=1024."
        )
    return count
