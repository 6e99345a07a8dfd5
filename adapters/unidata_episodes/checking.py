"""What can be wrong with a task table. An empty cell is refused when the table is opened."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from unidata.plugin import Array, Finding

if TYPE_CHECKING:
    from unidata_episodes.dataset import EpisodeDataset


def findings(
    data: "EpisodeDataset", shortfalls: Mapping[str, Array], labels: Array, facts: Mapping[str, Any]
) -> Iterator[Finding]:
    for number, (lack, tasks) in enumerate(shortfalls.items()):
        if tasks.any():
            policy = data.options.small_tasks
            served = policy == "drop" or (policy == "replace" and number == 2)
            remedy = "Lower shots and queries, or pass small_tasks='drop'."
            yield Finding(
                "warning" if served else "error",
                "small task",
                f"Tasks with {lack}: {tasks.sum()}.",
                data.tasks[tasks].tolist(),
                remedy,
            )
    starts = np.cumsum(data.task_rows) - data.task_rows
    if (alike := np.minimum.reduceat(labels, starts) == np.maximum.reduceat(labels, starts)).any():
        message = f"Tasks whose rows all have one label: {alike.sum()} of {len(data)}."
        remedy = "They teach nothing, and have no AUC. Check label=, or leave them out with set_split()."
        yield Finding(
            "error" if alike.all() else "warning", "one label", message, data.tasks[alike].tolist(), remedy
        )
    by_content: dict[int, list[str]] = {}
    for name, checksum in facts["tables"]:
        by_content.setdefault(checksum, []).append(name)
    if twice := [names for names in by_content.values() if len(names) > 1]:
        message = "The same table is given twice, so query rows are also in the support."
        yield Finding("error", "same table", message, twice, "Give each table once.")
