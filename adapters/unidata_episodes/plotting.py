"""The tasks' sizes, and what some episodes are made of."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from unidata.plugin import SPLIT_COLOURS, Indices, printable, split_of_each_sample

if TYPE_CHECKING:
    from unidata_episodes.dataset import EpisodeDataset


def draw(data: "EpisodeDataset", figure: Any, samples: Sequence[Any], ids: Indices) -> None:
    figure.set_size_inches(9, 3.8)
    sizes, episodes = figure.subplots(1, 2)
    order, edges = np.argsort(-data.task_rows, kind="stable"), np.arange(len(data) + 1) + 0.5
    splits, rows = np.array(split_of_each_sample(data))[order], data.task_rows[order]
    for split, colour in SPLIT_COLOURS.items():
        if (own := splits == split).any():
            sizes.stairs(rows * own, edges, fill=True, color=colour, linewidth=0, label=split or "no split")
    if not data.two_stage:
        needed = data.options.shots + data.options.queries
        sizes.axhline(needed, color="#333333", linestyle="--", linewidth=0.8, label="rows in an episode")
    sizes.set(title="Task sizes", xlabel="tasks, largest first", ylabel="rows", xmargin=0.01)
    sizes.xaxis.set_major_locator(MaxNLocator(integer=True))
    sizes.legend(ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.15))

    left = np.zeros(len(samples))
    for part, colours in (("support", ("#9ecae1", "#08519c")), ("query", ("#fdd0a2", "#d94801"))):
        for positive, colour in enumerate(colours):
            counts = [np.count_nonzero((getattr(sample, f"{part}_y") > 0) == positive) for sample in samples]
            episodes.barh(
                range(len(samples)),
                counts,
                left=left,
                color=colour,
                label=f"{part}, {('label 0', 'above 0')[positive]}",
            )
            left += counts
    episodes.set_yticks(
        range(len(samples)), [printable(task)[:20] for task in data.tasks[ids]], parse_math=False
    )
    episodes.set(title="Episodes", xlabel="rows", ylabel="task")
    episodes.invert_yaxis()
    episodes.legend(ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.15))
