"""The rows of regression.py. They use documented names alone, so that they run on any release.

As a script, it reads a row's name from each line of its input, runs it once, and prints its rate.
"""

import gc
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import unidata
from timing import drain, in_fresh_process

SECONDS = 0.5


class Row(NamedTuple):
    source: str | None
    """The file or folder that regression.py must write first."""
    prepare: Callable
    """Takes the source and a cache folder, and returns a function that does the work once and returns a rate."""


def passes(loader):
    return partial(drain, loader, seconds=SECONDS)


def once(work):
    def rate():
        start = time.perf_counter()
        work()
        return 1 / (time.perf_counter() - start)

    return rate


def photos(source, cache, framework, add_aug=("hflip",), **options):
    data = unidata.ImageDataset(source, cache=cache).preprocess(224, 64, add_aug)
    return data.loader(framework=framework, training=True, **options)


def photos_uncached(source, cache, framework, **options):
    return passes(photos(source, False, framework, **options))


def photos_filling(source, cache, framework):
    def rate():
        shutil.rmtree(cache, ignore_errors=True)
        return drain(photos(source, cache, framework))

    return rate


def photos_cached(source, cache, framework, **options):
    loader = photos(source, cache, framework, **options)
    drain(loader)
    time.sleep(1.1)  # until then, records are verified at each read
    return passes(loader)


def under_accelerate(source, cache):
    from accelerate import Accelerator

    photos_cached(source, cache, "torch")
    return passes(Accelerator(cpu=True).prepare(photos(source, cache, "torch")))


def small_images(source, cache, framework):
    rng = np.random.default_rng(0)
    data = unidata.ImageDataset(
        rng.integers(0, 256, (50_000, 32, 32, 3), np.uint8), rng.integers(0, 10, 50_000)
    )
    return passes(
        data.preprocess(batch_size=64, add_aug=["crop", "hflip"]).loader(framework=framework, training=True)
    )


def traffic_data(source, cache, times):
    data = unidata.TrafficDataset(source, steps_per_day=288, cache=cache)
    return data.shuffle_split(1, 0).preprocess(time_features=times)


def windows(source, cache, framework, times):
    return passes(traffic_data(source, cache, times).loader("train", framework=framework))


def largest_data(source, cache):
    return unidata.TrafficDataset(source, cache=cache).preprocess(time_features=True, mask=True)


def episode_data(source, cache, shots=32, layout="stacked"):
    data = unidata.EpisodeDataset(source, cache=cache).shuffle_split(1, 0)
    return data.preprocess(5, shots, layout=layout, episodes_per_epoch=5000)


def episodes(source, cache, **options):
    return passes(episode_data(source, cache, **options).loader("train", framework="paddle"))


def pair_data(source, cache, **options):
    from unidata.vision import Blur

    add_aug = ("hflip", "vflip", "scale_crop", Blur((0, 1), p=1, shared=True))
    return unidata.ChangeDataset(source, 256, cache=cache).preprocess(add_aug=add_aug, **options)


def pairs(source, cache, framework, is_cached):
    loader = pair_data(source, is_cached and cache).loader(framework=framework, training=True)
    drain(loader)
    time.sleep(1.1)
    return passes(loader)


def tiles_of_one_scene(source, cache):
    data = pair_data(source, False, random_crop=True).shuffle_split(0.8, 0.2)
    return lambda: drain(islice(data.loader("train", framework="torch"), 50))


def array_data(rows=200_000):
    x = np.random.default_rng(0).normal(size=(rows, 32)).astype(np.float32)
    return unidata.ArrayDataset(x, np.arange(rows), framework="torch").shuffle_split(1, 0)


def arrays(source, cache, framework, batch_size=64):
    return passes(array_data(3000 * batch_size).loader("train", framework=framework, batch_size=batch_size))


def under_the_stock_loader(source, cache):
    import torch

    return passes(torch.utils.data.DataLoader(array_data(20_000).train_subset, 32, shuffle=True))


def first_batch(open_data, source, cache):
    open_data(source, cache).get_batch("all")


def start_up(source, cache, open_data, is_first_open):
    def rate():
        if is_first_open:
            shutil.rmtree(cache, ignore_errors=True)
        return 1 / in_fresh_process(first_batch, open_data, source, cache).seconds

    return rate


