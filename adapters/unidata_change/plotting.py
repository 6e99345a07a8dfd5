"""Before, after, and the mask laid over; and a prediction, if there is one."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.patches import Patch

from unidata.plugin import Array, Indices, printable, to_numpy, to_tensor

if TYPE_CHECKING:
    from unidata_change.dataset import ChangeDataset

_MOST_PAIRS = 6
_IGNORED = (0.6, 0.9, 1.0)
_TRUE_COLOUR = ("B04", "B03", "B02")


def draw(
    data: "ChangeDataset",
    figure: Any,
    samples: Sequence[Any],
    ids: Indices,
    predict: Callable[..., Any] | None,
) -> None:
    titles = ["before", "after", "mask"] + ["prediction"] * bool(predict)
    samples, tiles = samples[:_MOST_PAIRS], data.tiles
    figure.set_size_inches(max(1.6 * len(samples), 3), 1.6 * len(titles) + 0.8)
    grid = figure.subplots(
        len(titles), len(samples), squeeze=False, subplot_kw={"xticks": [], "yticks": [], "frame_on": False}
    )
    colours = np.array([(0.9, 0.1, 0.1), *matplotlib.colormaps["tab20"](np.arange(150) % 20)[:, :3]])
    bands, shown = data.info["bands"], set()
    chosen = (
        [bands.index(band) for band in _TRUE_COLOUR]
        if set(_TRUE_COLOUR) <= set(bands)
        else [0, 1, 2]
        if len(bands) > 2
        else [0] * 3
    )
    for column, sample, index in zip(grid.T, samples, ids, strict=False):
        dates = np.stack([data.denormalize(date)[chosen].transpose(1, 2, 0) for date in sample[:2]])
        if data.full_scale == 1:
            low, high = np.percentile(dates, [2, 98], axis=(0, 1, 2))
            dates = (dates - low) / np.maximum(high - low, 1e-9)
        masks = [sample.mask, *([_predicted(data, predict, sample)] if predict else [])]
        shown |= set(np.unique(masks).tolist())
        for axes, picture in zip(
            column, [*dates, *(_laid_over(dates[1], mask, colours) for mask in masks)], strict=True
        ):
            axes.imshow(picture.clip(0, 1))
        column[0].set_title(printable(data.names[tiles[index, 0]])[-24:], fontsize=8)
    for axes, title in zip(grid[:, 0], titles, strict=True):
        axes.set_ylabel(title)
    legend = [
        Patch(color=colours[own - 1], label="change" if max(shown) == 1 else f"class {own}")
        for own in sorted(shown)
        if own > 0
    ]
    legend += [Patch(color=_IGNORED, label="ignore")] * (min(shown) < 0)
    figure.legend(handles=legend, loc="outside lower center", ncols=8)


def _predicted(data: "ChangeDataset", predict: Callable[..., Any], sample: Any) -> Array:
    """Scores by class, one map of probabilities, or classes."""
    inputs = (to_tensor(date[None].copy(), data.framework) for date in sample[:2])
    found = to_numpy(predict(*inputs)).reshape(-1, *sample.mask.shape)
    return np.asarray(
        found.argmax(axis=0) if len(found) > 1 else found[0] > 0.5 if found.dtype.kind == "f" else found[0],
        int,
    )


def _laid_over(picture: Array, mask: Array, colours: Array) -> Array:
    paint = np.where(mask[..., None] > 0, colours[mask.clip(1, len(colours)) - 1], _IGNORED)
    grey = picture.clip(0, 1).mean(axis=2, keepdims=True)  # or red roofs would pass for change
    return np.asarray(np.where(mask[..., None] != 0, 0.35 * grey + 0.65 * paint, grey))
