"""The figure of `show`: the tasks' sizes, and what some episodes are made of."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unidata.plugin import SPLIT_COLOURS, Array, Indices, printable
from unidata_episodes.opening.table import TaskTable
from unidata_episodes.options import EpisodeOptions
from unidata_episodes.reading.episodes import EpisodeBatch

_COLOURS = {
    "support, label 0": "#9ecae1",
    "support, above 0": "#08519c",
    "query, label 0": "#fdd0a2",
    "query, above 0": "#d94801",
}
_MOST_LETTERS = 20  # a longer name of a task would crowd out the bars


def draw(
    figure: Figure,
    table: TaskTable,
    options: EpisodeOptions,
    splits: Sequence[str | None],
    episodes: Sequence[EpisodeBatch],
    ids: Indices,
) -> None:
    """Draw both panels. `splits` names each task's split, and `ids` has the task of each episode."""
    figure.set_size_inches(9, 3.8)
    left, right = figure.subplots(1, 2)
    _draw_task_sizes(left, table.rows, splits, None if table.two_stage else options.rows_in_an_episode)
    _draw_episodes(right, episodes, table.tasks[ids])
    for axes in (left, right):
        axes.legend(ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.15))


def _draw_task_sizes(axes: Axes, rows: Indices, splits: Sequence[str | None], needed: int | None) -> None:
    order = np.argsort(-rows, kind="stable")
    edges = np.arange(len(rows) + 1) + 0.5
    sorted_splits = np.array(splits)[order]
    for split, colour in SPLIT_COLOURS.items():
        is_in_split = sorted_splits == split
        if is_in_split.any():
            heights = np.where(is_in_split, rows[order], 0)
            axes.stairs(heights, edges, fill=True, color=colour, linewidth=0, label=split or "no split")
    if needed is not None:
        axes.axhline(needed, color="#333333", linestyle="--", linewidth=0.8, label="rows in an episode")
    axes.set(title="Task sizes", xlabel="tasks, largest first", ylabel="rows", xmargin=0.01)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_episodes(axes: Axes, episodes: Sequence[EpisodeBatch], tasks: Array) -> None:
    counts = [_row_counts(episode) for episode in episodes]
    places = range(len(episodes))
    starts = np.zeros(len(episodes))
    for part, colour in _COLOURS.items():
        widths = [count[part] for count in counts]
        axes.barh(places, widths, left=starts, color=colour, label=part)
        starts = starts + widths
    axes.set_yticks(places, [printable(task)[:_MOST_LETTERS] for task in tasks], parse_math=False)
    axes.set(title="Episodes", xlabel="rows", ylabel="task")
    axes.invert_yaxis()


def _row_counts(episode: EpisodeBatch) -> dict[str, int]:
    counts = {}
    for name, labels in (("support", episode.support_y), ("query", episode.query_y)):
        positives = int(np.count_nonzero(labels > 0))
        counts[f"{name}, label 0"] = len(labels) - positives
        counts[f"{name}, above 0"] = positives
    return counts
