"""Copying steps out of an array whose first axis is time."""

import numpy as np

from unidata.plugin import Array, Context, Indices

_LONG_STEP_FROM = 1 << 13  # bytes, from which on a step is copied at full speed by itself
_LARGE_BATCH_FROM = 1 << 24  # bytes, from which on only recycled memory avoids page faults


def copied_steps(values: Array, steps: Indices, context: Context) -> Array:
    """`values[steps]`. Where `steps` has a row for each window, each of those runs on one by one."""
    step_bytes = values.nbytes // len(values)
    is_large = step_bytes >= _LONG_STEP_FROM or step_bytes * steps.size >= _LARGE_BATCH_FROM
    if steps.ndim == 1 or is_large or not values.flags.c_contiguous:
        return context.take(values, steps)
    length = steps.shape[1]
    shape = (len(values) - length + 1, length, *values.shape[1:])
    windows: Array = np.ndarray(
        shape, values.dtype, values, strides=(step_bytes, step_bytes, *values.strides[1:])
    )
    return np.asarray(windows[steps[:, 0]])  # which copies each window in one piece


def steps_on_device(values: Array, steps: Indices, context: Context) -> Array:
    """As `copied_steps`, for a field that nothing changes afterwards. A device cuts that by itself."""
    return context.take_on_device(values, steps) if context.unscaled else copied_steps(values, steps, context)
