"""Generated sample data: fields on which houses appear."""

from pathlib import Path

import numpy as np
from PIL import Image


def write_towns(folder: Path, scenes: int = 10, side: int = 160) -> Path:
    """Write pairs in the layout of LEVIR-CD below `folder`, and return the dataset's own folder."""
    rng = np.random.default_rng(0)
    root = folder / "towns"
    for number in range(scenes):
        fields = Image.fromarray(rng.integers((40, 70, 30), (120, 150, 90), (5, 5, 3), np.uint8))
        land = np.asarray(fields.resize((side, side), Image.Resampling.BICUBIC))
        before, after = [land * rng.uniform(0.8, 1.2) + rng.normal(0, 5, land.shape) for _ in range(2)]
        mask = np.zeros((side, side), np.uint8)
        for house in range(16):
            top, left = rng.integers(0, side - 20, 2)
            height, width = rng.integers(8, 20, 2)
            plot = np.s_[top : top + height, left : left + width]
            roof = rng.integers(140, 240, 3)
            after[plot] = roof
            is_new = house % 2 == 1
            if is_new:
                mask[plot] = 255
            else:
                before[plot] = roof
                mask[plot] = 0
        for name, pixels in zip(("A", "B", "label"), (before, after, mask), strict=True):
            (root / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(root / name / f"town{number}.png")
    return root
