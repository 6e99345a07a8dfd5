import errno
import gc
import multiprocessing
import os
import time

import numpy as np
import pytest
from PIL import Image

from helpers import noise, pixels, write_images
from unidata import Cache, ImageDataset, vision

SIDE, COUNT = 31, 24


@pytest.fixture
def root(tmp_path):
    return write_images(tmp_path / "data", [f"a/{number:02}.bmp" for number in range(COUNT)])


@pytest.fixture
def reads(monkeypatch):
    paths = []
    monkeypatch.setattr(
        vision,
        "read_rgb",
        lambda path, *a, read=vision.read_rgb, **k: paths.append(path) or read(path, *a, **k),
    )
    return paths


def opened(root, side=SIDE, **options):
    return ImageDataset(root, **options).preprocess(side, 4, dtype="uint8")


def is_right(data):
    return np.array_equal(
        pixels(data), pixels(opened(data.dataset_dir, data.options.image_size, cache=False))
    )


def decodes(data, reads):
    reads.clear()
    pixels(data)
    return len(reads)


def test_each_file_is_decoded_once_across_epochs_and_runs(root, reads):
    data, before = opened(root), sorted(root.rglob("*"))
    assert [decodes(one, reads) for one in (data, data, opened(root), opened(root, 9))] == [
        COUNT,
        0,
        0,
        COUNT,
    ]
    assert is_right(data) and sorted(root.rglob("*")) == before


def test_a_changed_file_is_noticed_even_with_its_old_size_and_time(root, reads):
    data, path = opened(root), root / "a/03.bmp"
    pixels(data)
    old = path.stat()
    time.sleep(0.02)
    Image.fromarray(noise(seed=99)).save(path)
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert decodes(data, reads) == 1 and is_right(data)
    path.unlink()
    with pytest.raises(ValueError, match=r"03\.bmp"):
        pixels(data)


@pytest.mark.parametrize("seed", range(12))
def test_damage_never_gives_a_wrong_pixel(root, seed):
    data, rng = opened(root), np.random.default_rng(seed)
    pixels(data)
    ((path, status),) = data.cache.entries().items()
    os.utime(path, (0, 0))  # old enough for its records to be trusted once verified
    pixels(data)
    place = int(rng.integers(COUNT * 40 if seed % 2 else status.st_size))
    with path.open("r+b") as file:
        file.seek(place)
        file.truncate() if seed % 3 == 0 else file.write(rng.bytes(int(rng.integers(1, 300))))
    assert is_right(data) and is_right(opened(root))


def test_a_cleared_cache_does_no_harm(root):
    data = opened(root)
    next(iter(data.loader(threads=0)))
    for path in data.cache.entries():
        path.unlink()
    assert is_right(data)


def test_loading_goes_on_when_the_cache_cannot_be_written(root, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    assert is_right(opened(root, cache=tmp_path / "file/cache"))

    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "pwrite", full)
    data = opened(root)
    assert is_right(data) and is_right(data)


def test_a_large_dataset_caches_what_fits(root, reads, monkeypatch):
    monkeypatch.setenv("UNIDATA_CACHE_GB", "0.00003")
    data = opened(root)
    assert [decodes(data, reads) for _ in range(3)] == [COUNT, COUNT - 9, COUNT - 9]
    assert sum(status.st_size for status in data.cache.entries().values()) <= 30_000 and is_right(data)


def test_eviction_takes_the_oldest_idle_entry_and_nothing_else(root, reads, cache_folder):
    cache = Cache(cache_folder, budget_gb=240e-6)  # three entries
    (cache_folder / "notes.txt").write_text("mine")
    running = opened(root, 30, cache=cache)
    pixels(running)
    for side in (31, 32, 33):
        pixels(opened(root, side, cache=cache))
        gc.collect()
    again = [running, *(opened(root, side, cache=cache) for side in (33, 32, 31))]
    assert [decodes(data, reads) for data in again] == [0, 0, 0, COUNT]
    assert (cache_folder / "notes.txt").read_text() == "mine"


