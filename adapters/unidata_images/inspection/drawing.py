"""The figure of `show`."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unidata.plugin import Array, printable
from unidata_images.labels.class_map import UNLABELLED

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_COLUMNS = 6
_LEAST_SHARE_SHOWN = 0.1  # smoothing leaves less than this on the other classes


def draw_grid(figure: "Figure", images: Sequence[Array], titles: Sequence[str]) -> None:
    """Draw `[height, width, channels]` images of 0 to 1, each under its title."""
    columns = min(len(images), _MOST_COLUMNS)
    rows = math.ceil(len(images) / columns)
    figure.set_size_inches(max(1.5 * columns, 3), 1.7 * rows + 0.3)
    for number, (image, title) in enumerate(zip(images, titles, strict=True), 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.imshow(image.clip(0, 1), cmap="gray", vmin=0, vmax=1)
        axes.set_title(textwrap.fill(printable(title), width=22, max_lines=2))
        axes.set_axis_off()


def title_of(label: Array, names: Sequence[str]) -> str:
    """One sample's classes, with their shares if it is smoothed or mixed; or its targets."""
    is_float = label.dtype.kind == "f"
    if is_float and not names:
        return ", ".join(f"{target:.4g}" for target in np.ravel(label))
    if is_float:
        largest_first = [class_id for class_id in np.argsort(-label) if label[class_id] >= _LEAST_SHARE_SHOWN]
        return ", ".join(f"{names[class_id]} {label[class_id]:.0%}" for class_id in largest_first)
    if np.ndim(label):
        return ", ".join(names[class_id] for class_id in np.flatnonzero(label).tolist())
    return "" if label == UNLABELLED else names[int(label)]
