"""The sensors' ids, and the order that `sensors=` gives them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from unidata.plugin import Array, PathLike, files, text, whole_number

Sensors: TypeAlias = Sequence[str | int] | Array | int | PathLike | None
"""The sensors' ids, a file that lists them, or their number."""

_ID_HEADING = re.compile("(sensor|station|node)?(id)?")


class SensorOrder(NamedTuple):
    """The rows that a graph must have. The ids, or both fields, may be unknown."""

    ids: list[str] | None
    size: int | None

    @classmethod
    def of(cls, sensors: Sensors) -> "SensorOrder":
        """Check `sensors=`, and read it if it is a file."""
        if sensors is None:
            return cls(None, None)
        if isinstance(sensors, int | np.integer):
            return cls(None, whole_number("sensors", sensors))
        if isinstance(sensors, str | os.PathLike):
            sensors = _ids_in_file(files.existing(sensors))
        ids = [id_of(sensor) for sensor in sensors if sensor != ""]
        if len(set(ids)) < len(ids):
            raise ValueError("sensors= holds an id twice. Name each sensor once.")
        return cls(ids, len(ids))


def id_of(value: object) -> str:
    """An id in its one spelling. Some files write ids as bytes, and some as floats."""
    spelling = value.decode() if isinstance(value, bytes) else str(value)
    return re.sub(r"^(\d+)[.,]0+$", r"\1", spelling)


def sensors_of_source(stated: Sensors, own_ids: list[str] | None, count: int) -> list[str] | int:
    """The ids of a series' `count` sensors, or that count. Ids that the user states come before its own."""
    order = SensorOrder.of(stated)
    if not order.size:
        return own_ids or count
    if order.size != count:
        raise ValueError(f"sensors= has {order.size} ids, but the source has {count} sensors.")
    return order.ids or count


def _ids_in_file(path: Path) -> list[str]:
    """The file's one line of ids, or its column with a heading such as "sensor_id", or else its first."""
    dialect = text.dialect_of(path)
    first_line, _ = dialect.sample[0]
    rows = [row for line, row in text.rows(path, dialect.separator) if line >= first_line]
    if len(rows) == 1:
        return rows[0]
    for column, heading in enumerate(rows[0]):
        if heading and _ID_HEADING.fullmatch(text.folded(heading)):
            return [row[column] for row in rows[1:]]
    return [row[0] for row in rows]
