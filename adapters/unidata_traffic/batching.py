"""Cutting a batch of windows out of the series."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from unidata.plugin import Array, Context, Indices, Store, named_tuple, thread_map
from unidata_traffic.clock import Clock
from unidata_traffic.options import TrafficOptions
from unidata_traffic.series import unobserved
from unidata_traffic.windows import Windows

Maker: TypeAlias = Callable[[Indices, Context], list[Array]]

_MOST_PREPARED_BYTES = 320 << 20
_VALUES_AT_A_TIME = 1 << 17


class Batcher:
    """Turns steps of the raw series into inputs and targets. No window is ever stored."""

    def __init__(
        self,
        store: Store,
        windows: Windows,
        clock: Clock,
        options: TrafficOptions,
        fitted: Mapping[str, Any],
        *,
        single: bool,
        missing_value: float | None,
        fill_missing: bool,
    ) -> None:
        self.store, self.windows, self.options = store, windows, options
        self.missing_value = missing_value
        self.missing_input = missing_value if fill_missing else None
        shape = store.arrays["values"].shape[1:]
        # As whole rows, so that NumPy's inner loop runs over all sensors and not over a few features.
        self.offset, self.spread, self.mean = (
            np.broadcast_to(np.asarray(fitted[name], np.float32), shape).copy()
            for name in ("offset", "spread", "mean")
        )
        self.all_targets = options.targets == tuple(range(shape[1]))
        self.times = (
            clock.features() if options.time_features or options.future_time_features else np.empty(0)
        )
        self.lag, self.history = np.arange(-windows.lag, 0), np.arange(-windows.history, 0)
        self.horizon = np.arange(windows.horizon)[-1 if single else 0 :]
        fields = ("x", "y", *["mask"] * options.mask, *["history"] * bool(windows.history))
        self.batch_type = named_tuple("TrafficBatch", fields)
        if not options.mask:
            self._require_finite_targets()
        self.inputs = self._prepared(self._inputs, shape[0] * (shape[1] + 2 * options.time_features))
        self.targets: Maker = self._targets
        if options.mask or options.future_time_features or not self.all_targets:
            width = len(options.targets) + 2 * options.future_time_features
            self.targets = self._prepared(self._targets, shape[0] * width)

    def _require_finite_targets(self) -> None:
        arrays, windows = self.store.arrays, self.windows
        forecast = (
            windows.coverage(np.arange(len(windows.origins)), -int(self.horizon[0]), windows.horizon) > 0
        )
        suspects = np.flatnonzero(forecast & arrays["incomplete"])
        for at in range(0, len(suspects), 64):
            bad = ~np.isfinite(arrays["values"][suspects[at : at + 64]])
            if bad.any() and len(found := np.argwhere(bad[..., self.options.targets])):
                raise ValueError(
                    f"A target is NaN or infinite, first at step {suspects[at + found[0][0]]}, sensor {found[0][1]}. "
                    "Pass mask=True to preprocess(): it sets such targets to 0, and adds which were observed."
                )

    def _prepared(self, make: Maker, values_a_step: int) -> Maker:
        """`make` itself for a large series. A small one goes through it once, and batches are plain copies."""
        steps = self.windows.steps
        if steps * values_a_step * 4 > _MOST_PREPARED_BYTES:
            return make
        scratch, stride = Context.outside_loader(), max(_VALUES_AT_A_TIME // values_a_step, 1)
        wholes = [np.empty((steps, *part.shape[1:]), part.dtype) for part in make(np.arange(1), scratch)]

        def fill(start: int) -> None:
            rows = np.arange(start, min(start + stride, steps))
            for whole, part in zip(wholes, make(rows, scratch), strict=True):
                whole[start : start + stride] = part

        list(thread_map(fill, range(0, steps, stride)))
        return lambda rows, context: [context.take(whole, rows) for whole in wholes]

    def __call__(self, indices: Indices, context: Context) -> Any:
        origins = self.windows.origins[indices, None]
        fields = self.inputs(origins + self.lag, context) + self.targets(origins + self.horizon, context)
        if len(self.history):
            fields += self.inputs(origins + self.history, context)
        return self.batch_type._make(fields)

    def _inputs(self, steps: Indices, context: Context) -> list[Array]:
        arrays = self.store.arrays
        x = context.take(arrays["values"], steps)
        if arrays["incomplete"][steps].any():
            np.copyto(x, self.mean, where=unobserved(x, self.missing_input))
        if self.options.method:
            x -= self.offset
            x /= self.spread
        return [self._with_times(x, steps, context) if self.options.time_features else x]

    def _targets(self, steps: Indices, context: Context) -> list[Array]:
        y = context.take(self.store.arrays["values"], steps)
        if not self.all_targets:
            y = _interleaved([y[..., feature] for feature in self.options.targets], 0, context)
        masks = []
        if self.options.mask:
            bad = unobserved(y, self.missing_value)
            np.copyto(y, np.float32(0), where=bad)
            masks.append(np.logical_not(bad, out=bad))
        return [self._with_times(y, steps, context) if self.options.future_time_features else y, *masks]

    def _with_times(self, values: Array, steps: Indices, context: Context) -> Array:
        out = _interleaved([values[..., feature] for feature in range(values.shape[-1])], 2, context)
        out[..., -2:].view(np.int64)[...] = self.times[steps, None].view(np.int64)  # both in one pass
        return out


def _interleaved(planes: list[Array], spare: int, context: Context) -> Array:
    out = context.empty((*planes[0].shape, len(planes) + spare), np.float32)
    for feature, plane in enumerate(planes):
        out[..., feature] = plane
    return out
