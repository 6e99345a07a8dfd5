"""A batch laid out as one image, for logging."""

import math

import numpy as np

from unidata import frameworks
from unidata.support.types import Array, Tensor


def image_grid(images: Tensor, columns: int = 8, padding: int = 0, pad_value: float = 0) -> Array:
    """One NumPy `[height, width, 3]` image of `[batch, channels, height, width]`, or of masks.

    The channels may also be last. One becomes grey, and of more than three the first are shown.
    """
    stack = frameworks.to_numpy(images)
    if stack.ndim == 3:
        stack = stack[:, None]
    if stack.ndim != 4:
        raise ValueError(f"images must be [batch, channels, height, width], not {list(stack.shape)}.")
    if stack.shape[3] in (1, 3) and stack.shape[1] not in (1, 3):
        stack = stack.transpose(0, 3, 1, 2)
    count, channels, height, width = stack.shape
    shown = stack[:, :3] if channels >= 3 else stack[:, :1]

    columns = min(columns, count)
    rows = math.ceil(count / columns)
    cell_height = height + padding
    cell_width = width + padding
    grid = np.full((rows * cell_height + padding, columns * cell_width + padding, 3), pad_value, stack.dtype)
    for number, image in enumerate(shown):
        row, column = divmod(number, columns)
        top = row * cell_height + padding
        left = column * cell_width + padding
        grid[top : top + height, left : left + width] = image.transpose(1, 2, 0)
    return grid
