"""GeoTIFFs, written by rasterio."""

import cv2
import numpy as np
import rasterio
from rasterio.transform import from_origin

UTM = "EPSG:32633"
WEST, NORTH, PIXEL = 500_000, 4_600_000, 10


def grid(top=0, left=0, pixel=PIXEL):
    """The transform of a scene whose corner lies so many pixels from the usual one."""
    return from_origin(WEST + PIXEL * left, NORTH - PIXEL * top, pixel, pixel)


def write(path, pixels, transform=None, crs=UTM, valid=None, driver="GTiff", **options):
    bands = np.atleast_3d(pixels).transpose(2, 0, 1)
    count, height, width = bands.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    profile = {"height": height, "width": width, "count": count, "dtype": bands.dtype, "crs": crs}
    with rasterio.open(path, "w", driver, transform=transform or grid(), **profile, **options) as file:
        file.write(bands)
        if valid is not None:
            file.write_mask(valid)
    return path


def write_pair(root, before, after=None, mask=None, name="a", transform=None, **options):
    write(root / f"A/{name}.tif", before, transform, **options)
    write(root / f"B/{name}.tif", before if after is None else after, transform, **options)
    if mask is not None:
        write(root / f"label/{name}.tif", mask, transform)
    return root


def land(height=96, width=128, dtype=np.uint8, bands=3, seed=0):
    """Fields with edges and some grain, from 20 to 240."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(30, 230, (height // 7 + 1, width // 9 + 1, bands)).astype(np.uint8)
    fields = np.atleast_3d(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_NEAREST))
    return (fields + rng.integers(-10, 11, fields.shape)).astype(dtype)


def blobs(height=96, width=128, classes=2, seed=0):
    return (land(height, width, bands=1, seed=seed + 100)[..., 0] // 40 % classes).astype(np.uint8)


def scene_of(data, field):
    """One field of the only pair, as `[height, width, ...]`, read without normalising."""
    data.reset_preprocessing().preprocess(normalize=None)
    (_, _, _, height, width) = data.tiles[0]
    size = (data.tiles[:, 1:3] + data.tiles[:, 3:]).max(axis=0)
    tiles = np.concatenate([getattr(batch, field) for batch in data.data_loader])
    scene = np.zeros((*tiles.shape[1:-2], *size), tiles.dtype)
    for (_, top, left, _, _), tile in zip(data.tiles, tiles, strict=True):
        scene[..., top : top + height, left : left + width] = tile[..., :height, :width]
    return scene if field == "mask" else np.moveaxis(scene, 0, 2) * data.full_scale
