"""The small files beside an image that hold its grid, its nodata or its mask band.

GDAL is not allowed to look for them, since it would follow what they name to other files and addresses.
"""

import os
from functools import cache
from typing import NamedTuple
from xml.etree import ElementTree

from unidata.plugin import DataError, files, rasters

_MOST_BYTES = 1 << 24


class Completed(NamedTuple):
    """A header with what the files beside the image add to it."""

    header: rasters.Raster
    mask_file: str | None
    used: list[str]


class Sidecars:
    """Finds them with one listing of each folder."""

    def __init__(self) -> None:
        self._names_in = cache(_names_by_lower_case)

    def completed(self, path: str, header: rasters.Raster) -> Completed:
        folder = files.parent(path)
        names = self._names_in(folder)
        name = os.path.basename(path).lower()
        stem, suffix = os.path.splitext(name)

        def first_of(*wanted: str) -> str | None:
            return next((files.join(folder, names[one]) for one in wanted if one in names), None)

        world_suffixes = (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld")  # as .tfw and .tifw
        world_file = None if header.grid else first_of(*(stem + one for one in world_suffixes))
        projection = first_of(f"{stem}.prj") if world_file else None
        auxiliary = first_of(f"{name}.aux.xml")
        mask_file = first_of(f"{name}.msk")
        try:
            if world_file:
                header = header._replace(grid=_grid_in_world_file(world_file, projection))
            if auxiliary:
                header = _with_auxiliary(header, auxiliary)
        except (ValueError, TypeError, ElementTree.ParseError) as error:
            beside = " or ".join(repr(one) for one in (world_file, projection, auxiliary) if one)
            raise DataError(f"{beside} cannot be read ({error}). Mend or remove it.") from None
        return Completed(
            header, mask_file, [one for one in (world_file, projection, auxiliary, mask_file) if one]
        )


def _names_by_lower_case(folder: str) -> dict[str, str]:
    try:
        _, names = files.children(folder)
    except FileNotFoundError:  # a web server need not list its folders
        return {}
    return {name.lower(): name for name in names}


def _content(path: str) -> bytes:
    if files.size(path) > _MOST_BYTES:
        raise ValueError(f"it has more than {_MOST_BYTES:,} bytes")
    return files.read_bytes(path)


def _grid_in_world_file(path: str, projection: str | None) -> rasters.Grid | None:
    from affine import loadsw

    crs = _crs_in(_content(projection).decode("utf-8-sig")) if projection else ""
    return rasters.Grid.of(crs, loadsw(_content(path).decode("utf-8-sig")))


def _with_auxiliary(header: rasters.Raster, path: str) -> rasters.Raster:
    """What GDAL and QGIS keep in an .aux.xml file overrules the image's own header."""
    from affine import Affine

    root = ElementTree.fromstring(_content(path))
    if nodata := root.findtext("PAMRasterBand/NoDataValue"):
        header = header._replace(nodata=float(nodata))
    if numbers := root.findtext("GeoTransform"):
        transform = Affine.from_gdal(*map(float, numbers.split(",")))
        header = header._replace(grid=rasters.Grid.of(header.grid.crs if header.grid else "", transform))
    if header.grid and (wkt := root.findtext("SRS")):
        header = header._replace(grid=header.grid._replace(crs=_crs_in(wkt)))
    return header


@cache
def _crs_in(wkt: str) -> str:
    """Only WKT is taken, as other spellings may be the name of a file or an address."""
    from rasterio.crs import CRS

    return rasters.Grid.name_of(CRS.from_wkt(wkt))
