"""Generated sample data: coloured shapes in class folders."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw


def write_shapes(folder: Path, each: int = 40) -> Path:
    rng = np.random.default_rng(0)
    root = folder / "shapes"
    for name, corners in (("triangle", 3), ("square", 4), ("disc", 40)):
        (root / name).mkdir(parents=True, exist_ok=True)
        for number in range(each):
            height, width = rng.integers(72, 128, 2).tolist()
            image = Image.fromarray(rng.integers(0, 90, (height, width, 3), np.uint8))
            circle = (width * rng.uniform(0.4, 0.6), height * rng.uniform(0.4, 0.6), rng.uniform(16, 30))
            colour = tuple(rng.integers(120, 256, 3).tolist())
            ImageDraw.Draw(image).regular_polygon(circle, corners, rng.uniform(0, 360), colour)
            image.save(root / name / f"{number:03}.{'png' if number % 4 == 0 else 'jpg'}")
    return root
