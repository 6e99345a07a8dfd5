"""Generated sample data: coloured shapes in class folders."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

_CORNERS = {"triangle": 3, "square": 4, "disc": 40}


def write_shapes(folder: Path, each: int = 40) -> Path:
    """Write `each` JPEG and PNG images of each shape, in various sizes, and return the dataset's folder."""
    rng = np.random.default_rng(0)
    root = folder / "shapes"
    for name, corners in _CORNERS.items():
        (root / name).mkdir(parents=True, exist_ok=True)
        for number in range(each):
            suffix = "png" if number % 4 == 0 else "jpg"
            _shape(corners, rng).save(root / name / f"{number:03}.{suffix}")
    return root


def _shape(corners: int, rng: np.random.Generator) -> Image.Image:
    """A bright regular polygon near the middle of dark noise."""
    height, width = rng.integers(72, 128, 2).tolist()
    image = Image.fromarray(rng.integers(0, 90, (height, width, 3), np.uint8))
    x = width * rng.uniform(0.4, 0.6)
    y = height * rng.uniform(0.4, 0.6)
    radius = rng.uniform(16, 30)
    colour = tuple(rng.integers(120, 256, 3).tolist())
    ImageDraw.Draw(image).regular_polygon((x, y, radius), corners, rng.uniform(0, 360), colour)
    return image
