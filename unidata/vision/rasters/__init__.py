"""Image files with their own bands, depth and place on the ground, as remote sensing and masks need them."""

from unidata.vision.rasters.gdal import kept_open
from unidata.vision.rasters.grids import Grid
from unidata.vision.rasters.header import Raster
from unidata.vision.rasters.reading import SUFFIXES, VERSIONS, probe, read, read_validity
from unidata.vision.rasters.windows import Window, paste

__all__ = [
    "SUFFIXES",
    "VERSIONS",
    "Grid",
    "Raster",
    "Window",
    "kept_open",
    "paste",
    "probe",
    "read",
    "read_validity",
]
