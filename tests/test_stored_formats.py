"""What users stored with a release opens in every later one. Add files for a new version; never rewrite one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unidata
from helpers import save, write_pairs

STORED = Path(__file__).parent / "stored"


def pattern(*shape):
    """Fixed by arithmetic, and saved without compression, so that no library's version changes it."""
    return (np.arange(np.prod(shape)) ** 2 % 251).reshape(shape).astype(np.uint8)


def opened(kind, folder, version):
    if kind == "arrays":  # version 1 has enough rows for the order of a large split
        return unidata.ArrayDataset(pattern(40_000 if version == 1 else 60, 2))
    if kind == "traffic":
        return unidata.TrafficDataset(pattern(90, 3, 2), 4, 2, steps_per_day=24)
    if kind == "episodes":
        rows = np.arange(200)
        table = pd.DataFrame(
            {"task": rows % 10, "y": rows % 3 // 2, "row": rows, "word": [f"w{n % 7}" for n in rows]}
        )
        return unidata.EpisodeDataset(table, "task", "y", ["row", "word"])
    for number, picture in enumerate(pattern(20, 8, 8, 3)):
        if kind == "images":
            save(folder / f"{'ab'[number % 2]}/{number}.bmp", picture)
        else:
            for role, pixels in {"A": picture, "B": picture[::-1], "label": picture[..., 0] // 128}.items():
                save(folder / role / f"{number}.bmp", pixels)
    return unidata.ImageDataset(folder) if kind == "images" else unidata.ChangeDataset(folder, 4)


def next_batch(data, checkpoint):
    loader = data.loader("train", with_ids=True)
    loader.load_state_dict(checkpoint)
    first, *_, ids = next(iter(loader))
    return {
        "ids": ids.tolist(),
        "first values": first.reshape(len(ids), -1)[:, :3].astype(float).round(4).tolist(),
    }


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", unidata.kinds())
def test_a_stored_run_goes_on_with_the_same_batch(kind, version, tmp_path):
    stored = json.loads((STORED / f"{kind}-{version}-checkpoint.json").read_text())
    data = opened(kind, tmp_path, version).load_state(STORED / f"{kind}-{version}-state.json")
    batch = next_batch(data, stored["checkpoint"])
    assert batch["ids"] == stored["ids"]
    assert np.allclose(batch["first values"], stored["first values"], atol=1e-3)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", unidata.kinds())
def test_stored_state_serves_new_data_and_saves_again(kind, version, tmp_path):
    path = STORED / f"{kind}-{version}-state.json"
    whole = opened(kind, tmp_path / "data", version).load_state(path)
    opened(kind, tmp_path / "data", version).load_state(path, split=False).save_state(tmp_path / "again.json")
    new = opened(kind, tmp_path / "data", version).load_state(tmp_path / "again.json").shuffle_split(seed=1)
    assert new.fitted == whole.fitted and new.options == whole.options


@pytest.mark.parametrize("kind", unidata.kinds())
def test_version_2_keeps_its_groups_and_its_given_test_set(kind, tmp_path):
    """Each file was saved with a given test set, and with `groups=indices // 2`."""
    data = opened(kind, tmp_path, 2).load_state(STORED / f"{kind}-2-state.json")
    test = data.test_indices.tolist()
    for seed in range(5):
        data.shuffle_split(0.6, 0.4, seed=seed)
        assert data.test_indices.tolist() == test
        assert not set(data.train_indices // 2) & set(data.validation_indices // 2)


def test_a_version_1_split_that_cuts_scenes_loads_with_a_warning(tmp_path):
    """Its release took each of these pairs for a scene."""
    cities = ["paris", "new york", "abu_dhabi", "lyon", "beihai"]
    masks = {f"{city}_{tile}": np.eye(8, dtype=np.uint8) * 255 for city in cities for tile in range(4)}
    data = unidata.ChangeDataset(write_pairs(tmp_path, masks, ".bmp", np.zeros((8, 8, 3), np.uint8)))
    with pytest.warns(UserWarning, match="which leaks"):
        data.load_state(STORED / "change-1-state-by-pair.json")
    assert data.validation_indices.tolist() == [2, 7, 11, 15, 16, 18]
