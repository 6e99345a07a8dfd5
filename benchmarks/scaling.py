"""Images under Accelerate, a first pass over files in a slow S3 store, and 100 million indices."""

import io
import itertools
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import fsspec
import numpy as np
import torch
from PIL import Image

import unidata.torch
from harness import main, record, verdict
from peers import BATCH, SIDE, normalised
from photos import photos_of
from races import LATER, Own, race
from store import store_with
from timing import Passes, seconds_of


def under_accelerate(setting):
    from accelerate import Accelerator

    data = unidata.torch.ImageDataset(photos_of(setting), cache=setting.scratch / "cache")
    data.preprocess(SIDE, BATCH, ["hflip"])
    rivals = {"ourselves without it": partial(data.loader, training=True)}
    own = {Own(LATER): lambda: Accelerator(cpu=True).prepare(data.loader(training=True))}
    race("costs", "images under Accelerate", "images/s", setting.rounds, rivals, own, targets={LATER: 0.7})


def read_on_threads(threads):
    store = fsspec.filesystem("s3")

    def read(name):
        image = Image.open(io.BytesIO(store.cat_file(name))).convert("RGB")
        return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))

    with ThreadPoolExecutor(threads) as pool:
        for images in itertools.batched(pool.map(read, store.find("data")), BATCH, strict=False):
            yield (normalised(torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)),)


def files_in_s3(setting):
    def first_pass():
        data = unidata.torch.ImageDataset("s3://data", cache=tempfile.mkdtemp(dir=setting.scratch))
        return data.preprocess(SIDE, BATCH).data_loader

    if not shutil.which("weed"):
        print("S3 is left out, as SeaweedFS's `weed` is not on the path.")
        return
    with store_with(photos_of(setting, 640), setting.scratch / "store"):
        rivals = {
            f"s3fs, {count} threads": partial(Passes, partial(read_on_threads, count)) for count in (8, 32)
        }
        own = {Own(): partial(Passes, first_pass)}
        race("shards", "a first epoch from single files in S3", "images/s", 1, rivals, own, targets={"": 1})


class Many(unidata.torch.BaseDataset):
    def __len__(self):
        return 100_000_000

    def read(self, indices, context):
        return (indices,)


def many_indices(setting):
    def resume():
        resumed = Many().loader(training=True, rank=5, world_size=64)
        resumed.load_state_dict(checkpoint)
        next(iter(resumed))

    checkpoint = {**Many().loader(training=True).state_dict(), "position": 73_000_000}
    works = {"first batch": lambda: next(iter(Many().loader(training=True))), "resuming in mid-epoch": resume}
    for name, work in works.items():
        seconds = seconds_of(work)
        record("start", {"work": f"100 million samples, {name}", "peer": "", "unidata": f"{seconds:.2f} s"})
        verdict(f"2 s to {name}", 2 / seconds, 1)


if __name__ == "__main__":
    main(__doc__, [under_accelerate, files_in_s3, many_indices])
