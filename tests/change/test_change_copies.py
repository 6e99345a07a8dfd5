"""Copies among pairs, as published sets have them."""

import cv2
import numpy as np

from helpers import save
from unidata import ChangeDataset


def land(seed):
    rng = np.random.default_rng(seed)
    layers = [cv2.resize(rng.random((cells, cells)), (64, 64)) for cells in (6, 12, 24)]
    return (sum(layers) * 3000).astype(np.uint16)


def write(root, pairs):
    for name, dates in pairs.items():
        split, _, stem = name.partition("/")
        for folder, image in zip(("A", "B", "label"), (*dates, np.eye(64, dtype=np.uint8)), strict=True):
            save(root / split / folder / f"{stem}.tif", np.ascontiguousarray(image))
    return root


def test_turned_pairs_and_shared_dates_leak(tmp_path):
    pairs = {f"train/{name}": (land(2 * number), land(2 * number + 1)) for number, name in enumerate("abcde")}
    pairs["test/turned"] = tuple(map(np.rot90, pairs["train/a"]))
    pairs["test/later"] = (pairs["train/b"][1], land(50))
    pairs["test/unchanged"] = (land(60), land(60))
    data = ChangeDataset(write(tmp_path, pairs))
    report = data.check()
    (leak,) = report.errors
    assert [[data.names[index] for index in own] for own in leak.indices] == [["later", "b"], ["turned", "a"]]
    assert {data.names[index] for index in set(range(len(data))) - set(report.sound)} == {"a", "b"}
    assert len(report.show().axes) == 4
    assert not data.select(report.sound).check().errors
    assert not data.shuffle_split(0.5, 0.5, groups=report.groups, resplit=True).check().errors


def test_a_turned_pair_leaks_also_where_its_tiles_lie_elsewhere(tmp_path):
    pairs = {f"train/{name}": (land(2 * number), land(2 * number + 1)) for number, name in enumerate("abc")}
    pairs["test/turned"] = tuple(map(np.rot90, pairs["train/a"]))
    data = ChangeDataset(write(tmp_path, pairs), tile_size=24)
    repaired = data.select(data.check().sound)
    assert sorted(repaired.names) == ["b", "c", "turned"] and repaired.split_sizes == {"train": 18, "test": 9}
