"""Shards from a disk and from S3 beside their usual readers, large indexes, and what filling the cache costs."""

import io
import os
import shutil
import sys
import tempfile
import zipfile
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

import shard_peers
import unidata.torch
from harness import main, record, verdict
from images import CROP
from peers import at_several_settings
from photos import photos_of
from races import Own, race
from store import store_with
from timing import Passes, in_fresh_process

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from shard_writers import dataset_of, samples_in, write_parquet, write_tar, write_webdataset

SHARDS = 8
PHOTOS = 768


@cache
def written_shards(setting):
    """The folder of the tars, the Parquet files and LitData's chunks, and a `Dataset` of the same photos."""
    samples, names = samples_in(photos_of(setting, PHOTOS))
    shards = setting.scratch / "shards"
    write_webdataset(shards / "tars", samples, SHARDS)
    dataset_of(samples, names).save_to_disk(setting.scratch / "arrow")
    dataset = datasets.load_from_disk(setting.scratch / "arrow")
    write_parquet(shards / "parquet", dataset, SHARDS, batch_size=100)
    with suppress(ImportError):
        chunk_bytes = sum(path.stat().st_size for path, _ in samples) // SHARDS
        shard_peers.write_litdata(samples, shards / "lit", chunk_bytes)
    return shards, dataset


def ours(source, new_cache):
    data = unidata.torch.ImageDataset(source, cache=new_cache())
    return data.preprocess(224, 64, CROP).loader(training=True)


def against_peers(place, setting, root, tar_urls, more_peers):
    """Each pass of a first epoch opens the dataset anew, with an empty cache."""
    caches = setting.scratch / "caches"
    caches.mkdir()
    new_cache = partial(tempfile.mkdtemp, dir=caches)
    rivals = {
        **at_several_settings("WebDataset", shard_peers.web_dataset, tar_urls),
        **at_several_settings("LitData", shard_peers.lit_data, f"{root}/lit", new_cache),
        **more_peers,
    }
    own = {Own(name): partial(ours, f"{root}/{name.lower()}", new_cache) for name in ("tars", "Parquet")}

    def anew(makers):
        return {name: partial(Passes, make) for name, make in makers.items()}

    first = dict.fromkeys(["tars", "Parquet"], 2)
    race("shards", f"a first epoch from {place}", "images/s", 1, anew(rivals), anew(own), targets=first)
    race("shards", f"later epochs from {place}", "images/s", 1, rivals, own, targets=dict.fromkeys(first, 10))
    shutil.rmtree(caches)


def disk(setting):
    shards, dataset = written_shards(setting)
    tars = sorted(map(str, (shards / "tars").iterdir()))
    against_peers(
        "the disk", setting, shards, tars, at_several_settings("datasets", shard_peers.hugging_face, dataset)
    )


def s3(setting):
    import fsspec

    if not shutil.which("weed"):
        print("S3 is left out, as SeaweedFS's `weed` is not on the path.")
        return
    shards, _ = written_shards(setting)
    with store_with(shards, setting.scratch / "store"):
        store = fsspec.filesystem("s3", config_kwargs={"signature_version": "s3v4"})
        urls = [store.sign(f"data/tars/{path.name}", 86_400) for path in sorted((shards / "tars").iterdir())]
        streams = at_several_settings(
            "datasets", shard_peers.hugging_face_stream, "s3://data/parquet/data/*.parquet"
        )
        against_peers("S3", setting, "s3://data", urls, streams)


def filling(setting):
    def epoch(has_cache):
        folder = has_cache and tempfile.mkdtemp(dir=setting.scratch)
        data = unidata.torch.ImageDataset(photos_of(setting), cache=folder)
        return data.preprocess(224, 64, CROP).loader(training=True)

    rivals = {"ourselves with no cache": partial(Passes, partial(epoch, False))}
    own = {Own(): partial(Passes, partial(epoch, True))}
    race(
        "costs", "the epoch that fills the cache", "images/s", setting.rounds, rivals, own, targets={"": 0.85}
    )


def _open(source, cache):
    return len(unidata.ImageDataset(source, cache=cache))


def _open_and_read(source, cache):
    data = unidata.ImageDataset(source, cache=cache).preprocess(8, 64)
    return next(iter(data.loader(training=True, order="local"))).labels


def _indexes(scratch, shard_count, zipped_count):
    """Each shard has 10,000 images of one pixel. They are links to one file, which an index cannot tell."""
    Image.new("RGB", (1, 1)).save(file := io.BytesIO(), "PNG")
    image, in_a_shard = file.getvalue(), 10_000
    members = {
        f"{n:07}.{end}": own
        for n in range(in_a_shard)
        for end, own in (("png", image), ("cls", str(n % 1000)))
    }
    templates = {"tar": write_tar(scratch / "one.tar", members), "parquet": scratch / "one.parquet"}
    table = pa.table(
        {
            "image": [{"bytes": image, "path": f"{n:07}.png"} for n in range(in_a_shard)],
            "label": np.arange(in_a_shard) % 1000,
        }
    )
    pq.write_table(table, templates["parquet"], row_group_size=1000)

    def measure(name, source):
        folder = scratch / "indexes"
        first = in_fresh_process(_open, source, folder)
        again = in_fresh_process(_open, source, folder)
        batch = in_fresh_process(_open_and_read, source, folder)
        cells = {"first opening": str(first), "opening again": str(again), "to the first batch": str(batch)}
        record("indexes", {"source": f"{again.result:,} images in {name}", **cells})
        shutil.rmtree(folder, ignore_errors=True)
        return again

    for suffix, template in templates.items():
        folder = scratch / f"{suffix}{shard_count}"
        folder.mkdir()
        for number in range(shard_count):
            os.link(template, folder / f"{number:04}.{suffix}")
        again = measure(f".{suffix} shards", folder)
        verdict("2 s to opening again", 2 / again.seconds, 1)
    with zipfile.ZipFile(scratch / "many.zip", "w") as archive:
        for number in range(zipped_count):
            archive.writestr(f"{number % 1000}/{number}.png", image)
    measure("a zip", scratch / "many.zip")


def indexes(setting):
    _indexes(setting.scratch, shard_count=100, zipped_count=40_000)


def ten_million(setting):
    _indexes(setting.scratch, shard_count=1000, zipped_count=400_000)


if __name__ == "__main__":
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # it would report each dataset that is loaded
    main(__doc__, [disk, s3, filling, indexes], on_request=[ten_million])
