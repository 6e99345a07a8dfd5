"""Each option at batch sizes 1, 32 and 512, through each interface: microseconds a sample, slowest first."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from rich.console import Console
from rich.table import Table

from photos import photo_like
from unidata import ArrayDataset, ChangeDataset, EpisodeDataset, ImageDataset, TrafficDataset
from unidata.vision import STANDARD_AUGMENTATIONS
from unidata_change.sample_data import write_towns
from unidata_episodes.sample_data import write_ads

WAYS = [("torch", 1), ("torch", 32), ("torch", 512), ("numpy", 32), ("paddle", 32), ("stock", 32)]


def cases(scratch, scale):
    rng = np.random.default_rng(0)
    photo = Image.fromarray(photo_like(rng, 240, 320))
    for suffix in ("jpg", "png", "webp", "bmp", "gif", "tif"):
        photo.save(scratch / f"photo.{suffix}")
        yield (
            f"images, {suffix}, no cache",
            ImageDataset([scratch / f"photo.{suffix}"] * 1024, cache=False).preprocess(128),
        )
    files = [scratch / "photo.jpg"] * 1024 * scale
    for options in [{}, {"dtype": "uint8"}, *({"add_aug": step.name} for step in STANDARD_AUGMENTATIONS)]:
        yield f"images, {options}", ImageDataset(files, cache=scratch).preprocess(128, **options)
    towns = write_towns(scratch, 8 * scale, 1024)
    for options in [
        {},
        {"random_crop": True},
        {"image_size": 96},
        *({"add_aug": name} for name in ("rot90", "scale_crop", "rotate", "swap")),
    ]:
        yield f"change, {options}", ChangeDataset(towns, 128, cache=scratch).preprocess(**options)
    series = rng.uniform(1, 70, (10_000 * scale, 207, 2)).astype(np.float32)
    for options in ({}, {"time_features": True, "future_time_features": True}, {"mask": True, "targets": 0}):
        yield f"traffic, {options}", TrafficDataset(series, steps_per_day=288).preprocess(**options)
    ads = write_ads(scratch, 300 * scale, 100)
    for options in ({}, {"positives": 2}, {"layout": "nested"}):
        data = EpisodeDataset(ads, "ad", "click", ["taste", "city"], cache=scratch)
        yield f"episodes, {options}", data.preprocess(episodes_per_epoch=10_000, **options)
    yield "arrays", ArrayDataset(series[:, :16, 0].copy(), np.arange(len(series)))


def microseconds(data, way, batch_size):
    if way == "stock":
        data.framework = "torch"
        loader = torch.utils.data.DataLoader(data.train_subset, batch_size, shuffle=True)
    else:
        loader = data.loader("train", framework=way, batch_size=batch_size)
    for _ in zip(range(8), loader, strict=False):  # so that its buffers exist
        pass
    start, batches = time.perf_counter(), 0
    while time.perf_counter() - start < 0.1:
        for _ in loader:
            batches += 1
            if time.perf_counter() - start > 0.1 and batch_size < 512:
                break
    return (time.perf_counter() - start) / batches / batch_size * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=1, help="10 for data ten times as large")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in cases(Path(scratch), parser.parse_args().scale):
            data.shuffle_split(1, 0)
            if data.cache:
                list(map(len, data.loader("train")))
            rows.append((name, [microseconds(data, *way) for way in WAYS]))
    table = Table("", *(f"{way} {size}" for way, size in WAYS), title=__doc__)
    for name, costs in sorted(rows, key=lambda row: -row[1][1]):
        table.add_row(name, *(f"{cost:.1f}" for cost in costs))
    Console(width=150, markup=False).print(table)


if __name__ == "__main__":
    main()
