"""PNG pairs with BIT's training augmentation, as batches of 8 tiles of 256, against Pillow and torchvision."""

import argparse
import io
import itertools
import random
import tempfile
from pathlib import Path

import numpy as np
import tifffile
import torch
from PIL import Image, ImageFilter
from torchvision.transforms import functional

from harness import compare, drain, in_fresh_process, photo_like, report, verdict
from unidata import ChangeDataset
from unidata.parallel.cores import default_threads
from unidata_change.bit import AUGMENTATION

ROLES, TILE = ("A", "B", "label"), 256


def write_pairs(folder, count, side):
    rng = np.random.default_rng(0)
    for role in ROLES:
        (folder / role).mkdir(parents=True)
        files = [io.BytesIO() for _ in range(8)]
        for file in files:
            blocks = np.kron(rng.random((side // 16, side // 16)) < 0.05, np.full((16, 16), 255, np.uint8))
            Image.fromarray(blocks if role == "label" else photo_like(rng, side, side)).save(file, "PNG")
        for number in range(count):
            (folder / role / f"pair{number}.png").write_bytes(files[number % 8].getvalue())


class Recipe(torch.utils.data.Dataset):
    def __init__(self, folder, side):
        corners = itertools.product(range(0, side, TILE), repeat=2)
        self.folder, self.tiles = folder, list(itertools.product(sorted((folder / "A").iterdir()), corners))

    def __len__(self):
        return len(self.tiles)

    def __getitem__(self, index):
        path, (top, left) = self.tiles[index]
        layers = [
            functional.crop(Image.open(self.folder / role / path.name), top, left, TILE, TILE)
            for role in ROLES
        ]
        for flip in (functional.hflip, functional.vflip):
            if random.random() < 0.5:
                layers = [flip(layer) for layer in layers]
        side = round(TILE * random.uniform(1, 1.2))
        methods = (Image.Resampling.BICUBIC, Image.Resampling.BICUBIC, Image.Resampling.NEAREST)
        top, left = (random.randint(0, side - TILE) for _ in range(2))
        layers = [layer.resize((side, side), method) for layer, method in zip(layers, methods, strict=True)]
        *dates, mask = (functional.crop(layer, top, left, TILE, TILE) for layer in layers)
        blur = ImageFilter.GaussianBlur(random.random())
        dates = [
            functional.normalize(functional.to_tensor(date.filter(blur)), [0.5], [0.5], True)
            for date in dates
        ]
        return *dates, torch.from_numpy(np.array(mask) // 255)


def speed(scratch, side, count, rounds):
    write_pairs(folder := scratch / f"pairs of {side}", count, side)
    peer = torch.utils.data.DataLoader(
        Recipe(folder, side), 8, True, num_workers=default_threads(), persistent_workers=True
    )
    runs = {"Pillow and torchvision": lambda: drain(peer)}
    for name, (occasion, cache, passes) in itertools.product(
        ("torch", "paddle"), (("no cache", False, 1), ("later epochs", scratch / "cache", 6))
    ):
        data = ChangeDataset(folder, TILE, cache=cache).preprocess(add_aug=AUGMENTATION)
        loader = data.loader(framework=name, training=True)
        runs[f"{name}, {occasion}"] = lambda loader=loader, passes=passes: drain(loader, passes)
    medians = report(
        f"from files of {side} pixels", "pairs/s", compare(runs, rounds), ["Pillow and torchvision"]
    )
    for name in list(medians)[1:] if side == TILE else ():
        for target in (20, 25) if "later" in name else (3, 4):
            verdict(f"{name}, to the peer", medians[name] / medians["Pillow and torchvision"], target)


def write_scene(folder, **layout):
    """WHU-CD's size and folders."""
    patch = photo_like(np.random.default_rng(0), 512, 512)
    for name in ("before", "after", "change label"):
        (folder / name).mkdir(parents=True)
        pixels = patch[..., 0] > 200 if name == "change label" else patch
        scene = np.tile(pixels, (30, 64, 1)[: pixels.ndim])[:15354, :32507]
        tifffile.imwrite(folder / name / f"{name}.tif", scene, **layout)


def scene_epoch(folder, cache):
    data = (
        ChangeDataset(folder, TILE, cache=cache)
        .shuffle_split(0.8, 0.2)
        .preprocess(add_aug=AUGMENTATION, random_crop=True)
    )
    return drain(data.loader("train", framework="torch"))


def large_scenes():
    packed = {"compression": "zstd", "compressionargs": {"level": 1}}
    for name, layout in (
        ("plain strips", {}),
        ("packed tiles", {"tile": (256, 256), **packed}),
        ("packed strips", {"rowsperstrip": 4, **packed}),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            write_scene(Path(scratch, "scene"), **layout)
            run = in_fresh_process(scene_epoch, Path(scratch, "scene"), Path(scratch, "cache"))
            print(
                f"32507 x 15354, {name}: {run.result:,.0f} tiles/s in the first epoch, {run.private_mb:.0f} MB private"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["pairs", "tiles", "large"], help="pairs, tiles, large")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "pairs" in args.parts:
            speed(Path(scratch), TILE, 1024, args.rounds)
        if "tiles" in args.parts:
            speed(Path(scratch), 1024, 48, 1)
    if "large" in args.parts:
        large_scenes()


if __name__ == "__main__":
    main()
