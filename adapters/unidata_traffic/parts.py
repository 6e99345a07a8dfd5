"""One source as rows of time x sensors x features, read a stretch at a time: arrays, npy and npz."""

import math
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from unidata.plugin import MOST_BYTES, Array, files, listed

MOST_STEPS = 100_000_000


@dataclass(frozen=True)
class Reading:
    """The constructor's options for reading a file."""

    key: str | None = None
    header: bool | None = None
    time_column: str | None = None
    sensor_column: str | None = None
    value_columns: tuple[str, ...] | None = None
    time_format: str | None = None


@dataclass
class Part:
    origin: str
    shape: tuple[int, ...]
    rows: Callable[[int, int], Array]
    """The steps from start to stop, in any shape with that many values."""
    instants: Array | None = None
    clock: Array | None = None
    sensors: list[str] | None = None
    features: list[str] | None = None
    layout: str = "array"

    def __post_init__(self) -> None:
        if not 1 <= len(self.shape) <= 3 or not math.prod(self.shape):
            hint = " It seems to be cut into windows already." if len(self.shape) == 4 else ""
            raise ValueError(
                f"{self.origin} has shape {list(self.shape)}, not time x sensors x features.{hint}"
            )
        require_within_limits(self.origin, self.shape)
        self.shape = (*self.shape, 1, 1)[:3]


def require_within_limits(origin: object, shape: tuple[int, ...]) -> None:
    if max(shape, default=0) > MOST_STEPS or 4 * math.prod(shape) > MOST_BYTES:
        raise ValueError(
            f"{origin} declares the shape {list(shape)}, above the limit of {MOST_STEPS:,} on an axis and "
            f"{MOST_BYTES >> 30} GiB in all. Cut it into smaller series."
        )


def _require_numbers(origin: str, dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf":
        raise ValueError(f"{origin} holds {dtype} values, not numbers. Save the readings alone, as floats.")


def of_array(array: Array, origin: str = "the array", **facts: Any) -> Part:
    _require_numbers(origin, array.dtype)
    return Part(origin, array.shape, lambda start, stop: array[start:stop], **facts)


def choose_key(path: Path, key: str | None, keys: list[str]) -> str:
    if key is None and (len(keys) == 1 or "data" in keys):
        return keys[0] if len(keys) == 1 else "data"
    if key is None or key.lstrip("/") not in keys:
        raise ValueError(f"{path} holds {listed(keys, 20) or 'no series'}. Name the series with key=.")
    return key.lstrip("/")


def of_npz(path: Path, key: str | None, closing: ExitStack) -> Part:
    archive = closing.enter_context(zipfile.ZipFile(closing.enter_context(files.open_binary(path))))
    key = choose_key(path, key, [name.removesuffix(".npy") for name in archive.namelist()])
    member = closing.enter_context(archive.open(f"{key}.npy"))
    return of_npy(path, member, archive.getinfo(f"{key}.npy").file_size, "npz")


def of_npy(path: Path, member: IO[bytes], size: int, layout: str) -> Part:
    """Streamed, since `np.load` would hold the whole float64 array beside ours."""
    try:
        old = np.lib.format.read_magic(member) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, fortran, dtype = read_header(member)
    except (SyntaxError, TokenError, TypeError):  # NumPy lets these out of its parser
        raise EOFError("its header is damaged") from None
    _require_numbers(str(path), dtype)
    first, row_bytes = member.tell(), math.prod(shape[1:]) * dtype.itemsize
    if size != first + math.prod(shape) * dtype.itemsize:
        raise EOFError(f"its array is not of the shape {shape} that it declares")
    require_within_limits(path, shape)
    if fortran:
        return of_array(
            np.frombuffer(member.read(), dtype).reshape(shape, order="F"), str(path), layout=layout
        )

    def rows(start: int, stop: int) -> Array:
        member.seek(first + start * row_bytes)
        return np.frombuffer(member.read((stop - start) * row_bytes), dtype)

    return Part(str(path), shape, rows, layout=layout)
