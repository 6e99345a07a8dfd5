"""Generated sample data: ads that each appeal to another taste, so that a model must adapt to them."""

from pathlib import Path

import numpy as np


def write_ads(folder: Path, ads: int = 30, fewest_rows: int = 20) -> Path:
    """Write `ads.parquet` into `folder`, and return its path."""
    import pandas as pd

    rng = np.random.default_rng(0)
    ad = rng.permutation(np.repeat(np.arange(ads), rng.integers(fewest_rows, fewest_rows + 200, ads)))
    taste = rng.normal(size=(len(ad), 6)).astype(np.float32)
    appeal = rng.normal(size=(ads, 6))
    table = {
        "ad": ad + 100,
        "click": ((taste * appeal[ad]).sum(axis=1) + rng.logistic(0, 0.4, len(ad)) > 0.5).astype(int),
        "taste": list(taste),
        "age": rng.integers(18, 70, len(ad)),
        "city": [f"city {number}" for number in ad // 3 + rng.integers(0, 4, len(ad))],
        "topics": [rng.integers(1, 50, length) for length in rng.integers(0, 4, len(ad))],
    }
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(table).to_parquet(folder / "ads.parquet")
    return folder / "ads.parquet"
