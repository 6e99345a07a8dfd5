"""A split as a lazy Ray dataset, whose tasks do the reading."""

from typing import Any

import numpy as np
import ray.data

from unidata.loading import DataLoader
from unidata.sampling import Step


def _columns(batch: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(batch, tuple | dict):
        return {prefix or "item": batch}
    names = getattr(batch, "_fields", None) or [f"x{number}" for number in range(len(batch))]
    fields = batch.items() if isinstance(batch, dict) else zip(names, batch, strict=True)
    return {
        k: v for name, field in fields for k, v in _columns(field, f"{prefix}.{name}".lstrip(".")).items()
    }


def to_ray(loader: DataLoader) -> Any:
    """The loader's next epoch."""
    subset, order, epoch = loader.dataset, loader.schedule.order, loader.schedule.begin().epoch

    def read(rows: dict[str, Any]) -> dict[str, Any]:
        positions = np.array(rows["id"])
        runs = np.split(positions, np.flatnonzero(np.diff(positions) != 1) + 1)
        items = np.concatenate([order.items(epoch, run[0], run[-1] + 1) for run in runs])
        return _columns(subset.read(Step(items, positions, epoch))) | {
            "ids": subset.indices[items],
            "position": positions,
        }

    blocks = min(len(loader), 1000)
    return ray.data.range(order.length, override_num_blocks=blocks).map_batches(
        read, batch_size=loader.batch_size
    )
