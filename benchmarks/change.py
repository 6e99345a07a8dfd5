"""Batches of 8 pairs of 256 pixels, from PNG files and from large GeoTIFFs, and the whole job on a very large pair."""

import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

import change_peers
from change_peers import ROLES, TILE
from harness import main, verdict
from peers import at_several_settings
from photos import photo_like
from races import FILES, LATER, Own, in_each_framework, race
from timing import drain, in_fresh_process
from unidata import ChangeDataset
from unidata_change.bit import AUGMENTATION

WORKS = {
    "flips": {"add_aug": ["hflip", "vflip", "rot90"]},
    "BIT": {"add_aug": AUGMENTATION},
    "Open-CD": {"recipe": "open-cd"},
}
TITLES = {
    "flips": "PNG pairs with flips and quarter turns",
    "BIT": "PNG pairs with BIT's augmentation",
    "Open-CD": "PNG pairs with Open-CD's recipe",
}
TILED = {"tiled": True, "blockxsize": 256, "blockysize": 256, "compress": "deflate", "zlevel": 1}
LAYOUTS = {"deflated tiles": TILED, "plain strips": {}, "deflated tiles with nodata": {**TILED, "nodata": 0}}
WHU_SIZE = (15354, 32507)


def sample_pairs(scratch, given, side=TILE):
    """The files of some pairs: those of a folder with A, B and label, or generated ones."""
    if given:
        names = [path.name for path in sorted((given / "label").iterdir())]
        return [[given / role / name for role in ROLES] for name in names]
    rng = np.random.default_rng(0)
    pairs = [[scratch / f"{role}{number}_{side}.png" for role in ROLES] for number in range(8)]
    for before, after, mask in pairs:
        for date in (before, after):
            Image.fromarray(photo_like(rng, side, side)).save(date)
        Image.fromarray(
            np.kron(rng.random((side // 16, side // 16)) < 0.05, np.full((16, 16), 255, np.uint8))
        ).save(mask)
    return pairs


def write_pairs(folder, samples, count):
    for place, role in enumerate(ROLES):
        (folder / role).mkdir(parents=True)
        for number in range(count):
            shutil.copyfile(samples[number % len(samples)][place], folder / role / f"train_{number}.png")
    return folder


def ours(folder, cache, framework, **options):
    """It scales the values as the peers do."""
    data = ChangeDataset(folder, TILE, cache=cache).preprocess(normalize=(0.5, 0.5), **options)
    return data.loader(framework=framework, training=True)


def png_pairs(setting):
    folder = write_pairs(setting.scratch / "pairs", sample_pairs(setting.scratch, setting.pairs), 256)
    for work, options in WORKS.items():
        rivals = at_several_settings("Albumentations", change_peers.albumentations_loader, folder, work)
        if work == "flips":
            rivals["TorchGeo, not augmented"] = partial(change_peers.torchgeo_pairs, folder)
        own = {
            **in_each_framework(partial(ours, folder, False, **options), FILES),
            **in_each_framework(partial(ours, folder, setting.scratch / "cache", **options), LATER),
        }
        race("pairs", TITLES[work], "pairs/s", setting.rounds, rivals, own, targets={FILES: 2, LATER: 12})


def write_scene(folder, samples, size, layout):
    """A mosaic of the samples, written a row of them at a time."""
    height, width = size
    grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 4_600_000)}
    for place, role in enumerate(ROLES):
        (folder / role).mkdir(parents=True)
        tiles = [np.atleast_3d(Image.open(pair[place])) for pair in samples]
        row = np.hstack(tiles * (width // (TILE * len(tiles)) + 2)).transpose(2, 0, 1)
        options = {**layout, "nodata": None} if role == "label" else layout
        with rasterio.open(
            folder / role / "scene.tif",
            "w",
            "GTiff",
            width,
            height,
            len(row),
            dtype="uint8",
            **grid,
            **options,
        ) as file:
            for top in range(0, height, TILE):
                shift, rows = top * 37 // TILE % (TILE * len(tiles)), min(TILE, height - top)
                file.write(row[:, :rows, shift : shift + width], window=((top, top + rows), (0, width)))
    return folder


def geotiff_windows(setting):
    samples = sample_pairs(setting.scratch, setting.pairs)
    for name in ("deflated tiles", "plain strips"):
        folder = write_scene(setting.scratch / name, samples, (4096, 8192), LAYOUTS[name])
        rivals = {"TorchGeo": partial(change_peers.torchgeo_windows, folder, 256)}
        own = {
            Own(FILES): partial(ours, folder, False, "torch", random_crop=True),
            Own(LATER): partial(ours, folder, setting.scratch / "cache", "torch", random_crop=True),
        }
        work = f"random windows of a GeoTIFF pair in {name}"
        race("pairs", work, "windows/s", setting.rounds, rivals, own, targets={FILES: 3})
        shutil.rmtree(folder)


def whole_job(folder, scratch):
    """The seconds of each step."""

    def predictions():
        for before, after, _ in data.data_loader:
            yield np.abs(after[:, 0] - before[:, 0]).clip(0, 1)

    start = time.perf_counter()
    data = ChangeDataset([folder / role / "scene.tif" for role in ROLES], TILE, 224, cache=scratch / "cache")
    data.shuffle_split(0.8, 0.2).preprocess(add_aug=AUGMENTATION, random_crop=True)
    seconds = {"open": time.perf_counter() - start}
    steps = {
        "check": data.check,
        "show": lambda: data.show().savefig(scratch / "shown.png"),
        "an epoch": lambda: drain(data.train_loader),
        "score": lambda: data.score(predictions()),
        "write classes": lambda: data.stitch((one > 0.5 for one in predictions()), out=scratch / "classes"),
        "write floats": lambda: data.stitch(predictions(), out=scratch / "floats"),
    }
    for name, step in steps.items():
        start = time.perf_counter()
        step()
        seconds[name] = time.perf_counter() - start
    return seconds


def large_pair(setting):
    samples = sample_pairs(setting.scratch, setting.pairs)
    for name in ("deflated tiles with nodata", "plain strips"):
        with tempfile.TemporaryDirectory() as scratch:
            folder = write_scene(Path(scratch, "scene"), samples, WHU_SIZE, LAYOUTS[name])
            run = in_fresh_process(whole_job, folder, Path(scratch))
        steps = ", ".join(f"{step} {seconds:.0f} s" for step, seconds in run.result.items())
        print(f"32507 x 15354, {name}: {steps}; {run.private_mb:.0f} MB private")
        verdict("1 GB to the private memory", 1000 / run.private_mb, 1)


if __name__ == "__main__":
    main(__doc__, [png_pairs, geotiff_windows], on_request=[large_pair])
