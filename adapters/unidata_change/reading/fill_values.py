"""Noticing empty pixels that no tag marks. They have one of a few usual values in every band."""

from collections.abc import Callable, Iterable

import numpy as np

from unidata.plugin import Array, DataError, Indices, evenly_spaced

_USUAL_VALUES = (0, -9999, -32768, 65535)
_MOST_REAL_SHARE = 0.02
_TILES_READ_ONLY_TO_COUNT = 32
_SAMPLED_EVERY = 8  # pixels each way


class FillValues:
    """Counts those values in the dates that pass through it, on any number of threads."""

    def __init__(self, dates: Iterable[Array] = ()) -> None:
        self._shares_by_date: list[list[float]] = []
        self._count(dates)

    def _count(self, dates: Iterable[Array]) -> None:
        for date in dates:
            self.counted(date)

    def counted(self, date: Array) -> Array:
        """The date itself."""
        # An edge would count too much, so the samples begin half a step from it.
        top, left = (min(side, _SAMPLED_EVERY) // 2 for side in date.shape[:2])
        sampled = date[top::_SAMPLED_EVERY, left::_SAMPLED_EVERY].astype(np.float32)
        lowest, highest = sampled.min(axis=2), sampled.max(axis=2)
        flat = lowest[lowest == highest]
        self._shares_by_date.append(
            [np.count_nonzero(flat == value) / lowest.size for value in _USUAL_VALUES]
        )
        return date

    def suspects(self) -> dict[int, float]:
        """The values that fill too many pixels to be measurements, each with its share."""
        if not self._shares_by_date:
            return {}
        shares = zip(_USUAL_VALUES, np.mean(self._shares_by_date, axis=0).tolist(), strict=True)
        return {value: share for value, share in shares if share > _MOST_REAL_SHARE}

    def require_none(self, dates_of: Callable[[Indices], Iterable[Array]], train: Indices) -> None:
        """Refuse any suspect. If no date has passed through, a few tiles of train are read for this."""
        if not self._shares_by_date:
            sampled = train[evenly_spaced(len(train), _TILES_READ_ONLY_TO_COUNT)]
            self._count(dates_of(sampled))
        for value, share in self.suspects().items():
            raise DataError(
                f"About {share:.0%} of the pixels to train on are {value} in every band, and no tag marks them as "
                f"empty. If they are, open the data with nodata={value}. If they are measurements, pass nodata=False, "
                "or the value that does mark the empty ones.",
                [{"nodata": value}, {"nodata": False}],
            )
