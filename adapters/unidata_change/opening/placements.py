"""`Placement`: how a file whose pixels are not its pair's is brought onto the pair's grid."""

import math
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, rasters, vision
from unidata_change.opening.frames import SAME_PLACE, Frame, outline, window_around

_FILTER_REACH = 2  # pixels of the coarser grid, to either side
_BLOCK_SIDE = 512
_STRIPED_BLOCK_SIDE = 1024  # larger, as each block decodes whole rows of the file
_LEAST_BLOCK_SIDE = 32


class Placement(NamedTuple):
    """A file's frame, and that of its pair."""

    own: Frame
    target: Frame
    corner: tuple[int, int] | None
    """The file's pixel at the pair's top left corner, if the pair is a plain crop of the file."""
    scale: float
    """How many of the file's pixels lie along one of the pair's."""

    @classmethod
    def of(cls, own: Frame, target: Frame) -> "Placement":
        points = outline(target.window)
        moved = target.in_pixels_of(own, points)
        corner = np.rint(moved[0])
        is_a_crop = np.abs(moved - points - corner).max() <= SAME_PLACE
        centre = np.divide(target.size, 2)
        middle, below, beside = target.in_pixels_of(own, centre + np.array([[0, 0], [1, 0], [0, 1]]))
        scale = math.sqrt(abs(np.linalg.det([below - middle, beside - middle])))
        return cls(own, target, (int(corner[0]), int(corner[1])) if is_a_crop else None, round(scale, 6))

    def source_of(self, window: rasters.Window) -> rasters.Window:
        """The file's pixels that a window of the pair is made of. There may be none."""
        if self.corner:
            top, left = self.corner
            return window._replace(top=window.top + top, left=window.left + left)
        under = window_around(self.target.in_pixels_of(self.own, outline(window)))
        return under.grown(math.ceil(_FILTER_REACH * max(self.scale, 1))).within(self.own.window)

    def warped(self, pixels: Array, source: rasters.Window, window: rasters.Window) -> Array:
        """A window of the pair, from the pixels of `source_of(window)`.

        Floats are warped bilinearly, with NaN for missing ones. Classes come from the nearest pixel, with 0.
        """
        from affine import Affine
        from rasterio.warp import Resampling, reproject

        assert self.own.grid and self.target.grid
        are_floats = pixels.dtype.kind == "f"
        missing = np.nan if are_floats else 0
        planes = np.full((pixels.shape[2], *window.size), missing, pixels.dtype)
        # Where neither names one, they share it.
        any_crs = self.own.grid.crs or self.target.grid.crs or "EPSG:3857"
        reproject(
            np.ascontiguousarray(pixels.transpose(2, 0, 1)),
            planes,
            src_transform=Affine(*self.own.grid.shifted(source.top, source.left).transform),
            src_crs=self.own.grid.crs or any_crs,
            src_nodata=missing,
            dst_transform=Affine(*self.target.grid.shifted(window.top, window.left).transform),
            dst_crs=self.target.grid.crs or any_crs,
            dst_nodata=missing,
            resampling=Resampling.bilinear if are_floats else Resampling.nearest,
            XSCALE=1 / self.scale,  # GDAL would guess it for each window, which leaves seams
            YSCALE=1 / self.scale,
        )
        return np.ascontiguousarray(planes.transpose(1, 2, 0))

    def block(self, own_block: vision.Size) -> vision.Size:
        """The size of the pieces in which to read the pair from a file that has these."""
        if self.corner:
            return self.target.size if own_block == self.own.size else own_block
        is_striped = own_block != self.own.size and own_block[1] >= self.own.size[1]
        side = _STRIPED_BLOCK_SIDE if is_striped else _BLOCK_SIDE
        side = max(round(side / max(self.scale, 1)), _LEAST_BLOCK_SIDE)
        return side, side
