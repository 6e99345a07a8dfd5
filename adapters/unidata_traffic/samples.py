"""Generated sample data: road speeds with rush hours, and a few missing readings."""

from pathlib import Path

import numpy as np


def write_speeds(folder: Path, days: int = 4, sensors: int = 8) -> Path:
    rng = np.random.default_rng(0)
    hours = np.arange(days * 96)[:, None] % 96 / 4
    rush = sum(np.exp(-((hours - peak - rng.normal(0, 0.5, sensors)) ** 2) / 2) for peak in (8, 17))
    speeds = 65 - rng.uniform(15, 40, sensors) * rush + rng.normal(0, 1.5, (len(hours), sensors))
    speeds[rng.random(speeds.shape) < 0.01] = np.nan
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "speeds.npz", data=speeds)
    return folder / "speeds.npz"
