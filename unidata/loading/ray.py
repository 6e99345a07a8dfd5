"""An epoch as a lazy Ray dataset, whose tasks do the reading."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unidata.loading.batches import fields_by_name
from unidata.loading.loader import Plan
from unidata.loading.reader import Reader
from unidata.sampling.orders import Order
from unidata.sampling.schedule import Step
from unidata.support.extras import needing_extra
from unidata.support.types import Array

with needing_extra("ray"):
    import ray.data

_MOST_BLOCKS = 1000


def to_ray(plan: Plan) -> Any:
    """The next epoch of `plan`, as a `ray.data.Dataset`."""
    current = plan.tracker.begin()
    plan.tracker.confirm(current)
    plan.tracker.end(current)
    schedule = plan.schedule
    epoch = _Epoch(plan.reader, schedule.order, current.start.epoch)
    positions = ray.data.range(schedule.order.length, override_num_blocks=min(len(schedule), _MOST_BLOCKS))
    return positions.map_batches(epoch.read, batch_size=schedule.batch_size)


@dataclass(frozen=True)
class _Epoch:
    reader: Reader
    order: Order
    number: int

    def read(self, rows: dict[str, Array]) -> dict[str, object]:
        positions = np.array(rows["id"])
        runs = np.split(positions, np.flatnonzero(np.diff(positions) != 1) + 1)
        items = np.concatenate([self.order.items(self.number, int(run[0]), int(run[-1]) + 1) for run in runs])
        columns = _columns(self.reader.read(Step(items, positions, self.number)))
        own_columns = {"ids": self.reader.indices[items], "position": positions}
        if taken := sorted(columns.keys() & own_columns.keys()):
            raise ValueError(f"to_ray adds the columns {taken}, but the batch has such fields. Rename them.")
        return columns | own_columns


def _columns(batch: object, prefix: str = "") -> dict[str, object]:
    """Ray's columns are flat, so a field inside another is called `outer.inner`."""
    columns: dict[str, object] = {}
    for name, field in fields_by_name(batch).items():
        if isinstance(field, tuple | dict):
            columns |= _columns(field, f"{prefix}{name}.")
        else:
            columns[f"{prefix}{name}"] = field
    return columns
