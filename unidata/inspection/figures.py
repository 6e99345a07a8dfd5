"""The figure of `show()`, and what is drawn on it for a kind that defines no `draw`."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from unidata.inspection.colours import SPLIT_COLOURS
from unidata.loading.batches import leaves
from unidata.loading.loader import Plan
from unidata.support.messages import printable
from unidata.support.types import Array

_MOST_POINTS = 20_000
_PICTURE_INCHES = 1.9
_MOST_NAME_LETTERS = 32
_STYLE: Any = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


class NotebookFigure(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def figure_of(plan: Plan, title: str, draw: Callable[..., None], options: Mapping[str, object]) -> Figure:
    """The samples of the plan's first step, as `draw(figure, samples, ids, **options)` shows them."""
    step = next(plan.schedule.steps(plan.tracker.next_start()))
    samples, ids = plan.reader.samples(step), plan.reader.indices[step.items]
    with matplotlib.rc_context(_STYLE):
        figure = NotebookFigure(figsize=(9, 5), dpi=150, layout="constrained")
        draw(figure, samples, ids, **options)
        figure.suptitle(printable(title), fontweight="bold")
    return figure


class Picture(NamedTuple):
    """A sample's image, and what is written above it."""

    image: Array
    name: str
    split: str | None
    is_sound: bool


def figure_of_rows(rows: Sequence[Sequence[Picture]], title: str) -> Figure:
    """Each row's images side by side, with their names in the colours of their splits."""
    columns = max(map(len, rows), default=1)
    size = (max(columns, 2) * _PICTURE_INCHES, (len(rows) + 0.2) * _PICTURE_INCHES)
    with matplotlib.rc_context(_STYLE):
        figure = NotebookFigure(figsize=size, dpi=150, layout="constrained")
        for row, pictures in enumerate(rows):
            for column, (image, name, split, is_sound) in enumerate(pictures):
                axes = figure.add_subplot(len(rows), columns, row * columns + column + 1)
                axes.imshow(image.clip(0, 1), cmap="gray", vmin=0, vmax=1)
                marks = [split, "sound" if is_sound else "left out of sound"]
                lines = [printable(name)[-_MOST_NAME_LETTERS:], ", ".join(filter(None, marks))]
                axes.set_title("\n".join(lines), color=SPLIT_COLOURS[split], fontsize=7)
                axes.set_axis_off()
        figure.suptitle(title, fontweight="bold")
    return figure


def draw_fields(figure: Figure, samples: Sequence[object]) -> None:
    """Each numeric field's values, with a line or a dot for each sample."""
    by_field = zip(*map(leaves, samples), strict=True)
    fields = [field for field in by_field if _is_numeric(field[0])]
    names = getattr(samples[0], "_fields", ())
    if len(names) != len(fields):
        names = [f"field {number}" for number in range(len(fields))]
    column_of_axes = figure.subplots(len(fields), squeeze=False)[:, 0]
    for axes, field, name in zip(column_of_axes, fields, names, strict=True):
        if field[0].size == 1:
            axes.plot(np.ravel(field), "o")
            axes.set(xlabel="sample", ylabel=name)
        else:
            for values in field:
                axes.plot(values.ravel()[:_MOST_POINTS], linewidth=0.7)
            axes.set(xlabel="position", ylabel=name)


def _is_numeric(leaf: object) -> bool:
    return isinstance(leaf, np.ndarray | np.generic) and leaf.dtype.kind in "biuf"
