"""`Grid`: where an image's pixels lie on the ground."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unidata.support.types import Array

if TYPE_CHECKING:
    from rasterio.crs import CRS

_DEGREES = "EPSG:4326"
_MOST_CRS_LETTERS = 60


class Grid(NamedTuple):
    """The point at (column, row) lies at `x = x_by_column * column + x_by_row * row + x`, and `y` is alike.

    The numbers are in the order of rasterio's `Affine`, and count from the outer corner of the first pixel.
    """

    crs: str
    """As "EPSG:32618" or WKT. It is empty if the file does not say, and then taken to be that of any other."""
    x_by_column: float
    x_by_row: float
    x: float
    y_by_column: float
    y_by_row: float
    y: float

    @classmethod
    def of(cls, crs: str, transform: Sequence[float]) -> "Grid | None":
        """The grid of a file, or None if its transform is one that programs write for want of a real one."""
        grid = cls(crs, *transform[:6])
        if not np.isfinite(grid.transform).all() or np.linalg.det(grid._matrix) == 0:
            return None
        counts_pixels = abs(grid.x_by_column) == abs(grid.y_by_row) == 1 and abs(grid.x) <= 1
        return None if counts_pixels and (not crs or abs(grid.y) <= 1) else grid

    @staticmethod
    def name_of(crs: "CRS | None") -> str:
        """The text that stands for a coordinate system of rasterio."""
        if not crs:
            return ""
        authority = crs.to_authority(confidence_threshold=100)
        return ":".join(authority) if authority else str(crs.to_wkt())

    @property
    def transform(self) -> tuple[float, ...]:
        """The six numbers of rasterio's `Affine`."""
        return self.x_by_column, self.x_by_row, self.x, self.y_by_column, self.y_by_row, self.y

    @property
    def _matrix(self) -> Array:
        return np.array([[self.x_by_row, self.y_by_row], [self.x_by_column, self.y_by_column]])

    def shifted(self, top: int, left: int) -> "Grid":
        """The grid of a window whose corner is at this pixel."""
        x, y = self.on_ground(np.array([top, left])).tolist()
        return self._replace(x=x, y=y)

    def on_ground(self, points: Array) -> Array:
        """`[..., 2]` of (x, y), from that of (row, column)."""
        return np.asarray(points @ self._matrix + (self.x, self.y))

    def in_degrees(self, points: Array) -> Array:
        """As `on_ground`, in longitude and latitude. They are NaN where that is unknown."""
        return _reprojected(self.on_ground(points), self.crs, _DEGREES)

    def in_pixels_of(self, other: "Grid", points: Array) -> Array:
        """`[..., 2]` of (row, column) in the other grid, from those in this; NaN where it has no such place."""
        places = self.on_ground(points)
        if self.crs and other.crs and self.crs != other.crs:
            places = _reprojected(places, self.crs, other.crs)
        return np.asarray((places - (other.x, other.y)) @ np.linalg.inv(other._matrix))

    def __str__(self) -> str:
        crs = self.crs if len(self.crs) <= _MOST_CRS_LETTERS else f"{self.crs[:_MOST_CRS_LETTERS]}..."
        is_turned = self.x_by_row or self.y_by_column
        turned = f", turned by {self.x_by_row:.6g} and {self.y_by_column:.6g}" if is_turned else ""
        return (
            f"pixels of {self.x_by_column:.9g} x {self.y_by_row:.9g} from ({self.x:.12g}, {self.y:.12g}){turned} "
            f"in {crs or 'no named system'}"
        )


def _reprojected(places: Array, source: str, target: str) -> Array:
    from rasterio import Env
    from rasterio._err import CPLE_BaseError
    from rasterio.errors import CRSError
    from rasterio.warp import transform

    xs, ys = places.reshape(-1, 2).T
    try:
        with Env():
            moved = np.array(transform(source, target, xs, ys)).T
    except (CPLE_BaseError, CRSError):  # a local system, or a place outside the target's projection
        return np.full(places.shape, np.nan)
    return np.where(np.isfinite(moved), moved, np.nan).reshape(places.shape)
