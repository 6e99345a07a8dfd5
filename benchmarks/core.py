"""Arrays, the thread pool, opening a large folder, splitting, and importing."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch.utils.data import BatchSampler, DataLoader, RandomSampler, TensorDataset
from torchvision.datasets import ImageFolder

from harness import main, record, verdict
from races import Own, in_each_framework, race
from timing import Passes, in_fresh_process, seconds_of
from unidata import ArrayDataset, ImageDataset


def arrays(setting):
    x = np.random.default_rng(0).normal(size=(200_000, 32)).astype(np.float32)
    y = np.arange(len(x))
    stock = TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
    batches = BatchSampler(RandomSampler(stock), 64, drop_last=False)

    def indexed():
        return (stock[rows] for rows in torch.randperm(len(stock)).split(64))

    rivals = {
        "TensorDataset with a batch sampler": partial(DataLoader, stock, None, sampler=batches),
        "indexing the tensors": partial(Passes, indexed),
    }
    data = ArrayDataset(x, y).preprocess(64)
    own = in_each_framework(lambda framework: data.loader(framework=framework, training=True))
    race("tables", "rows of 32 floats", "rows/s", setting.rounds, rivals, own, targets={"": 2})


class StandardPool(ThreadPoolExecutor):
    def shutdown(self):
        super().shutdown(cancel_futures=True)


def threads(setting):
    """Why unidata has a thread pool of its own: the same loader, with the standard one in its place."""
    images = np.random.default_rng(0).integers(0, 256, (20_000, 32, 32, 3), np.uint8)
    make = partial(ImageDataset(images).preprocess(32, 64, ["crop", "hflip"]).loader, training=True)
    loader = make()

    def on_the_standard_pool():
        with mock.patch("unidata.parallel.threads.ThreadPool", StandardPool):
            yield from loader

    rivals = {"ourselves on ThreadPoolExecutor": partial(Passes, on_the_standard_pool)}
    race("costs", "32-pixel images on our thread pool", "images/s", 2 * setting.rounds, rivals, {Own(): make})


def count(opener, folder):
    return len(opener(folder))


def write_million_files(folder):
    for number in range(1000):  # links to one file for each class, which are quick to make
        (first := Path(folder, f"n{number:08}", f"n{number:08}_0.JPEG")).parent.mkdir(parents=True)
        first.touch()
        for other in range(1, 1000):
            os.link(first, f"{first.parent}/n{number:08}_{other}.JPEG")


def opening(setting):
    folder = setting.scratch / "million"
    write_million_files(folder)
    peer = in_fresh_process(count, ImageFolder, folder)
    own = in_fresh_process(count, ImageDataset, folder)
    record(
        "start",
        {"work": "opening a folder of a million images", "peer": f"ImageFolder: {peer}", "unidata": str(own)},
    )
    verdict("times sooner", peer.seconds / own.seconds, 2)
    verdict("times less memory", peer.resident_mb / own.resident_mb, 3)


def splitting(setting, size=10_000_000):
    from sklearn.model_selection import GroupShuffleSplit, StratifiedShuffleSplit

    rng = np.random.default_rng(0)
    classes = rng.integers(0, 1000, size)
    groups = rng.integers(0, size // 20, size)
    ways = {
        "stratified": (
            StratifiedShuffleSplit(1, test_size=0.25).split(classes, classes),
            {"stratify": classes},
        ),
        "grouped": (GroupShuffleSplit(1, test_size=0.25).split(classes, groups=groups), {"groups": groups}),
    }
    for name, (their_splits, options) in ways.items():
        peer = seconds_of(partial(next, their_splits))
        own = seconds_of(partial(ArrayDataset(classes).shuffle_split, **options))
        cells = {"peer": f"scikit-learn: {peer:.2f} s", "unidata": f"{own:.2f} s"}
        record("start", {"work": f"a {name} split of 10 million samples", **cells})
        verdict("to the peer", peer / own, 1)


def importing(setting):
    def seconds(module):
        command = [sys.executable, "-c", f"import {module}"]
        # An installed package has bytecode, so this must not time the compiler.
        bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(setting.scratch / "bytecode")}
        return min(seconds_of(partial(subprocess.run, command, env=os.environ | bytecode)) for _ in range(9))

    peer, own = seconds("numpy"), seconds("unidata")
    record(
        "start",
        {"work": "starting Python and importing", "peer": f"NumPy: {peer:.2f} s", "unidata": f"{own:.2f} s"},
    )
    verdict("50 ms to our time beyond NumPy's", 0.05 / (own - peer), 1)


if __name__ == "__main__":
    main(__doc__, [arrays, threads, opening, splitting, importing])
