"""The figure of `show`: a column for each pair, with before, after, the mask and perhaps a prediction."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from unidata.plugin import Array, Tensor, printable, to_numpy, to_tensor
from unidata_change.opening.encodings import MOST_CLASSES
from unidata_change.opening.schema import BandSchema
from unidata_change.predictions.scores import classes_in
from unidata_change.reading.batches import ChangeBatch

_MOST_PAIRS = 6
_MOST_NAME_LETTERS = 24
_MOST_PIXELS_ACROSS = 1024  # far more than a cell shows, and Matplotlib copies an image several times
_CELL_INCHES = 1.6
_LEAST_WIDTH_INCHES = 3  # for the title
_TITLE_AND_LEGEND_INCHES = 0.8
_TRUE_COLOUR_BANDS = ("B04", "B03", "B02")  # red, green and blue of Sentinel-2
_STRETCH_PERCENTILES = (2, 98)  # a satellite image's few bright pixels would darken the rest
_OPACITY = 0.65
_CHANGE_COLOUR = (0.9, 0.1, 0.1)
_IGNORE_COLOUR = (0.6, 0.9, 1.0)
_COLOUR_MAP = matplotlib.colormaps["tab20"]
_CLASS_COLOURS = np.array([_CHANGE_COLOUR, *_COLOUR_MAP(np.arange(MOST_CLASSES) % _COLOUR_MAP.N)[:, :3]])
"""Those of the classes from 1 on. Class 0 is not painted."""


class Viewing(NamedTuple):
    """What turns a dataset's samples into images and predictions."""

    bands: BandSchema
    denormalize: Callable[[Array], Array]
    framework: str
    predict: Callable[[Tensor, Tensor], Tensor] | None


def draw(figure: Figure, samples: Sequence[ChangeBatch], names: Sequence[str], viewing: Viewing) -> None:
    """Draw the first few samples, each under its pair's name."""
    samples = samples[:_MOST_PAIRS]
    row_titles = ["before", "after", "mask"]
    if viewing.predict is not None:
        row_titles.append("prediction")
    width = max(_CELL_INCHES * len(samples), _LEAST_WIDTH_INCHES)
    figure.set_size_inches(width, _CELL_INCHES * len(row_titles) + _TITLE_AND_LEGEND_INCHES)
    bare = {"xticks": [], "yticks": [], "frame_on": False}
    grid = figure.subplots(len(row_titles), len(samples), squeeze=False, subplot_kw=bare)

    classes: set[int] = set()
    for column, sample, name in zip(grid.T, samples, names, strict=False):
        step = math.ceil(max(sample.mask.shape) / _MOST_PIXELS_ACROSS)
        before, after = _as_rgb(sample, viewing, step)
        images = [before, after]
        for mask in _masks(sample, viewing):
            images.append(_laid_over(after, mask[::step, ::step]))
            classes.update(np.unique(mask).tolist())
        for axes, image in zip(column, images, strict=True):
            axes.imshow(image.clip(0, 1))
        column[0].set_title(printable(name)[-_MOST_NAME_LETTERS:], fontsize=8)
    for axes, title in zip(grid[:, 0], row_titles, strict=True):
        axes.set_ylabel(title)
    figure.legend(handles=_legend(classes), loc="outside lower center", ncols=8)


def _as_rgb(sample: ChangeBatch, viewing: Viewing, step: int) -> Array:
    """Every `step`th pixel of both dates as `[2, height, width, 3]`, from about 0 to 1."""
    shown = _shown_bands(viewing.bands)
    thinned = [date[:, ::step, ::step] for date in (sample.before, sample.after)]
    dates = np.stack([viewing.denormalize(date)[shown] for date in thinned])
    dates = dates.transpose(0, 2, 3, 1)
    if viewing.bands.dtype == "uint8":
        return dates
    low, high = np.percentile(dates, _STRETCH_PERCENTILES, axis=(0, 1, 2))
    return np.asarray((dates - low) / np.maximum(high - low, 1e-9))


def _shown_bands(bands: BandSchema) -> list[int]:
    """True colour where the names tell it; otherwise the first three bands, or the first as grey."""
    if bands.names and set(_TRUE_COLOUR_BANDS) <= set(bands.names):
        return [bands.names.index(name) for name in _TRUE_COLOUR_BANDS]
    if len(bands.positions) >= 3:
        return [0, 1, 2]
    return [0, 0, 0]


def _masks(sample: ChangeBatch, viewing: Viewing) -> list[Array]:
    """The true mask, and the predicted one if there is a model."""
    if viewing.predict is None:
        return [sample.mask]
    before, after = (
        to_tensor(date[None].copy(), viewing.framework) for date in (sample.before, sample.after)
    )
    maps = to_numpy(viewing.predict(before, after)).reshape(-1, *sample.mask.shape)
    return [sample.mask, classes_in(maps)]


def _laid_over(image: Array, mask: Array) -> Array:
    grey = image.clip(0, 1).mean(axis=2, keepdims=True)  # or red roofs would pass for change
    class_colours = _CLASS_COLOURS[mask.clip(1, len(_CLASS_COLOURS)) - 1]
    paint = np.where(mask[..., None] > 0, class_colours, _IGNORE_COLOUR)
    painted = (1 - _OPACITY) * grey + _OPACITY * paint
    return np.asarray(np.where(mask[..., None] == 0, grey, painted))


def _legend(classes: set[int]) -> list[Patch]:
    patches = []
    for class_id in sorted(classes):
        if class_id > 0:
            label = "change" if max(classes) == 1 else f"class {class_id}"
            patches.append(Patch(color=_CLASS_COLOURS[class_id - 1], label=label))
    if min(classes) < 0:
        patches.append(Patch(color=_IGNORE_COLOUR, label="ignore"))
    return patches
