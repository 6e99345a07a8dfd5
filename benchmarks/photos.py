"""The photos that the benchmarks read: generated ones, or copies of real ones."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

IMAGENET_SIZES = [(375, 500), (375, 500), (333, 500), (500, 375), (400, 500), (500, 333)]
LEAST_PHOTOS = 1400  # so that the start of a pass is no large part of it


def photo_like(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Noise with a photograph's falling spectrum, so that it compresses and decodes as one does."""
    pixels = np.full((height, width, 3), 120.0)
    for cell, strength in ((64, 45), (16, 25), (4, 16), (1, 11)):
        shape = (height // cell + 1, width // cell + 1)
        noise = rng.normal(size=(*shape, 1)) + 0.3 * rng.normal(size=(*shape, 3))
        layer = Image.fromarray((128 + strength * noise).clip(0, 255).astype(np.uint8))
        pixels += np.asarray(layer.resize((width, height), Image.Resampling.BICUBIC)) - 128.0
    return pixels.clip(0, 255).astype(np.uint8)


def generated_jpegs(sizes=IMAGENET_SIZES * 16, quality=95) -> list[bytes]:
    """By default at ImageNet's usual sizes, and about 110 KB a file."""
    rng = np.random.default_rng(0)
    contents = []
    for size in sizes:
        content = io.BytesIO()
        Image.fromarray(photo_like(rng, *size)).save(content, "JPEG", quality=quality)
        contents.append(content.getvalue())
    return contents


def jpegs_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))


def write_photos(folder: Path, contents: list[bytes], count: int, classes: int = 10) -> Path:
    """Write `count` files into class folders, repeating the contents as often as it takes."""
    for number in range(count):
        path = folder / f"class{number % classes}" / f"{number:05}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents[number % len(contents)])
    return folder


def photos_of(setting, count=LEAST_PHOTOS, classes=10) -> Path:
    """A folder of the user's first photos, or of generated ones."""
    folder = setting.scratch / f"{count} photos in {classes} classes"
    if folder.exists():
        return folder
    given = jpegs_in(setting.photos)[:count] if setting.photos else []
    return write_photos(folder, [path.read_bytes() for path in given] or generated_jpegs(), count, classes)
