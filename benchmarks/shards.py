"""Shards from a disk and from S3 beside their usual readers, large indexes, and what filling the cache costs."""

import argparse
import io
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
import uuid
import zipfile
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

import shard_peers
import unidata.torch
from harness import compare, drain, in_fresh_process, report, verdict
from images import write_photos

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from s3_server import s3_server
from shard_writers import dataset_of, samples_in, write_parquet, write_tar, write_webdataset

PHOTOS, SHARDS, ROUNDS = 4096, 16, 3
DELAY_SECONDS = 0.02


def _serve(folder, shards, pipe):
    with s3_server(folder) as (relay, system):
        system.put(f"{shards}/", "data/", recursive=True)
        relay.delay = DELAY_SECONDS
        pipe.send({name: value for name, value in os.environ.items() if name.startswith("AWS_")})
        pipe.recv()


@contextmanager
def store_with(shards, folder):
    """The server has a process of its own, so that its relay does not take our GIL."""
    folder.mkdir()
    ours, its = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=_serve, args=(folder, shards, its))
    server.start()
    os.environ.update(ours.recv())
    try:
        yield
    finally:
        ours.send("stop")
        server.join()


def ours(source, cache):
    data = unidata.torch.ImageDataset(source, cache=cache())
    return data.preprocess(224, 64, ["random_resized_crop", "hflip"]).loader(training=True)


def race(title, peers, own, caches):
    """The first epoch counts from before the dataset is opened."""
    later = {name: [] for name in peers | own}

    def first_epoch(name, make):
        shutil.rmtree(caches, ignore_errors=True)
        os.sync()
        start = time.perf_counter()
        loader = make()
        count = sum(len(batch[0]) for batch in loader)
        rate = count / (time.perf_counter() - start)
        later[name].append(drain(loader, seconds=2))
        return rate

    runs = {name: partial(first_epoch, name, make) for name, make in (peers | own).items()}
    first = compare(runs, ROUNDS, warm_up=0)
    for occasion, rates, target in (
        ("first epoch", first, 2),
        ("later epochs", later, 10),
    ):
        medians = report(f"{title}, {occasion}", "images/s", rates, list(peers))
        for name in own:
            verdict(
                f"{name}, {title}, {occasion}", medians[name] / max(medians[peer] for peer in peers), target
            )


def against_peers(photos, scratch, places):
    samples, names = samples_in(photos)
    shards, caches = scratch / "shards", scratch / "caches"
    write_webdataset(shards / "tars", samples, SHARDS)
    dataset_of(samples, names).save_to_disk(scratch / "arrow")
    dataset = datasets.load_from_disk(scratch / "arrow")
    write_parquet(shards / "parquet", dataset, SHARDS, batch_size=100)
    with suppress(ImportError):
        shard_peers.write_litdata(
            samples, shards / "lit", sum(path.stat().st_size for path, _ in samples) // SHARDS
        )
    tars = sorted(path.name for path in (shards / "tars").iterdir())

    def cache():
        return str(caches / uuid.uuid4().hex)

    def contenders(root, tar_urls):
        peers = shard_peers.settings("WebDataset", shard_peers.web_dataset, tar_urls)
        if (shards / "lit").exists():
            peers |= shard_peers.settings("LitData", shard_peers.lit_data, f"{root}/lit", cache)
        return peers, {
            f"unidata on {form}": partial(ours, f"{root}/{form}", cache) for form in ("tars", "parquet")
        }

    peers, own = contenders(shards, [f"{shards}/tars/{name}" for name in tars])
    peers |= shard_peers.settings("datasets", shard_peers.hugging_face, dataset)
    if "disk" in places:
        race("from the disk", peers, own | {"unidata on a Dataset": partial(ours, dataset, cache)}, caches)
    if "s3" not in places:
        return
    if not shutil.which("weed"):
        print("S3: absent, as SeaweedFS's `weed` is not on the path")
        return
    with store_with(shards, scratch / "store"):
        import fsspec

        store = fsspec.filesystem("s3", config_kwargs={"signature_version": "s3v4"})
        peers, own = contenders("s3://data", [store.sign(f"data/tars/{name}", 86_400) for name in tars])
        peers |= shard_peers.settings(
            "datasets", shard_peers.hugging_face_stream, "s3://data/parquet/data/*.parquet"
        )
        race("from S3", peers, own, caches)


def filling(photos, scratch):
    def epoch(options, has_cache):
        shutil.rmtree(scratch / "filled", ignore_errors=True)
        os.sync()
        data = unidata.torch.ImageDataset(photos, cache=has_cache and scratch / "filled")
        return drain(data.preprocess(224, 64, options).loader(training=True))

    for options in (["hflip"], ["random_resized_crop", "hflip"]):
        runs = {"no cache": partial(epoch, options, False), "filling": partial(epoch, options, True)}
        rates = report(" and ".join(options), "images/s", compare(runs, 5), ["no cache"])
        verdict("filling the cache to no cache", rates["filling"] / rates["no cache"], 0.85)


def _open(source, cache):
    return len(unidata.ImageDataset(source, cache=cache))


def _open_and_read(source, cache):
    data = unidata.ImageDataset(source, cache=cache).preprocess(8, 64)
    return next(iter(data.loader(training=True, order="local"))).labels


def large_indexes(scratch):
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
        cache = scratch / "indexes"
        first, again = (in_fresh_process(_open, source, cache) for _ in range(2))
        batch = in_fresh_process(_open_and_read, source, cache)
        print(
            f"{name}, {again.result:,} images: first {first.seconds:.1f} s, {first.private_mb:.0f} MB private; again "
            f"{again.seconds:.2f} s, {again.resident_mb:.0f} MB; "
            f"to the first batch {batch.seconds:.1f} s, {batch.private_mb:.0f} MB private"
        )
        shutil.rmtree(cache, ignore_errors=True)
        return again

    for suffix, template in templates.items():
        for shards in (100, 1000):
            (folder := scratch / f"{suffix}{shards}").mkdir()
            for number in range(shards):
                os.link(template, folder / f"{number:04}.{suffix}")
            again = measure(suffix, folder)
        verdict("2 s to opening ten million again", 2 / again.seconds, 1)
        verdict("500 MB to its memory", 500 / again.resident_mb, 1)
    for count in (40_000, 400_000):
        with zipfile.ZipFile(scratch / "many.zip", "w") as archive:
            for number in range(count):
                archive.writestr(f"{number % 1000}/{number}.png", image)
        measure("zip", scratch / "many.zip")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="JPEGs in class folders; by default generated ones")
    parser.add_argument("parts", nargs="*", default=["disk", "s3", "filling", "indexes"])
    arguments = parser.parse_args()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # it would report each dataset that is loaded
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        photos = arguments.folder or scratch / "photos"
        if not arguments.folder and arguments.parts != ["indexes"]:
            write_photos(photos, PHOTOS)
        if places := {"disk", "s3"} & set(arguments.parts):
            against_peers(photos, scratch, places)
        if "filling" in arguments.parts:
            filling(photos, scratch)
        if "indexes" in arguments.parts:
            large_indexes(scratch)
