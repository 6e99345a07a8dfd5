"""One source as rows of time x sensors x features, read a stretch at a time: arrays, npy and npz."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np

from unidata.plugin import (
    MOST_BYTES,
    Array,
    DataError,
    Inferences,
    Location,
    TableOptions,
    chosen_key,
    files,
    quoted,
)

MOST_STEPS = 100_000_000
"""The limit of any axis. A header that declares more is taken to be damaged."""


WIDE_TABLE = "wide table"
LONG_TABLE = "long table"

ID_SEPARATOR = "/"
"""It stands between the parts of an id that has several columns, such as a shop and a product."""

type Columns = str | int | Sequence[str | int] | None


class FileOptions(NamedTuple):
    """The constructor's options for reading a file."""

    table: TableOptions
    time_column: tuple[str, ...]
    sensor_columns: tuple[str, ...]
    value_columns: tuple[str, ...]
    covariate_columns: tuple[str, ...] = ()
    """Those that are no readings, because `past`, `known` or `static` names them."""

    @classmethod
    def of(
        cls,
        table: TableOptions,
        time_column: Columns,
        sensor_column: Columns,
        value_columns: Columns,
        covariate_columns: Columns,
    ) -> "FileOptions":
        """Check the options, and give each its one spelling."""
        return cls(
            table.checked(),
            _names(time_column),
            _names(sensor_column),
            _names(value_columns),
            _names(covariate_columns),
        )

    @property
    def sensor_column(self) -> str:
        """The one that the user named, or the name under which several are joined."""
        return ID_SEPARATOR.join(self.sensor_columns)

    @property
    def named_columns(self) -> list[str]:
        """All that the user named."""
        return [
            *self.time_column,
            *filter(None, self.sensor_columns),
            *self.value_columns,
            *self.covariate_columns,
        ]

    def require_no_table(self, array: object, *applicable: str) -> None:
        """Raise ValueError for an option that only a table could use."""
        self.table.require_only(array, *applicable)
        if self.covariate_columns:
            raise ValueError(
                f"{array} has no column {quoted(self.covariate_columns[0])}. Give its covariates as a table."
            )
        if self.named_columns:
            raise ValueError(
                f"time_column=, sensor_column= and value_columns= do not apply to {array}, which has no columns. "
                "Leave them out."
            )


def _names(columns: Columns) -> tuple[str, ...]:
    if isinstance(columns, str | int):
        return (str(columns),)
    return () if columns is None else tuple(map(str, columns))


@dataclass
class Part:
    """One opened source. Its `shape` is padded to steps, sensors and features."""

    origin: str
    """What messages call it."""
    shape: tuple[int, ...]
    rows: Callable[[int, int], Array]
    """The steps from start to stop, in any shape with that many values."""
    instants: Array | None = None
    local: Array | None = None
    """With `instants`, the time of each step, as in `Clock`. A column that counts steps gives only those."""
    sensors: list[str] | None = None
    features: list[str] | None = None
    layout: str = "array"
    inferences: Inferences = field(default_factory=Inferences)

    def __post_init__(self) -> None:
        if not 1 <= len(self.shape) <= 3 or not math.prod(self.shape):
            hint = " It seems to be cut into windows already." if len(self.shape) == 4 else ""
            raise DataError(
                f"{self.origin} has shape {list(self.shape)}, not time x sensors x features.{hint}"
            )
        require_within_limits(self.origin, self.shape)
        self.shape = (*self.shape, 1, 1)[:3]

    @property
    def steps(self) -> int:
        """The length of the time axis."""
        return self.shape[0]

    @property
    def sensor_count(self) -> int:
        """The number of sensors."""
        return self.shape[1]

    @property
    def feature_count(self) -> int:
        """The number of features."""
        return self.shape[2]


def require_within_limits(origin: object, shape: tuple[int, ...]) -> None:
    """Raise ValueError if a series of this shape is too large to be stored."""
    size = math.prod(shape) * np.float32().itemsize
    if max(shape, default=0) > MOST_STEPS or size > MOST_BYTES:
        raise DataError(
            f"{origin} declares the shape {list(shape)}, above the limit of {MOST_STEPS:,} on an axis and "
            f"{MOST_BYTES >> 30} GiB in all. Cut it into smaller series."
        )


def _require_numbers(origin: str, dtype: np.dtype[np.generic]) -> None:
    if dtype.kind not in "biuf":
        raise DataError(f"{origin} holds {dtype} values, not numbers. Save the readings alone, as floats.")


def of_array(array: Array, origin: str = "the array", **fields: Any) -> Part:
    """The part that holds `array`. `fields` are further ones of `Part`."""
    _require_numbers(origin, array.dtype)
    return Part(origin, array.shape, lambda start, stop: array[start:stop], **fields)


def of_npz(path: Location, key: str | None, closing: ExitStack) -> Part:
    """Open the array `key` of an npz file, which stays open until `closing` ends."""
    from zipfile import ZipFile

    file = closing.enter_context(files.open_binary(path))
    archive = closing.enter_context(ZipFile(file))
    key = chosen_key(path, key, [name.removesuffix(".npy") for name in archive.namelist()])
    member = closing.enter_context(archive.open(f"{key}.npy"))
    return of_npy(path, member, archive.getinfo(f"{key}.npy").file_size, "npz")


def of_npy(path: Location, member: IO[bytes], size: int, layout: str) -> Part:
    """Open `size` bytes in npy format. They are streamed, since `np.load` would hold them beside ours."""
    try:
        if np.lib.format.read_magic(member) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(member)
        else:
            shape, fortran, dtype = np.lib.format.read_array_header_2_0(member)
    except (SyntaxError, TokenError, TypeError):  # NumPy lets these out of its parser
        raise EOFError("its header is damaged") from None
    _require_numbers(str(path), dtype)
    header_bytes = member.tell()
    row_bytes = math.prod(shape[1:]) * dtype.itemsize
    if size != header_bytes + math.prod(shape) * dtype.itemsize:
        raise EOFError(f"its array is not of the shape {shape} that it declares")
    require_within_limits(path, shape)
    if fortran:  # a step's values lie all over the file, so it cannot be streamed
        array = np.frombuffer(member.read(), dtype).reshape(shape, order="F")
        return of_array(array, str(path), layout=layout)

    def rows(start: int, stop: int) -> Array:
        member.seek(header_bytes + start * row_bytes)
        return np.frombuffer(member.read((stop - start) * row_bytes), dtype)

    return Part(str(path), shape, rows, layout=layout)
