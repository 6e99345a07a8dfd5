"""The files of one date or mask, and the bands that a dataset's dates have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from unidata.plugin import DataError, listed, rasters, vision
from unidata_change.opening.frames import Frame, Framed
from unidata_change.opening.pairs import Files, band_name
from unidata_change.opening.placements import Placement

_MOST_SENSORS_SHOWN = 3


class Image(NamedTuple):
    """One date, mask or label map of a pair, as the survey found it."""

    paths: Files
    headers: tuple[rasters.Raster, ...]
    size: vision.Size
    block: vision.Size
    """The size of the pieces in which it is decoded and cached. It is `size` unless the image is very large."""
    keys: tuple[int, ...]
    """The keys of the values that a mask stores. A date has none."""
    mask_files: tuple[str | None, ...]
    """For each file, the one beside it that holds its mask band, if any."""
    placements: tuple[Placement | None, ...]
    """For each file. It is None where the file covers the pair, and at most needs resizing."""

    @classmethod
    def of(
        cls,
        paths: Files,
        headers: tuple[rasters.Raster, ...],
        mask_files: tuple[str | None, ...],
        keys: tuple[int, ...],
        framed: Framed,
    ) -> "Image":
        """An image is read by window if each of its files can be, and none has to be resized as a whole."""
        size = framed.frame.size
        is_large = any(header.block != header.size for header in headers)
        placements = tuple(_placement(header, framed, is_large) for header in headers)
        blocks = [
            _block(header, placement, size) for header, placement in zip(headers, placements, strict=True)
        ]
        block = size if size in blocks else min(blocks)
        return cls(paths, headers, size, block, keys, mask_files, placements)

    @property
    def all_files(self) -> list[str]:
        """Those that its pixels come from."""
        return [*self.paths, *filter(None, self.mask_files)]

    @property
    def cache_name(self) -> str:
        """All that its decoded blocks depend on, besides the decoder and the files' content."""
        marks = [(header.nodata, header.alpha) for header in self.headers]
        return repr((self.paths, self.block, marks, self.mask_files, self.placements))

    @property
    def has_exact_windows(self) -> bool:
        """Whether any window can be read alone, and has the pixels that its blocks have. Those of a warp may differ."""
        return self.block != self.size and not self.is_warped

    @property
    def is_warped(self) -> bool:
        return any(placement and not placement.corner for placement in self.placements)

    @property
    def may_have_gaps(self) -> bool:
        """Whether anything but its values could mark a pixel as missing."""
        has_mask_band = any(header.has_mask_band for header in self.headers) or any(self.mask_files)
        return has_mask_band or self.is_warped


def _placement(header: rasters.Raster, framed: Framed, is_large: bool) -> Placement | None:
    own = Frame(header.size, header.grid or framed.first.grid)
    is_coarse_band_of_large_scene = is_large and header.grid and header.size != framed.frame.size
    if own != framed.frame and (framed.is_aligned or is_coarse_band_of_large_scene):
        return Placement.of(own, framed.frame)
    return None


def _block(header: rasters.Raster, placement: Placement | None, size: vision.Size) -> vision.Size:
    if placement and header.is_seekable:
        return placement.block(header.block)
    return header.block if header.size == size and not placement else size


class _Sensor(NamedTuple):
    bands: int
    dtype: str
    names: tuple[str, ...] | None

    @classmethod
    def of(cls, image: Image) -> "_Sensor":
        dtypes = {header.dtype for header in image.headers}
        dtype = dtypes.pop() if dtypes in ({"uint8"}, {"uint16"}) else "float32"
        if len(image.paths) > 1:
            return cls(len(image.paths), dtype, tuple(str(band_name(path)) for path in image.paths))
        header = image.headers[0]
        if header.palette:
            return cls(3, dtype, None)
        return cls(header.bands - 1 if header.alpha else header.bands, dtype, None)


@dataclass(frozen=True)
class Bands:
    """The bands that the dates' files have, and those of them that a batch holds."""

    dtype: str
    in_files: int
    """How many the files have, not counting alpha."""
    has_alpha: bool
    names_in_files: tuple[str, ...] | None
    chosen: tuple[int, ...]
    """Their positions in the files, in the order of a batch."""
    are_stated: bool
    """Whether `bands=` chose them."""

    @classmethod
    def of(cls, dates: Sequence[Image], wanted: Sequence[int | str] | None) -> "Bands":
        """The bands that all the dates must share. `wanted` is the argument `bands`."""
        examples = {_Sensor.of(date): date.paths[0] for date in reversed(dates)}
        if len(examples) > 1:
            each = [f"{path!r} has {sensor.bands} of {sensor.dtype}" for sensor, path in examples.items()]
            raise DataError(
                f"The images differ in their bands: {' and '.join(each[:_MOST_SENSORS_SHOWN])}. "
                "Make one dataset for each sensor. If the two dates of a pair differ, save both with the same bands."
            )
        (sensor,) = examples
        has_alpha = sensor.names is None and all(date.headers[0].alpha for date in dates)
        descriptions = _common_descriptions(dates)
        chosen = tuple(range(sensor.bands))
        if wanted is not None:
            chosen = _positions(
                wanted, sensor.bands + 1 if has_alpha else sensor.bands, sensor.names or descriptions
            )
        return cls(sensor.dtype, sensor.bands, has_alpha, sensor.names, chosen, wanted is not None)

    @property
    def names(self) -> tuple[str, ...] | None:
        """The names of the chosen bands, if they have any."""
        if self.names_in_files is None:
            return None
        return tuple(self.names_in_files[position] for position in self.chosen)

    def describe(self) -> list[int | str]:
        """The chosen bands by name, or else by position."""
        return list(self.names or self.chosen)


def _common_descriptions(dates: Sequence[Image]) -> tuple[str, ...]:
    """The names that the files give their bands, if they all agree. The same ones in two orders are a DataError."""
    examples = {
        tuple(date.headers[0].band_names or ()): date.paths[0] for date in dates if len(date.paths) == 1
    }
    first_with: dict[frozenset[str], tuple[str, ...]] = {}
    for names, path in examples.items():
        first = first_with.setdefault(frozenset(names), names)
        if first != names:
            raise DataError(
                f"{examples[first]!r} has the bands {listed(first, 20)}, and {path!r} has {listed(names, 20)}. Save "
                "them in one order, as gdal_translate -b does."
            )
    return next(iter(examples)) if len(examples) == 1 else ()


def _positions(wanted: Sequence[int | str], count: int, names: Sequence[str]) -> tuple[int, ...]:
    position_of: dict[int | str, int] = {position: position for position in range(count)}
    position_of.update({name: position for position, name in enumerate(names)})
    choices = list(position_of)
    if len(wanted) == 0 or any(band not in choices for band in wanted):
        raise ValueError(f"bands={list(wanted)} is not valid: choose from {listed(choices, 40)}.")
    return tuple(position_of[band] for band in wanted)
