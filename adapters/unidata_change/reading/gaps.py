"""Gaps: the pixels of a date that hold no data.

Floats have NaN there. Whole numbers have no value to spare, so where a dataset may have gaps, they are *marked*:
they get a further band, which is 1 in a gap.
"""

from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, kernel

# The length of a tuple is a constant to the compiler, so the kernels get a value for each band as one.
_ByBand = tuple[np.generic, ...]


class Pixels(NamedTuple):
    """`[height, width, bands]`, and bool `[height, width]` for its gaps if it may have any."""

    values: Array
    is_missing: Array | None

    @classmethod
    def of_floats(cls, floats: Array, dtype: str) -> "Pixels":
        """The inverse of `as_floats`."""
        if dtype == "float32":
            return cls(floats, None)
        return cls(np.rint(np.nan_to_num(floats)).astype(dtype), np.asarray(np.isnan(floats).any(axis=2)))

    def also_missing(self, is_missing: Array | None) -> "Pixels":
        if is_missing is None:
            return self
        return Pixels(self.values, is_missing if self.is_missing is None else self.is_missing | is_missing)

    def as_floats(self) -> Array:
        """float32, with NaN in the gaps."""
        if self.is_missing is None:
            return self.values.astype(np.float32, copy=False)
        floats = self.values.astype(np.float32)
        floats[self.is_missing] = np.nan
        return floats

    def marked(self) -> Array:
        """The one array that the cache holds."""
        if self.values.dtype.kind == "f":
            return self.as_floats()
        is_missing = np.zeros(self.values.shape[:2], bool) if self.is_missing is None else self.is_missing
        return _marked(np.ascontiguousarray(self.values), is_missing, (0,) * self.values.shape[2])


def gaps_in(date: Array, bands: int) -> Array | None:
    """bool `[height, width]` of a date that has so many real bands, or None if it has no gap."""
    if date.dtype.kind == "f":
        is_nan = np.isnan(date)
        return np.asarray(is_nan.any(axis=2)) if is_nan.any() else None
    if date.shape[2] == bands:
        return None
    is_missing = date[..., bands] != 0
    return is_missing if is_missing.any() else None


def with_nan(date: Array, bands: int) -> Array:
    """The real bands of a date. If it has gaps, they are floats with NaN there."""
    if date.shape[2] == bands:
        return date
    is_missing = gaps_in(date, bands)
    values = filled(date, np.zeros(bands))
    return values if is_missing is None else Pixels(values, is_missing).as_floats()


def filled(date: Array, colour: Array) -> Array:
    """The real bands of a date, with the nearest that its dtype has to `colour` in the gaps."""
    if date.dtype.kind == "f":
        is_nan = np.isnan(date)
        return np.where(is_nan, colour.astype(np.float32), date) if is_nan.any() else date
    if date.shape[2] == len(colour):
        return date
    levels = np.rint(colour).clip(0, np.iinfo(date.dtype).max).astype(date.dtype)
    return _filled(np.ascontiguousarray(date), tuple(levels))


def where_equal(pixels: Array, value: float, in_every_band: bool) -> Array | None:
    """Which pixels of whole numbers have a value in every band, or else in any."""
    limits = np.iinfo(pixels.dtype)
    if not limits.min <= value <= limits.max or value != int(value):
        return None
    bands = pixels.shape[2]
    return _where_equal(np.ascontiguousarray(pixels), (int(value),) * bands, bands if in_every_band else 1)


@kernel
def _where_equal(pixels: Array, values: tuple[int, ...], least_bands: int) -> Array:
    flat = pixels.reshape(-1)
    found = np.empty(len(flat) // len(values), np.bool_)
    for pixel in range(len(found)):
        count = 0
        for band in range(len(values)):
            if flat[np.uint64(pixel * len(values) + band)] == values[band]:
                count += 1
        found[pixel] = count >= least_bands
    return found.reshape(pixels.shape[0], pixels.shape[1])


@kernel
def _marked(values: Array, is_missing: Array, black: tuple[int, ...]) -> Array:
    bands = len(black)
    flat, marks = values.reshape(-1), is_missing.ravel()
    if len(flat) != len(marks) * bands:
        raise ValueError("Each pixel needs a mark.")
    result = np.empty(len(marks) * (bands + 1), values.dtype)
    for pixel in range(len(marks)):
        for band in range(bands):
            result[np.uint64(pixel * (bands + 1) + band)] = flat[np.uint64(pixel * bands + band)]
        result[np.uint64(pixel * (bands + 1) + bands)] = marks[pixel]
    return result.reshape(values.shape[0], values.shape[1], bands + 1)


@kernel
def _filled(marked: Array, colour: _ByBand) -> Array:
    bands = len(colour)
    height, width, with_mark = marked.shape
    if with_mark != bands + 1:
        raise ValueError("Each band needs a value for the gaps.")
    flat = marked.reshape(-1)
    result = np.empty(height * width * bands, marked.dtype)
    for pixel in range(height * width):
        is_missing = flat[np.uint64(pixel * (bands + 1) + bands)] != 0
        for band in range(bands):
            value = flat[np.uint64(pixel * (bands + 1) + band)]
            result[np.uint64(pixel * bands + band)] = colour[band] if is_missing else value
    return result.reshape(height, width, bands)
