"""From the constructor's options to `ManySeries`."""

import os
from collections.abc import Mapping, Sequence

from unidata.plugin import Cache, PathLike, Tensor, switch, whole_number
from unidata_traffic.many.series import ManySeries
from unidata_traffic.many.tsf import is_tsf
from unidata_traffic.opening import sources
from unidata_traffic.opening.request import Opened, Request, inferences_of
from unidata_traffic.opening.sources import Found, Source


def are_independent(source: Source | Sequence[Source], independent: bool | None) -> bool:
    """The option, whose default is on for a `.tsf` file."""
    first = source[0] if isinstance(source, list | tuple) and source else source
    has_tsf = isinstance(first, str | os.PathLike) and is_tsf(first)
    if has_tsf and independent is False:
        raise ValueError("A .tsf file holds independent series. Leave independent=False out.")
    return has_tsf or switch("independent", independent)


def find_many(source: Source | Sequence[Source], root: PathLike | None, preset: str | bool) -> Found:
    """As `sources.find`. But a dict has a series for each key, and so has a list of arrays for each position."""
    if isinstance(preset, str):
        raise ValueError("preset= does not apply with independent=True. Leave it out.")
    if isinstance(source, list | tuple) and not any(
        sources.is_path(item) or _is_table(item) for item in source
    ):
        return Found([dict(enumerate(source))], None, None, is_preset_asked_for=False)
    if not isinstance(source, Mapping):
        return sources.find(source, root, preset=False)
    by_id = {str(name): sources.located(own, root) for name, own in source.items()}
    if len(by_id) < len(source):
        raise ValueError("source has ids that are the same as text. Give each series one of its own.")
    return Found([by_id], None, None, is_preset_asked_for=False)


def open_many(found: Found, request: Request, horizon: int, cache: Cache | None) -> Opened:
    """As `Request.open`."""
    if request.steps is not None or request.resample is not None or request.is_published:
        raise ValueError(
            "steps=, resample= and protocol= do not apply with independent=True. Leave them out."
        )
    shaping, missing_value = request.shaping(None)
    series = ManySeries.of(
        found.sources,
        request.file_options,
        shaping,
        cache,
        horizon=horizon,
        missing_value=missing_value,
        days_per_week=whole_number("days_per_week", request.days_per_week),
    )
    return Opened(series, None, inferences_of(series))


def _is_table(item: Tensor) -> bool:
    return sources.is_frame(item) and item.ndim == 2
