"""What `show()` draws on, and what it draws for a kind that has no picture of its own."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from unidata.batches import map_leaves
from unidata.errors import printable

if TYPE_CHECKING:
    from unidata.dataset import BaseDataset

SPLIT_COLOURS = {"train": "#0072b2", "validation": "#e69f00", "test": "#009e73", None: "#999999"}
_STYLE: Any = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


class Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()


def show(data: "BaseDataset", split: str, count: int, **options: Any) -> Figure:
    # Shuffled even if the split is not, since the first files of a folder are all of one class.
    loader = data.loader(split, framework="numpy", batch_size=count, shuffle=True, epoch=0)
    step = next(loader.schedule.steps(loader.schedule.cursor))
    with matplotlib.rc_context(_STYLE):
        figure = Picture(figsize=(9, 5), dpi=150, layout="constrained")
        data.draw(figure, loader.dataset.samples(step), loader.dataset.indices[step.items], **options)
        figure.suptitle(printable(f"{data.dataset_name}: {split}"), fontweight="bold")
    return figure


def draw_fields(figure: Figure, samples: Sequence[Any]) -> None:
    """Each numeric field's values, with a line for each sample."""
    rows: list[list[Any]] = [[] for _ in samples]
    for row, sample in zip(rows, samples, strict=True):
        map_leaves(row.append, sample, np.ndarray | np.generic)
    fields = [field for field in zip(*rows, strict=True) if field[0].dtype.kind in "biuf"]
    names = getattr(samples[0], "_fields", ())
    for number, (axes, field) in enumerate(
        zip(figure.subplots(len(fields), squeeze=False)[:, 0], fields, strict=True)
    ):
        if field[0].size == 1:
            axes.plot(np.ravel(field), "o")
        for values in field if field[0].size > 1 else ():
            axes.plot(values.ravel()[:20_000], linewidth=0.7)
        axes.set(xlabel="sample" if field[0].size == 1 else "position")
        axes.set(ylabel=names[number] if len(names) == len(fields) else f"field {number}")
