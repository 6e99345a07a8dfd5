"""The figure of `show`: the tasks' sizes, and what some episodes are made of."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unidata.plugin import SPLIT_COLOURS, Array, Indices, evenly_spaced, printable
from unidata_episodes.batch import EpisodeBatch
from unidata_episodes.opening.table import TaskTable
from unidata_episodes.options import EpisodeOptions

_COLOURS = {
    ("support", 0): "#9ecae1",
    ("support", 1): "#08519c",
    ("query", 0): "#fdd0a2",
    ("query", 1): "#d94801",
}
"""By set and label."""
_MOST_LETTERS = 20  # a longer name of a task would crowd out the bars
_MOST_BARS = 2000
_LOGARITHMIC_FROM = 20  # times the usual task's rows, in the largest one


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
    _draw_task_sizes(left, table.rows, splits, None if table.two_stage else options.rows_needed)
    labels = [_labels_of(episode) for episode in episodes]
    are_binary = all(np.isin(own, (0, 1)).all() for sets in labels for own in sets.values())
    if are_binary:
        _draw_counts(right, labels)
    else:
        _draw_values(right, labels)
    right.set_yticks(
        range(len(ids)), [printable(task)[:_MOST_LETTERS] for task in table.tasks[ids]], parse_math=False
    )
    right.set(title="Episodes", ylabel="task")
    right.invert_yaxis()
    for axes in (left, right):
        axes.legend(ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.15))


def _draw_task_sizes(axes: Axes, rows: Indices, splits: Sequence[str | None], needed: int | None) -> None:
    ranks = evenly_spaced(len(rows), _MOST_BARS)
    order = np.argsort(-rows, kind="stable")[ranks]
    edges = np.append(ranks, len(rows)) + 0.5
    sorted_splits = np.array(splits)[order]
    for split, colour in SPLIT_COLOURS.items():
        is_in_split = sorted_splits == split
        if is_in_split.any():
            heights = np.where(is_in_split, rows[order], 0)
            axes.stairs(heights, edges, fill=True, color=colour, linewidth=0, label=split or "no split")
    if needed is not None:
        axes.axhline(needed, color="#333333", linestyle="--", linewidth=0.8, label="rows in an episode")
    axes.set(title="Task sizes", xlabel="tasks, largest first", ylabel="rows", xmargin=0.01)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if rows.max() > _LOGARITHMIC_FROM * np.median(rows):
        axes.set(yscale="log", ylim=(0.8, None))


def _labels_of(episode: EpisodeBatch) -> dict[str, Array]:
    """Those of each set, without padding."""
    is_real = getattr(episode, "query_mask", slice(None))
    return {"support": episode.support_y, "query": episode.query_y[is_real]}


def _draw_counts(axes: Axes, labels: Sequence[dict[str, Array]]) -> None:
    starts = np.zeros(len(labels))
    for (name, label), colour in _COLOURS.items():
        widths = [np.count_nonzero(sets[name] == label) for sets in labels]
        axes.barh(range(len(labels)), widths, left=starts, color=colour, label=f"{name}, label {label}")
        starts = starts + widths
    axes.set(xlabel="rows")


def _draw_values(axes: Axes, labels: Sequence[dict[str, Array]]) -> None:
    """A dot for each value of a set, which is the larger the more rows have it."""
    for name, shift in (("support", -0.18), ("query", 0.18)):
        for place, sets in enumerate(labels):
            values, counts = np.unique(sets[name], return_counts=True)
            areas = 6 + 90 * counts / len(sets[name])
            heights = np.full(len(values), place + shift)
            axes.scatter(
                values, heights, areas, _COLOURS[name, 1], linewidths=0, label=None if place else name
            )
    axes.set(xlabel="label")
