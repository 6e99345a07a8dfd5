"""What ranks fetch from a real S3 server, and what their caches keep."""

import io
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from s3_server import s3_server
from shard_writers import dataset_of, write_parquet, write_webdataset
from unidata import Cache, ImageDataset
from unidata.testing.tools import epoch

pytestmark = pytest.mark.xdist_group("s3 shards")

SHARDS, IN_A_SHARD, CLASSES = 256, 8, 128
PHOTO_BYTES = 110_000  # as in ImageNet


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed")
    root = tmp_path_factory.mktemp("shards")
    rng = np.random.default_rng(0)
    samples = []
    for number in range(SHARDS * IN_A_SHARD):
        label = number * CLASSES // (SHARDS * IN_A_SHARD)
        Image.fromarray(rng.integers(0, 256, (8, 8, 3), np.uint8)).save(file := io.BytesIO(), "JPEG")
        path = root / f"files/{label:03}/{number:04}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.getvalue() + rng.bytes(PHOTO_BYTES))  # a decoder stops at the image's end
        samples.append((path, label))
    write_webdataset(root / "tars", samples, SHARDS)
    write_parquet(root / "parquet", dataset_of(samples, [f"c{n}" for n in range(CLASSES)]), SHARDS)
    for label in range(16, CLASSES):
        shutil.rmtree(root / f"files/{label:03}")
    shutil.make_archive(root / "files", "zip", root / "files")
    with s3_server(tmp_path_factory.mktemp("s3")) as (relay, system):
        system.put(f"{root}/", "data/", recursive=True)
        relay.root = root
        yield relay
    shutil.rmtree(root)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def opened(form, cache, size=8):
    return ImageDataset(f"s3://data/{form}", cache=cache).preprocess(size, 32)


def loader_of(data, rank, ranks, **options):
    return data.loader(training=True, rank=rank, world_size=ranks, with_ids=True, **options)


@pytest.mark.parametrize("form", ["tars", "parquet"])
def test_each_of_four_machines_fetches_its_quarter_once(s3, form, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "4")
    datasets, epochs = [], []
    for rank in range(4):
        before = s3.sent
        datasets.append(opened(form, tmp_path / str(rank)))
        for_the_index = s3.sent - before
        loader = loader_of(datasets[-1], rank, 4)
        epochs.append(list(loader))
        requests = s3.requests
        assert len([*loader, *loader]) == 2 * len(loader) and s3.requests == requests
        quarter = size_of(s3.root / form) / 4
        assert s3.sent - before - for_the_index < 1.03 * quarter and for_the_index < 0.18 * quarter

    def classes_in_a_step(by_rank):
        return np.mean(
            [len({label for batch in step for label in batch.labels}) for step in zip(*by_rank, strict=True)]
        )

    local_copy = ImageDataset(s3.root / form).preprocess(8, 32)
    assert classes_in_a_step(epochs) >= 0.9 * classes_in_a_step(
        [loader_of(local_copy, rank, 4) for rank in range(4)]
    )

    seen = []
    for rank, data in enumerate(datasets):
        loader = loader_of(data, rank, 4, epoch=3)
        batches = iter(loader)
        seen += [index for _ in range(5) for index in next(batches).ids.tolist()]
        checkpoint = loader.state_dict()
    for rank, data in enumerate(datasets[:3]):
        loader = loader_of(data, rank, 3)
        loader.load_state_dict(checkpoint)
        seen += [index for batch in loader for index in batch.ids.tolist()]
    assert Counter(seen) == Counter(range(SHARDS * IN_A_SHARD))


@pytest.mark.parametrize("form", ["tars", "parquet", "files", "files.zip"])
def test_bytes_are_kept_before_pixels(s3, form, tmp_path):
    source_bytes = size_of(s3.root / form.removesuffix(".zip"))
    cache = Cache(tmp_path, 1.2 * source_bytes / 1e9)
    before = s3.sent
    data = opened(form, cache, size=160)
    assert epoch(data, "all") == epoch(ImageDataset(s3.root / form, cache=False).preprocess(160, 32), "all")
    assert s3.sent - before < 1.1 * source_bytes
    requests = s3.requests
    epoch(data, "all")
    assert s3.requests == requests
    pixels = sum(entry.st_size for path, entry in cache.entries().items() if path.name.startswith("images"))
    assert 0.1 * source_bytes < pixels < 0.2 * source_bytes


@pytest.mark.parametrize("form", ["tars/train-00000{0..7}.tar", "parquet/data/train-0000*", "files.zip"])
def test_without_a_cache_an_epoch_fetches_about_its_images(s3, form):
    data = opened(form, False)
    list(data.loader(training=True))
    before = s3.sent
    list(data.loader(training=True, threads=8))
    assert s3.sent - before < 1.05 * len(data) * PHOTO_BYTES


def test_each_thread_has_sixteen_requests_under_way(s3, monkeypatch):
    data = opened("files", False)
    monkeypatch.setattr(s3, "delay", 0.5)
    s3.most_waiting = 0
    list(data.loader(threads=4))
    assert s3.most_waiting == 64


def test_a_manifest_needs_no_right_to_list(s3, tmp_path, monkeypatch):
    rows = [f"s3://data/files/000/{number:04}.jpg,a\n" for number in range(16)]
    (tmp_path / "list.csv").write_text("path,label\n" + "".join(rows))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")
    with pytest.raises(ConnectionError, match="was refused"):
        ImageDataset("s3://data/files")
    assert len(ImageDataset(tmp_path / "list.csv").get_batch().images) == 16


def test_the_ranks_of_a_machine_share_one_listing(s3, monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setenv("MASTER_PORT", "29500")

    def requests_of_a_rank():
        before = s3.requests
        program = "import unidata; assert len(unidata.ImageDataset('s3://data/files')) == 256"
        subprocess.run([sys.executable, "-c", program], check=True)
        return s3.requests - before

    first, second = requests_of_a_rank(), requests_of_a_rank()
    monkeypatch.setenv("MASTER_PORT", "29501")
    assert second < first == requests_of_a_rank()
