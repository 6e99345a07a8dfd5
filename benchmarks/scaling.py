"""Images under Accelerate, a first pass from a slow S3 store, and 100 million indices."""

import io
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from accelerate import Accelerator
from PIL import Image

import unidata.torch
from harness import compare, drain, report, verdict
from images import write_photos

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from s3_server import s3_server


def under_accelerate(folder, cache):
    for occasion, own_cache, passes in (("no cache", False, 1), ("later epochs", cache, 5)):
        data = unidata.torch.ImageDataset(folder, cache=own_cache).preprocess(224, 64, ["hflip"])
        own, prepared = data.loader(training=True), Accelerator(cpu=True).prepare(data.loader(training=True))
        runs = {
            name: lambda one=one, n=passes: drain(one, n)
            for name, one in (("own", own), ("Accelerate", prepared))
        }
        rates = report(occasion, "images/s", compare(runs, 3), ["own"])
        verdict("Accelerate to our own loader", rates["Accelerate"] / rates["own"], 0.7)


def from_s3(folder, scratch):
    with s3_server(scratch) as (relay, system):
        system.put(f"{folder}/class[0-2]/*", "data/photos/", recursive=True)
        relay.delay = 0.02

        def serial():
            start, names = time.perf_counter(), system.find("data/photos")[:100]
            for name in names:
                np.asarray(
                    Image.open(io.BytesIO(system.cat_file(name))).resize(
                        (224, 224), Image.Resampling.BILINEAR
                    )
                )
            return len(names) / (time.perf_counter() - start)

        def first_pass():
            shutil.rmtree(scratch / "cache", ignore_errors=True)
            start = time.perf_counter()
            data = unidata.torch.ImageDataset("s3://data/photos", cache=scratch / "cache").preprocess(224, 64)
            drain(data.data_loader)
            return len(data) / (time.perf_counter() - start)

        rates = report(
            "20 ms a request", "images/s", compare({"serial": serial, "unidata": first_pass}, 2), ["serial"]
        )
        verdict("first pass to a serial reader", rates["unidata"] / rates["serial"], 5)


class Many(unidata.torch.BaseDataset):
    def __len__(self):
        return 100_000_000

    def read(self, indices, context):
        return (indices,)


def many_indices():
    start = time.perf_counter()
    next(iter(loader := Many().loader(training=True)))
    print(f"100 million indices: first batch after {time.perf_counter() - start:.2f} s (target 2)")
    checkpoint, start = {**loader.state_dict(), "position": 73_000_000}, time.perf_counter()
    (resumed := Many().loader(training=True, rank=5, world_size=64)).load_state_dict(checkpoint)
    next(iter(resumed))
    print(f"100 million indices: resumed in mid-epoch after {time.perf_counter() - start:.2f} s (target 2)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_photos(photos := Path(scratch, "photos"), 3072)
        under_accelerate(photos, Path(scratch, "warm"))
        if shutil.which("weed"):
            from_s3(photos, Path(scratch))
        else:
            print("S3: absent, as SeaweedFS's `weed` is not on the path")
    many_indices()