def keep_filling(root, seed):
    for side in range(20, 60):
        pixels(opened(root, side, seed=seed), training=True)


def test_processes_that_fill_at_once_and_are_killed_leave_only_right_pixels(root):
    pixels(opened(root, 8))
    fork = multiprocessing.get_context("fork")
    for delay in (0.02, 0.05, 0.1, 0.2):
        fillers = [fork.Process(target=keep_filling, args=(root, seed)) for seed in range(3)]
        for process in fillers:
            process.start()
        time.sleep(delay)
        for process in fillers:
            process.kill(), process.join()
    assert len(Cache().entries()) > 1 and all(is_right(opened(root, side)) for side in range(20, 60))


def test_records_are_found_by_file(root, reads):
    running = opened(root)
    pixels(running)
    for added in (
        ["a/000.bmp"],
        [f"b/{number}.bmp" for number in range(200)],
    ):  # the second outgrows the index
        write_images(root, added)
        assert [decodes(opened(root), reads) for _ in range(2)] == [len(added), 0]
    (root / "a/05.bmp").rename(root / "05.gone")
    listed = opened(sorted(root.glob("*/*.bmp"), reverse=True) * 2)
    assert decodes(opened(root), reads) == decodes(listed, reads) == 0 and is_right(opened(root))
    assert np.array_equal(pixels(listed)[:224], pixels(opened(root, cache=False))[::-1])
    assert np.array_equal(running.get_batch().images, opened(root).select(range(1, 5)).get_batch().images)
    (entry,) = running.cache.entries()
    assert entry.name.startswith("images-data-")


def test_a_full_entry_outlasts_a_chmod(root, reads, monkeypatch):
    monkeypatch.setenv("UNIDATA_CACHE_GB", "0.000073")
    data = opened(root)
    assert [decodes(data, reads) for _ in range(2)] == [COUNT, 0]
    time.sleep(0.02)
    for path in root.glob("a/*"):
        path.chmod(0o600)
    assert [decodes(data, reads) for _ in range(2)] == [COUNT, 0] and is_right(data)


def test_a_full_entry_gives_way_once_it_is_idle_and_its_files_are_gone(root, reads, monkeypatch):
    monkeypatch.setenv("UNIDATA_CACHE_GB", "0.000073")
    running = opened(root)
    pixels(running)
    (root / "a").rename(root / "b")
    assert [decodes(opened(root), reads) for _ in range(2)] == [COUNT, COUNT]
    del running
    gc.collect()
    assert [decodes(opened(root), reads) for _ in range(2)] == [COUNT, 0]


def test_a_dataset_for_each_image_leaves_few_entries_and_the_large_one(root, tmp_path, reads):
    pixels(opened(root))
    for number in range(300):
        pixels(opened(write_images(tmp_path / str(number), ["photo.bmp"])), threads=0)
        if number % 50 == 0:
            gc.collect()
    assert len(Cache().entries()) <= 256 and decodes(opened(root), reads) == 0


def test_crops_share_their_originals_across_interpolations(root, reads):
    for interpolation, decoded in (("bilinear", COUNT), ("bicubic", 0)):
        reads.clear()
        data = ImageDataset(root).preprocess(8, add_aug="random_resized_crop", interpolation=interpolation)
        pixels(data, training=True)
        assert len(reads) == decoded


def test_an_entry_only_grows_where_its_size_is_reported_late(root, reads, monkeypatch):
    """As on a network file system, whose clients remember a size for some seconds."""
    data = opened(root)
    pixels(data.select(range(4)))
    ((path, early),) = data.cache.entries().items()
    pixels(data.select(range(4, 20)))
    late_size, fstat = path.stat().st_size, os.fstat
    with monkeypatch.context() as patch:
        patch.setattr(
            os, "fstat", lambda file: early if os.path.samestat(fstat(file), early) else fstat(file)
        )
        pixels(data.select([20]))
    assert path.stat().st_size > late_size and decodes(data, reads) == 3 and is_right(data)
