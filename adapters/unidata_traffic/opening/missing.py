"""Which readings were not observed."""

import numpy as np

from unidata.plugin import Array


def unobserved(values: Array, missing_value: float | None) -> Array:
    """A mask of the float32 `values` that are NaN, infinite or the `missing_value`."""
    is_unobserved: Array = ~np.isfinite(values)
    if missing_value is not None:
        is_unobserved |= values == np.float32(missing_value)
    return is_unobserved
