"""Whether parts without times go on from one another, or are separate series."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from unidata.plugin import DataError, quoted
from unidata_traffic.opening.parts import WIDE_TABLE, Part

_FEWEST_STEPS = 8  # in fewer, a reading may stay the same or rise evenly by chance
_MOST_COLUMNS = 256  # among more, some sensor is always stuck


def require_one_series(parts: Sequence[Part]) -> None:
    """Refuse tables in which a column starts again with each, or has one value for each, as a patient's age does."""
    first = parts[0]
    long_enough = [part for part in parts if part.steps >= _FEWEST_STEPS]
    if first.instants is not None or first.layout != WIDE_TABLE or len(long_enough) < 2:
        return
    if first.sensor_count > _MOST_COLUMNS or any(part.sensors != first.sensors for part in parts):
        return
    rows = [part.rows(0, part.steps).reshape(part.steps, -1) for part in long_enough]
    is_fixed = np.all([(own == own[0]).all(axis=0) for own in rows], axis=0)
    is_telling = is_fixed & (np.ptp([own[0] for own in rows], axis=0) > 0)
    rises = np.all([(np.diff(own, axis=0) > 0).all(axis=0) for own in rows], axis=0)
    starts_again = rises & np.any([later[0] < earlier[-1] for earlier, later in pairwise(rows)], axis=0)
    for is_sign, what in ((is_telling, "has one value in each"), (starts_again, "starts again in each")):
        if is_sign.any():
            column = int(is_sign.argmax())
            name = first.sensors[column] if first.sensors else str(column)
            raise DataError(
                f"{first.origin} and the other parts have no times, and the column {quoted(name)} {what}, so they "
                "look like separate series. Pass independent=True and a dict of them by their ids. If they do follow "
                "one another, join them with pandas."
            )
