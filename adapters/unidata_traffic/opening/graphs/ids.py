"""The sensors' ids, and the order that `sensors=` gives them."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Location, PathLike, files, whole_number
from unidata_traffic.opening import headings

type Sensors = Sequence[str | int] | Array | int | PathLike | None
"""The sensors' ids, a file that lists them, or their number."""

_ID_HEADINGS = (*headings.SENSOR, "geo id", "id")


class SensorOrder(NamedTuple):
    """The rows that a graph must have. The ids, or both fields, may be unknown."""

    ids: list[str] | None
    size: int | None
    is_accidental: bool = False
    """Whether a matrix without ids cannot be trusted to have this order."""

    @classmethod
    def of(cls, sensors: "Sensors | SensorOrder") -> "SensorOrder":
        """Check `sensors=`, and read it if it is a file."""
        if isinstance(sensors, SensorOrder):
            return sensors
        if sensors is None:
            return cls(None, None)
        if isinstance(sensors, int | np.integer):
            return cls(None, whole_number("sensors", sensors))
        if isinstance(sensors, str | os.PathLike):
            sensors = _ids_in_file(files.existing(sensors))
        ids = [id_of(sensor) for sensor in sensors if sensor not in ("", None)]
        if len(set(ids)) < len(ids):
            raise ValueError("sensors= holds an id twice. Name each sensor once.")
        return cls(ids, len(ids))


def id_of(value: object) -> str:
    """An id in its one spelling. Some files write ids as bytes, and some as floats."""
    spelling = value.decode() if isinstance(value, bytes) else str(value)
    return re.sub(r"^(\d+)[.,]0+$", r"\1", spelling)


def order_for_series(
    stated: Sensors, own_ids: list[str] | None, count: int, columns: list[int] | None, is_long: bool
) -> tuple[SensorOrder, list[int] | None]:
    """The order in which to read the graph of a source's `count` sensors, and the rows that the series keeps.

    Stated ids are those of the source's columns, unless they are its own ids: then they are a matrix's rows.
    """
    order = SensorOrder.of(stated)
    if order.size not in (None, count):
        raise ValueError(f"sensors= has {order.size} ids, but the source has {count} sensors.")
    if order.ids is None:
        # A long table has its sensors in the order of their first rows, which one missing reading changes.
        is_accidental = is_long and own_ids is not None and own_ids != sorted(own_ids, key=_by_number)
        return SensorOrder(own_ids, count, is_accidental), columns
    if own_ids is None or set(own_ids) != set(order.ids):
        return order, columns
    row_of = {sensor: row for row, sensor in enumerate(order.ids)}
    return order, [row_of[own_ids[column]] for column in columns or range(count)]


def _by_number(sensor: str) -> list[str | int]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", sensor)]


def _ids_in_file(path: Location) -> list[str]:
    """The file's one line of ids, or its column with a heading such as "sensor_id", or else its first."""
    from unidata.plugin import tables

    table = tables.read_table(path, hints=tables.Hints(_ID_HEADINGS, has_header=False))
    if len(table) == 1 and not table.has_header:
        return [table.values(name)[0] for name in table.names]
    return table.values(table.find(*_ID_HEADINGS) or table.names[0])
