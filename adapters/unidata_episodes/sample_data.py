"""Generated sample data: tasks that differ in taste, so that a model must adapt to them."""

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


def write_ratings(folder: Path, users: int = 1500, items: int = 300) -> Path:
    """Write `ratings.csv`, `users.csv` and `items.csv` into `folder`. Each user has a taste of their own in genres."""
    import pandas as pd

    rng = np.random.default_rng(0)
    genres, jobs = ["comedy", "crime", "drama", "fantasy", "western"], ["artist", "clerk", "farmer", "nurse"]
    job, age = rng.integers(0, len(jobs), users), rng.integers(18, 70, users)
    genre, price = rng.integers(0, len(genres), items), rng.uniform(2, 20, items).round(2)
    taste = rng.normal(0, 0.5, (len(jobs), len(genres)))[job] + rng.normal(0, 0.7, (users, len(genres)))

    user = rng.permutation(np.repeat(np.arange(users), 12 + rng.geometric(1 / 25, users)))
    item = rng.integers(0, items, len(user))
    liking = 3 + taste[user, genre[item]] + (age[user] - 44) / 50 - (price[item] - 11) / 20
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        rng.integers(0, 365 * 24 * 60, len(user)), unit="min"
    )
    rating = (2 * (liking + rng.normal(0, 0.3, len(user)))).round().clip(2, 10) / 2
    tables = {
        "ratings": {"user_id": user, "item_id": item, "rating": rating, "timestamp": times},
        "users": {"user_id": np.arange(users), "age": age, "job": np.array(jobs)[job]},
        "items": {"item_id": np.arange(items), "genre": np.array(genres)[genre], "price": price},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
    return folder
