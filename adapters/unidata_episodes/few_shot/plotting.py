"""The figure of `show`: one episode, with a row for each of its classes."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from unidata.plugin import Array, printable
from unidata_episodes.batch import EpisodeBatch

_MOST_WAYS = 10
_MOST_OF_A_SET = 5
_MOST_LETTERS = 24
_CELL_INCHES = 0.9


def draw(
    figure: Figure, episode: EpisodeBatch, names: list[str], as_image: Callable[[Array], Array] | None
) -> None:
    """The first few samples of both sets, as images if `as_image` makes those of them, and otherwise as lines."""
    sets = {"support": episode.support_x, "query": episode.query_x}
    columns = []
    for title, inputs in sets.items():
        while isinstance(inputs, tuple):  # the first field is the main one
            inputs = inputs[0]
        by_class = np.asarray(inputs).reshape(len(names), len(inputs) // len(names), *np.shape(inputs)[1:])
        columns += [(title, samples) for samples in by_class.swapaxes(0, 1)[:_MOST_OF_A_SET]]

    ways = min(len(names), _MOST_WAYS)
    figure.set_size_inches(_CELL_INCHES * len(columns) + 2, _CELL_INCHES * ways + 0.7)
    grid = figure.subplots(ways, len(columns), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for column, (title, samples) in zip(grid.T, columns, strict=True):
        column[0].set_title(title)
        for axes, sample in zip(column, samples, strict=False):
            if as_image:
                axes.imshow(as_image(sample).clip(0, 1), cmap="gray", vmin=0, vmax=1)
            else:
                axes.plot(np.ravel(sample), linewidth=0.7)
    for axes, name in zip(grid[:, 0], names, strict=False):
        axes.set_ylabel(printable(name)[-_MOST_LETTERS:], rotation=0, ha="right", va="center")
