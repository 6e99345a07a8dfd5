"""Train on a GeoTIFF and a copy of it with new buildings, score a held-out region, and write the map of change."""

import argparse
from pathlib import Path

import numpy as np
import rasterio
import torch
from torch import nn

from unidata.torch import ChangeDataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scene", help="an 8-bit GeoTIFF, such as rasterio's RGB.byte.tif")
parser.add_argument("out", type=Path, help="a folder for the altered copy, its mask and the map")
parser.add_argument("--epochs", type=int, default=12)
args = parser.parse_args()


def write_second_date(scene, after_path, mask_path):
    """The same scene in other light, with roofs at random places. Its empty pixels stay empty."""
    with rasterio.open(scene) as source:
        pixels, is_valid, profile = source.read(), source.dataset_mask() > 0, source.profile
    rng = np.random.default_rng(0)
    after = 0.85 * pixels + 20 + rng.normal(0, 4, pixels.shape)
    mask = np.zeros(is_valid.shape, np.uint8)
    for _ in range(mask.size // 2000):
        top, left = rng.integers(0, mask.shape)
        height, width = rng.integers(6, 18, 2)
        after[:, top : top + height, left : left + width] = rng.integers(90, 240, (len(after), 1, 1))
        mask[top : top + height, left : left + width] = 1
    with rasterio.open(after_path, "w", **profile) as file:
        file.write(np.where(is_valid, after.clip(1, 254).astype(np.uint8), pixels))
    with rasterio.open(mask_path, "w", **{**profile, "count": 1, "nodata": None}) as file:
        file.write(mask, 1)


args.out.mkdir(parents=True, exist_ok=True)
write_second_date(args.scene, args.out / "after.tif", args.out / "mask.tif")

data = ChangeDataset((args.scene, args.out / "after.tif", args.out / "mask.tif"), tile_size=64, stride=48)
data.shuffle_split(0.7, 0.3)  # a lone scene is split into regions
data.preprocess(batch_size=16, add_aug=["hflip", "rot90"], random_crop=True)

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(2 * data.channels, 16, 3, padding=1),
    nn.ReLU(),
    nn.Conv2d(16, 16, 3, padding=1),
    nn.ReLU(),
    nn.Conv2d(16, data.num_classes, 1),
)
optimizer = torch.optim.Adam(model.parameters(), 0.01)


def scores(batch):
    return model(torch.cat([batch.after - batch.before, batch.after], dim=1))


for _ in range(args.epochs):
    for batch in data.train_loader:
        optimizer.zero_grad()
        nn.functional.cross_entropy(scores(batch), batch.mask).backward()
        optimizer.step()

with torch.no_grad():
    for folder, split in (("held out", "validation"), ("whole", "all")):
        classes = [scores(batch).argmax(1) for batch in data.loader(split)]
        (path,) = data.stitch(classes, split, out=args.out / folder).values()
        print(f"{path}: {data.score(classes, split)}")
