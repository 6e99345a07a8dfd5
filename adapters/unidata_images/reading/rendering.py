"""From the images that a source has read to those of a batch, with a pipeline for each view."""

from collections.abc import Sequence

import numpy as np

from unidata.plugin import Array, Arrays, Context, Pairs, Tensor, vision
from unidata_images.options import Augmentations, ImageOptions


class Renderer:
    """`scale` and `bias` normalise each channel, unless the options ask for bytes."""

    def __init__(self, options: ImageOptions, scale: Sequence[float], bias: Sequence[float]) -> None:
        if options.dtype == "uint8":
            scale, bias = [1.0] * options.channels, [0.0] * options.channels

        def pipeline(augmentations: Augmentations, training: bool) -> vision.Pipeline:
            return vision.Pipeline(
                augmentations,
                options.size(training),
                options.interpolation,
                scale,
                bias,
                options.dtype,
                grey_levels=True,
                pads=options.resize == "pad",
                channels_last=options.channels_last,
            )

        self._has_views = options.views is not None
        self._for_evaluation = pipeline((), training=False)
        self._by_view = [pipeline(steps, training=True) for steps in options.augmentations_by_view]

    def __call__(self, images: Arrays, context: Context) -> Tensor:
        if not context.training:
            return self._for_evaluation(images, context)
        if not self._has_views:
            return self._by_view[0](images, context)
        return tuple(pipeline(images, own) for pipeline, own in self._views(len(images), context))

    def mixed(self, images: Arrays, pairs: Pairs) -> tuple[Tensor, Array]:
        """The mixed images, and the share of its partner in each. All views of a sample are mixed alike."""
        if not self._has_views:
            return self._by_view[0].mixed(images, pairs.context, pairs)
        views = [
            pipeline.mixed(images, own, pairs) for pipeline, own in self._views(len(images), pairs.context)
        ]
        return tuple(view.images for view in views), views[0].partner_shares

    def _views(self, count: int, context: Context) -> list[tuple[vision.Pipeline, Context]]:
        """Each view has random numbers of its own."""
        rows = np.arange(count)
        return [
            (pipeline, context.inner(rows, np.full(count, view)))
            for view, pipeline in enumerate(self._by_view)
        ]
