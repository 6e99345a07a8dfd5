"""`Raster`: what a file's header says."""

from collections.abc import Iterable
from typing import NamedTuple

from unidata.vision.rasters.grids import Grid
from unidata.vision.resizing import Size


class Raster(NamedTuple):
    """What a file's header says."""

    height: int
    width: int
    bands: int
    dtype: str
    block: Size
    """The size of the pieces in which to read it. It is the whole image unless that is very large."""
    alpha: bool = False
    """Whether the last band says which pixels are transparent."""
    lossy: bool = False
    palette: list[list[int]] | None = None
    grid: Grid | None = None
    nodata: float | None = None
    has_mask_band: bool = False
    """Whether `read_validity` has something to tell."""
    is_seekable: bool = False
    """Whether a window can be read without decoding the whole."""
    band_names: list[str] | None = None
    """The bands' descriptions, if each has one of its own."""
    scaling: str = ""
    """The tags that turn stored values into measurements, in words, unless they change nothing."""

    @property
    def size(self) -> Size:
        """The height and the width."""
        return self.height, self.width

    @classmethod
    def from_json(cls, fields: Iterable[object]) -> "Raster":
        """The header that JSON has turned into lists."""
        header = cls._make(fields)
        rows, columns = header.block
        return header._replace(block=(rows, columns), grid=header.grid and Grid._make(header.grid))