def splitting(source, cache, option, distinct):
    values = np.random.default_rng(0).integers(0, distinct, 10_000_000)
    return once(lambda: unidata.ArrayDataset(values).shuffle_split(**{option: values}))


class Many(unidata.BaseDataset):
    def __len__(self):
        return 100_000_000

    def read(self, indices, context):
        return (indices,)


def many_indices(source, cache):
    return once(lambda: next(iter(Many().loader(training=True))))


def importing(source, cache):
    command = [sys.executable, "-c", "import unidata"]
    return lambda: max(once(partial(subprocess.run, command, check=True))() for _ in range(5))


def all_rows():
    for name in ("torch", "paddle"):
        crop = ["random_resized_crop", "hflip"]
        yield f"JPEGs, no cache, {name}", "photos", partial(photos_uncached, framework=name)
        yield f"JPEGs, filling the cache, {name}", "photos", partial(photos_filling, framework=name)
        yield f"JPEGs, later epochs, {name}", "photos", partial(photos_cached, framework=name)
        yield f"random resized crop, {name}", "photos", partial(photos_cached, framework=name, add_aug=crop)
        yield f"JPEGs, two workers, {name}", "photos", partial(photos_uncached, framework=name, num_workers=2)
        yield f"12 megapixels, {name}", "large photos", partial(photos_uncached, framework=name)
        yield f"32 pixels, {name}", None, partial(small_images, framework=name)
        for shape, times in product(("PEMS04", "PEMS07"), (False, True)):
            title = f"traffic, {shape}, time features {times}, {name}"
            yield title, f"{shape}-shaped.npz", partial(windows, framework=name, times=times)
        for source, is_cached in product(("pairs", "scenes"), (False, True)):
            title = f"change, {source}, cached {is_cached}, {name}"
            yield title, source, partial(pairs, framework=name, is_cached=is_cached)
        yield f"arrays, {name}", None, partial(arrays, framework=name)
    for shots, layout in product((32, 1024), ("stacked", "nested")):
        yield (
            f"episodes, {shots} shots, {layout}",
            "ads.parquet",
            partial(episodes, shots=shots, layout=layout),
        )
    yield "arrays, batches of 1", None, partial(arrays, framework="torch", batch_size=1)
    yield "arrays, under the stock loader", None, under_the_stock_loader
    yield "JPEGs, under Accelerate", "photos", under_accelerate
    yield "change, one large scene", "one scene", tiles_of_one_scene
    yield (
        "traffic, LargeST's sensors",
        "ca_his_raw_2019.h5",
        lambda *at: passes(largest_data(*at).test_loader),
    )
    for source, open_data in {
        "PEMS04-shaped.npz": partial(traffic_data, times=False),
        "PEMS07-shaped.npz": partial(traffic_data, times=True),
        "ca_his_raw_2019.h5": largest_data,
        "ads.parquet": episode_data,
    }.items():
        for occasion in ("first", "second"):
            prepare = partial(start_up, open_data=open_data, is_first_open=occasion == "first")
            yield f"start-up, {occasion} open of {source}", source, prepare
    yield (
        "opening 1M images",
        "a million files",
        lambda source, _: once(partial(unidata.ImageDataset, source)),
    )
    yield "check()", "small photos", lambda source, _: once(unidata.ImageDataset(source).check)
    yield "splitting, stratified", None, partial(splitting, option="stratify", distinct=1000)
    yield "splitting, grouped", None, partial(splitting, option="groups", distinct=500_000)
    yield "100 million indices", None, many_indices
    yield "import unidata", None, importing


ROWS = {name: Row(source, prepare) for name, source, prepare in all_rows()}


def serve(scratch):
    cache, prepared_name, run = Path(tempfile.mkdtemp(dir=scratch)), None, None
    for name in map(str.strip, sys.stdin):
        if name != prepared_name:
            run = None
            gc.collect()
            shutil.rmtree(cache, ignore_errors=True)
            row = ROWS[name]
            prepared_name, run = name, row.prepare(row.source and scratch / row.source, cache)
        print(run(), flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
