"""Arrays, the thread pool, opening a large folder, splitting, checking, and importing."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from PIL import Image
from torchvision.datasets import ImageFolder

from harness import compare, contest, drain, in_fresh_process, report, verdict
from unidata import ArrayDataset, ImageDataset, TrafficDataset
from unidata.parallel.pool import ThreadPool


def arrays():
    x, y = np.random.default_rng(0).normal(size=(200_000, 32)).astype(np.float32), np.arange(200_000)
    stock = torch.utils.data.TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
    makers = {"TensorDataset": partial(torch.utils.data.DataLoader, stock, 64, True)}
    makers |= {
        f: partial(ArrayDataset(x, y).loader, framework=f, batch_size=64, training=True)
        for f in ("torch", "paddle")
    }
    rates = contest("rows of 32 floats, in shuffled batches of 64", "rows/s", makers, ["TensorDataset"], 3)
    for name in ("torch", "paddle"):
        verdict(f"{name} to the peer", rates[name] / rates["TensorDataset"], 10)


class StandardPool(ThreadPoolExecutor):
    def shutdown(self):
        super().shutdown(cancel_futures=True)


def threads():
    """Why unidata has a thread pool of its own: the same loaders, with the standard one in its place."""
    rng = np.random.default_rng(0)
    small_images = ImageDataset(rng.integers(0, 256, (20_000, 32, 32, 3), np.uint8))
    loaders = {
        "traffic windows": TrafficDataset(rng.random((16992, 307, 1), np.float32)).loader(training=True),
        "32-pixel images": small_images.preprocess(32, 64, ["crop", "hflip"]).loader(training=True),
    }

    def rate_with(pool, loader):
        with mock.patch("unidata.parallel.threads.ThreadPool", pool):
            return drain(loader, seconds=0.3)

    for title, loader in loaders.items():
        pools = {"ThreadPoolExecutor": StandardPool, "ours": ThreadPool}
        runs = {name: partial(rate_with, pool, loader) for name, pool in pools.items()}
        report(title, "samples/s", compare(runs, 9), ["ThreadPoolExecutor"])


def count(opener, folder):
    return len(opener(folder))


def write_million_files(folder):
    for number in range(1000):  # links to one file for each class, which are quick to make
        (first := Path(folder, f"n{number:08}", f"n{number:08}_0.JPEG")).parent.mkdir(parents=True)
        first.touch()
        for other in range(1, 1000):
            os.link(first, f"{first.parent}/n{number:08}_{other}.JPEG")


def opening():
    with tempfile.TemporaryDirectory() as folder:
        write_million_files(folder)
        peer, own = (
            min((in_fresh_process(count, opener, folder) for _ in range(2)), key=lambda run: run.seconds)
            for opener in (ImageFolder, ImageDataset)
        )
    for name, run in (("ImageFolder", peer), ("unidata", own)):
        print(f"1M files, {name}: {run.seconds:.2f} s, {run.resident_mb:.0f} MB")
    verdict("times sooner", peer.seconds / own.seconds, 2)
    verdict("times less memory", peer.resident_mb / own.resident_mb, 3)


def rate(size, work):
    start = time.perf_counter()
    work()
    return size / (time.perf_counter() - start)


def splitting(size=10_000_000):
    from sklearn.model_selection import GroupShuffleSplit, StratifiedShuffleSplit

    rng = np.random.default_rng(0)
    classes, groups = rng.integers(0, 1000, size), rng.integers(0, size // 20, size)
    data = ArrayDataset(classes)
    for name, theirs, options in (
        ("stratified", StratifiedShuffleSplit, {"stratify": classes}),
        ("grouped", GroupShuffleSplit, {"groups": groups}),
    ):
        works = {
            "scikit-learn": lambda splitter=theirs: next(
                splitter(1, test_size=0.25).split(classes, classes, groups)
            )
        }
        works["unidata"] = partial(data.shuffle_split, **options)
        rates = report(
            f"{name} split",
            "samples/s",
            compare({k: partial(rate, size, w) for k, w in works.items()}, 1),
            ["scikit-learn"],
        )
        verdict("to the peer", rates["unidata"] / rates["scikit-learn"], 1)


def checking():
    rng = np.random.default_rng(0)
    for size in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(size):
                coarse = Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8))
                coarse.resize((64, 64), Image.Resampling.BICUBIC).save(f"{folder}/{number}.jpg")
            print(f"check() on {size:,} small JPEGs: {1 / rate(1, ImageDataset(folder).check):.1f} s")


def importing():
    def milliseconds(module):
        return min(
            1000 / rate(1, partial(subprocess.run, [sys.executable, "-c", f"import {module}"]))
            for _ in range(9)
        )

    extra = milliseconds("unidata") - milliseconds("numpy")
    print(f"import unidata takes {extra:.0f} ms more than import numpy (target 50)")


if __name__ == "__main__":
    for part in (arrays, threads, opening, splitting, checking, importing):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
