"""Generated sample data: fields on which houses appear."""

from pathlib import Path

import numpy as np
from PIL import Image


def write_towns(folder: Path, scenes: int = 10, side: int = 160) -> Path:
    rng = np.random.default_rng(0)
    root = folder / "towns"
    for number in range(scenes):
        fields = Image.fromarray(rng.integers((40, 70, 30), (120, 150, 90), (5, 5, 3), np.uint8))
        land = np.asarray(fields.resize((side, side), Image.Resampling.BICUBIC))
        dates = [land * rng.uniform(0.8, 1.2) + rng.normal(0, 5, land.shape) for _ in range(2)]
        mask = np.zeros((side, side), np.uint8)
        for house in range(16):
            (top, left), (height, width) = rng.integers(0, side - 20, 2), rng.integers(8, 20, 2)
            plot, roof, is_new = (
                np.s_[top : top + height, left : left + width],
                rng.integers(140, 240, 3),
                house % 2,
            )
            for date in dates[is_new:]:
                date[plot] = roof
            mask[plot] = 255 * is_new
        for name, pixels in zip(("A", "B", "label"), (*dates, mask), strict=True):
            (root / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(root / name / f"town{number}.png")
    return root
