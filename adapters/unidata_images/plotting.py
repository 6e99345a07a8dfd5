"""A labelled grid."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from unidata.plugin import printable

if TYPE_CHECKING:
    from unidata_images.dataset import ImageDataset


def draw(data: "ImageDataset", figure: Any, samples: Sequence[Any]) -> None:
    columns, names = min(len(samples), 6), data.class_names
    rows = math.ceil(len(samples) / columns)
    figure.set_size_inches(max(1.5 * columns, 3), 1.7 * rows + 0.3)
    for number, (image, label) in enumerate(samples, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.imshow(data.denormalize(image).transpose(1, 2, 0).clip(0, 1))
        ids = np.flatnonzero(label) if np.ndim(label) else [label] * bool(label >= 0)
        axes.set_title(textwrap.fill(printable(", ".join(names[own] for own in ids)), 22, max_lines=2))
        axes.set_axis_off()
