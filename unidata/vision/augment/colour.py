"""The built-in augmentations that change values and leave pixels in place."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from unidata.support.types import Array
from unidata.vision.augment import operations
from unidata.vision.augment.base import Augmentation, Draws, Range, between
from unidata.vision.rgb import LUMA, to_grey

_TO_YIQ = np.array([LUMA, [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
_FROM_YIQ = np.linalg.inv(_TO_YIQ)
_LEAST_SIGMA = 0.28  # below it, a neighbour's weight would be under half a grey level


@dataclass(frozen=True)
class ColorJitter(Augmentation):
    """Scale brightness, contrast and saturation by 1 ± their values; turn the hue by ± that many turns."""

    name = "color_jitter"
    draws = 4
    brightness: float = 0.4
    contrast: float = 0.4
    saturation: float = 0.4
    hue: float = 0.0
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_number("brightness", 0, 1)
        self.require_number("contrast", 0, 1)
        self.require_number("saturation", 0, 1)
        self.require_number("hue", 0, 0.5)

    def apply(self, image: Array, draws: Draws) -> Array:
        gain = 1 + self.brightness * (2 * draws[0] - 1)
        contrast = self.contrast * (2 * draws[1] - 1)
        if image.shape[2] != 3:  # saturation and hue mean nothing here
            offset = -gain * contrast * float(image.mean())
            return cv2.addWeighted(image, gain * (1 + contrast), image, 0, offset).reshape(image.shape)

        saturation = self.saturation * (2 * draws[2] - 1)
        hue = self.hue * (2 * draws[3] - 1)
        cos = (1 + saturation) * math.cos(2 * math.pi * hue)
        sin = (1 + saturation) * math.sin(2 * math.pi * hue)
        in_yiq = [[1, 0, 0], [0, cos, sin], [0, -sin, cos]]
        mean_grey = LUMA @ cv2.mean(image)[:3]

        # All four are linear, so one matrix does them in a single pass, with a single rounding.
        matrix = np.empty((3, 4))
        matrix[:, :3] = _FROM_YIQ @ in_yiq @ _TO_YIQ * (1 + contrast)
        matrix[:, 3] = -contrast * mean_grey
        return cv2.transform(image, matrix * gain)


@dataclass(frozen=True)
class Blur(Augmentation):
    """Gaussian blur, with a standard deviation in pixels from `sigma`; the same for both dates if `shared`."""

    name = "blur"
    treats_channels_alike = True
    draws = 1
    sigma: Range = (0.1, 2.0)
    p: float = 0.5
    shared: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_range("sigma", 0, 100)

    def apply(self, image: Array, draws: Draws) -> Array:
        sigma = between(self.sigma, draws[0])
        if sigma < _LEAST_SIGMA:
            return image
        radius = round(3 * sigma)
        weights = cv2.getGaussianKernel(2 * radius + 1, sigma, cv2.CV_32F)
        return cv2.sepFilter2D(image, -1, weights, weights).reshape(image.shape)


@dataclass(frozen=True)
class Grayscale(Augmentation):
    """Take the colour away. The image keeps its three channels."""

    name = "grayscale"
    p: float = 0.1

    def apply(self, image: Array, draws: Draws) -> Array:
        return cv2.cvtColor(to_grey(image), cv2.COLOR_GRAY2RGB) if image.shape[2] == 3 else image


@dataclass(frozen=True)
class Solarize(Augmentation):
    """Invert the values from `threshold` on, which is on a scale of 0 to 255."""

    name = "solarize"
    threshold: float = 128
    p: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_number("threshold", 0, 256)
        if 0 < self.threshold <= 1:
            raise ValueError(
                f"solarize: threshold={self.threshold} looks like a share. Give it from 0 to 255."
            )

    def apply(self, image: Array, draws: Draws) -> Array:
        return operations.solarize(image, self.threshold)
