"""Random boxes of a given area and shape, as crops and erasing draw them. A box is a row of four int64."""

import math

import numpy as np

from unidata.support.jit import kernel
from unidata.support.types import Array
from unidata.vision.augment.base import Range

TOP, LEFT, HEIGHT, WIDTH = range(4)

_ATTEMPTS = 10  # as in torchvision and timm
BOX_DRAWS = 2 + 2 * _ATTEMPTS
"""The random numbers of one box: its corner, and then an area and a ratio for each attempt."""


def random_boxes(draws: Array, sizes: Array, scale: Range, ratio: Range, is_crop: bool) -> Array:
    """A box in each image, which covers a `scale` share of it and has a width-to-height `ratio`.

    Args:
        draws: `[images, BOX_DRAWS]`.
        sizes: `[images, 2]`, each one's height and width.
        is_crop: a crop may be as high or as wide as the image, and is as large as `ratio` allows if no attempt
            fits. Any other box must be smaller than the image, and is otherwise empty.
    """
    if draws.shape != (len(sizes), BOX_DRAWS) or sizes.shape[1] != 2:
        raise ValueError(f"Each box needs {BOX_DRAWS} random numbers, a height and a width.")
    draws, sizes = np.ascontiguousarray(draws), np.ascontiguousarray(sizes, np.int64)
    return _random_boxes(draws, sizes, np.array(scale, float), np.array(ratio, float), is_crop)


@kernel
def _random_boxes(draws: Array, sizes: Array, scale: Array, ratio: Array, is_crop: bool) -> Array:
    least_share, most_share = scale
    narrowest, widest = ratio
    log_narrowest, log_widest = math.log(narrowest), math.log(widest)
    margin = 0 if is_crop else 1
    boxes = np.zeros((len(sizes), 4), np.int64)
    for i in range(len(sizes)):
        height, width = sizes[i]
        for first_draw in range(2, BOX_DRAWS, 2):
            area = height * width * (least_share + (most_share - least_share) * draws[i, first_draw])
            own_ratio = math.exp(log_narrowest + (log_widest - log_narrowest) * draws[i, first_draw + 1])
            rows = round(math.sqrt(area / own_ratio))
            columns = round(math.sqrt(area * own_ratio))
            if 0 < rows <= height - margin and 0 < columns <= width - margin:
                break
        else:
            if not is_crop:
                continue
            rows = max(min(height, round(width / narrowest)), 1)
            columns = max(min(width, round(height * widest)), 1)
        boxes[i, TOP] = int(draws[i, 0] * (height - rows + 1))
        boxes[i, LEFT] = int(draws[i, 1] * (width - columns + 1))
        boxes[i, HEIGHT] = rows
        boxes[i, WIDTH] = columns
    return boxes
