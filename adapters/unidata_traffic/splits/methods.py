"""The ways in which users split a `TrafficDataset`."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from unidata.plugin import Array, BaseDataset, Indices
from unidata_traffic.batches import TrafficBatch
from unidata_traffic.many.series import ManySeries
from unidata_traffic.opening.clock import Moment
from unidata_traffic.opening.presets import Dates, Preset, PublishedBy, Shares
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.windows import Windows
from unidata_traffic.splits import by_time, of_many, rolling


class SplitByTime(BaseDataset[TrafficBatch]):
    """The part of `TrafficDataset` that splits it. That class sets the attributes."""

    keep_order_because = (
        "neighbouring windows overlap, so a model would train on the steps that it is tested on"
    )

    protocol: str
    _series: Series
    _windows: Windows
    _preset: Preset | None

    @property
    def _followed_paper(self) -> PublishedBy | None:
        """The one whose windows and scaler stand in for the strict ones. Informer's are the strict ones."""
        paper = self._preset.protocol if self._preset else "DCRNN"
        return paper if self.protocol == "published" and paper != "Informer" else None

    @property
    def _keeps_all(self) -> bool:
        """Whether a window whose horizon crosses the border of two splits is kept, as the papers do."""
        return self._followed_paper is not None

    def overlapping(self, indices: Indices, held_out: Indices) -> Array:
        if self._followed_paper:
            return super().overlapping(indices, held_out)
        return self._windows.share_targets(indices, held_out)

    def shuffle_split(
        self,
        train_pct: float = 0.75,
        val_pct: float = 0.25,
        test_pct: float = 0.0,
        shuffle_files: bool | None = None,
        seed: int | None = None,
        *,
        stratify: ArrayLike = False,
        groups: ArrayLike | None = None,
        resplit: bool = False,
    ) -> Self:
        """Split by shares, in time order."""
        shares = (train_pct, val_pct, test_pct)
        if (
            isinstance(self._series, ManySeries)
            and not shuffle_files
            and stratify is False
            and groups is None
        ):
            return self.set_split(*of_many.by_shares(self._windows, self._series, shares))
        return super().shuffle_split(
            *shares, shuffle_files, seed, stratify=stratify, groups=groups, resplit=resplit
        )

    def split_by_series(self, validation: Sequence[int | str] = (), test: Sequence[int | str] = ()) -> Self:
        """Hold out the series with these ids whole, and train on all others."""
        held_out = {"validation": validation, "test": test}
        return self.set_split(*of_many.by_series(self._windows, self._many("split_by_series"), held_out))

    def split_by_steps(self, val_steps: int, test_steps: int) -> Self:
        """Hold out the last `test_steps` of each series for test, and the `val_steps` before them for validation."""
        return self.set_split(
            *by_time.by_steps(self._windows, self._series, val_steps, test_steps, keep_all=self._keeps_all)
        )

    def split_by_days(self, val_days: float, test_days: float) -> Self:
        """Hold out the last `test_days` for test, and the `val_days` before them for validation."""
        return self.set_split(
            *by_time.by_days(self._windows, self._series, val_days, test_days, keep_all=self._keeps_all)
        )

    def split_by_dates(
        self,
        val_start: Moment | None = None,
        test_start: Moment | None = None,
        test_end: Moment | None = None,
    ) -> Self:
        """Each split runs up to the start of the next, and test up to `test_end`. One without a start is left out."""
        masks = by_time.by_dates(
            self._windows, self._series, val_start, test_start, test_end, keep_all=self._keeps_all
        )
        by_time.require_windows(masks, (val_start, test_start), self._series.clock)
        return self.set_split(*masks)

    def rolling_folds(self, n: int = 5, val_pct: float | None = None) -> list[Self]:
        """`n` back-tests that share the series, each trained on all that comes before its validation.

        A test split stays held out. Each validation has `val_pct` of the windows before it, by default 1 / (n + 1).
        """
        folds = rolling.folds(self._windows, self._series, self._windows_before_test(), n, val_pct)
        return [copy.copy(self).set_split(*fold, self.test_indices) for fold in folds]

    def _windows_before_test(self) -> Indices:
        test = self.test_indices
        every_window = np.arange(len(self))
        if test is None:
            return every_window
        if not isinstance(self._series, ManySeries):
            return rolling.before(self._windows, every_window, test)
        # Each series may have a test period of its own, or be held out whole.
        others = [own for own in (self.train_indices, self.validation_indices) if own is not None]
        return np.sort(np.concatenate([test[:0], *others]))

    def _split_as_published(self, split: Shares | Dates) -> None:
        if isinstance(split, Shares):
            self.shuffle_split(*split)
            return
        masks = by_time.by_dates(self._windows, self._series, *split, keep_all=False)
        if all(mask.any() for mask in masks):  # a part of the series may not reach the dates
            self.set_split(*masks)

    def _many(self, purpose: str) -> ManySeries:
        if not isinstance(self._series, ManySeries):
            raise ValueError(f"{purpose} is for many series. Open the data with independent=True.")
        return self._series
