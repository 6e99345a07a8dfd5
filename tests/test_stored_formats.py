"""What users stored with a release opens in every later one. Add files for a new version; never rewrite one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unidata
from helpers import save

STORED = Path(__file__).parent / "stored"


def pattern(*shape):
    """Fixed by arithmetic, and saved without compression, so that no library's version changes it."""
    return (np.arange(np.prod(shape)) ** 2 % 251).reshape(shape).astype(np.uint8)


def opened(kind, folder):
    if kind == "arrays":
        return unidata.ArrayDataset(pattern(40_000, 2))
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


@pytest.mark.parametrize("kind", unidata.kinds())
def test_version_1_goes_on_with_the_same_batch(kind, tmp_path):
    stored = json.loads((STORED / f"{kind}-1-checkpoint.json").read_text())
    batch = next_batch(
        opened(kind, tmp_path).load_state(STORED / f"{kind}-1-state.json"), stored["checkpoint"]
    )
    assert batch["ids"] == stored["ids"] and np.allclose(
        batch["first values"], stored["first values"], atol=1e-3
    )
