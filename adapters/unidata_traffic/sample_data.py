"""Generated sample data: road speeds with rush hours, and a few missing readings."""

from pathlib import Path

import numpy as np

_STEPS_PER_HOUR = 4
_STEPS_PER_DAY = 24 * _STEPS_PER_HOUR
_RUSH_HOURS = (8, 17)
_FREE_SPEED = 65
_MISSING_SHARE = 0.01


def write_speeds(folder: Path, days: int = 4, sensors: int = 8) -> Path:
    """Write `speeds.npz` in `folder`, with a step of 15 minutes, and return its path."""
    rng = np.random.default_rng(0)
    hours = np.arange(days * _STEPS_PER_DAY)[:, None] % _STEPS_PER_DAY / _STEPS_PER_HOUR
    congestion = np.zeros((len(hours), sensors))
    for rush_hour in _RUSH_HOURS:
        hours_from_peak = hours - rush_hour - rng.normal(0, 0.5, sensors)
        congestion += np.exp(-(hours_from_peak**2) / 2)
    slowdown = rng.uniform(15, 40, sensors) * congestion
    speeds = _FREE_SPEED - slowdown + rng.normal(0, 1.5, congestion.shape)
    speeds[rng.random(speeds.shape) < _MISSING_SHARE] = np.nan
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "speeds.npz", data=speeds)
    return folder / "speeds.npz"
