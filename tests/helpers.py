"""Small datasets and files for the tests."""

from pkgutil import resolve_name

import numpy as np
import pandas as pd
import tifffile
from PIL import Image

import unidata
from unidata_episodes.opening.presets import METAHEAC


class Numbers(unidata.BaseDataset):
    """Each sample is its index and one random number."""

    def __init__(self, size=20, **options):
        super().__init__(**options)
        self.size = size

    def __len__(self):
        return self.size

    def read(self, indices, context):
        return indices, context.random("noise")


def ids(loader):
    """The first field of each batch, as lists."""
    return [np.asarray(batch[0]).tolist() for batch in loader]


def flat(loader):
    return [index for batch in ids(loader) for index in batch]


def noise(height=12, width=16, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def write_images(root, names, size=(12, 16)):
    """Different noise in each named file."""
    for seed, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise(*size, seed)).save(
            root / name, "JPEG" if name.lower().endswith("g") and "png" not in name else None
        )
    return root


def pixels(data, split="all", **options):
    """The images of one pass, channels last."""
    return [image.transpose(1, 2, 0) for batch in data.loader(split, **options) for image in batch.images]


def decoded(path):
    return pixels(unidata.ImageDataset([path], cache=False).preprocess(dtype="uint8"))[0]


def metaheac_frame(rows=200, first=0):
    """Four ads in the MetaHeac schema. `LBS` numbers the rows, and a row's ad is that number modulo 4."""
    numbers = np.arange(first, first + rows)
    frame = pd.DataFrame(
        dict.fromkeys(METAHEAC.features, 1) | {"LBS": numbers, "aid": numbers % 4, "label": numbers % 3 // 2}
    )
    for name, width in zip(dict(METAHEAC.groups)["dynamic"], (10, 10, 10, 5, 5, 5, 5), strict=True):
        frame[name] = list(np.ones((rows, width), np.int64))
    return frame.set_axis(numbers[::-1])


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".tif":
        tifffile.imwrite(
            path,
            pixels,
            **{
                "photometric": "minisblack",
                "planarconfig": "contig" if pixels.ndim == 3 else None,
                **options,
            },
        )
    else:
        (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)


def write_pairs(root, masks, suffix=".png", image=None):
    """A, B and label folders, with a pair for each mask of a dict by name."""
    for seed, (name, mask) in enumerate(masks.items()):
        pixels = noise(*np.shape(mask)[:2], seed) if image is None else image
        for folder in "AB":
            save(root / folder / f"{name}{'.png' if image is None else suffix}", pixels)
        save(root / "label" / f"{name}{suffix}", mask)
    return root


def photo(height=120, width=160, seed=0):
    """Smooth shapes with some grain, in a part of the range, so that every colour operation changes it."""
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(30, 220, (6, 8, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    return (smooth + rng.normal(0, 3, smooth.shape)).clip(5, 245).astype(np.uint8)


def write_photos(root, count=12, size=(120, 160), suffix=".jpg"):
    """Photos in three class folders. Every other one is upright."""
    for number in range(count):
        save(
            root / "abc"[number % 3] / f"{number:02}{suffix}",
            photo(*size[:: 1 if number % 2 else -1], number),
        )
    return root


def mover_to_the_cpu(framework):
    """What takes batches to a device, with the CPU as that."""
    if framework == "torch":
        return resolve_name("unidata.frameworks.torch.devices:_Mover")(resolve_name("torch:device")("cpu"))
    return resolve_name("unidata.frameworks.paddle:_Mover")(resolve_name("paddle:CPUPlace")())
