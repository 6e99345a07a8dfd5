"""ImageNet-sized JPEGs to 224, flipped and normalised, as float32 batches of 64, against torchvision v2."""

import argparse
import io
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision import datasets
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

import unidata
from harness import compare, drain, photo_like, report, verdict
from unidata.parallel import default_threads

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SIZES = [(500, 375), (500, 375), (500, 333), (375, 500), (500, 400), (333, 500)]


def write_photos(folder: Path, count: int) -> None:
    """At ImageNet's usual sizes and about 110 KB a file."""
    rng = np.random.default_rng(0)
    files = []
    for number in range(96):
        width, height = SIZES[number % len(SIZES)]
        Image.fromarray(photo_like(rng, height, width)).save(content := io.BytesIO(), "JPEG", quality=95)
        files.append(content.getvalue())
    for number in range(count):
        path = folder / f"class{number % 10}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[number % len(files)])
    print(f"{count} generated JPEGs, {np.mean([len(file) for file in files]) / 1000:.0f} KB on average")


def read(path: str) -> torch.Tensor:
    return decode_image(path, ImageReadMode.RGB)


class Peer:
    """torchvision v2 on uint8 tensors. It normalises in the workers, or by the batch in the caller."""

    def __init__(self, folder: Path, workers: int, by_batch: bool, flip: float = 0.5) -> None:
        steps = [v2.Resize((224, 224), antialias=True), v2.RandomHorizontalFlip(flip)]
        if not by_batch:
            steps += [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD, inplace=True)]
        self.by_batch = by_batch
        self.mean, self.std = (torch.tensor(values).view(3, 1, 1) * 255 for values in (MEAN, STD))
        self.loader = torch.utils.data.DataLoader(
            datasets.ImageFolder(folder, v2.Compose(steps), loader=read),
            batch_size=64,
            shuffle=flip > 0,
            num_workers=workers,
            persistent_workers=workers > 0,
        )

    def __iter__(self):
        for images, labels in self.loader:
            yield (images.float().sub_(self.mean).div_(self.std) if self.by_batch else images), labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="class folders; generated if left out")
    parser.add_argument("--images", type=int, default=3072)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, caches = args.folder or Path(scratch, "photos"), Path(scratch, "caches")
        if not args.folder:
            write_photos(folder, args.images)

        def ours(framework, cache):
            data = unidata.ImageDataset(folder, cache=cache).preprocess(224, 64, ["hflip"])
            return data.loader(framework=framework, training=True)

        def filling(framework):
            shutil.rmtree(caches / "fresh", ignore_errors=True)
            return drain(ours(framework, caches / "fresh"))

        expected = next(iter(Peer(folder, 0, by_batch=False, flip=0)))[0].numpy()
        actual = unidata.ImageDataset(folder, cache=False).preprocess(224, 64).get_batch().images
        levels = np.abs(expected - actual) * np.reshape(STD, (3, 1, 1)) * 255
        print(f"mean difference from the peer's pixels: {levels.mean():.3f} grey levels")

        cores = default_threads()
        peers = {
            "torchvision v2": Peer(folder, cores, by_batch=False),
            "torchvision v2, normalised by batch": Peer(folder, cores, by_batch=True),
        }
        runs = {name: lambda peer=peer: drain(peer) for name, peer in peers.items()}
        for name in ("torch", "paddle", "numpy"):
            plain, warm = ours(name, False), ours(name, caches / "warm")
            runs[f"{name}, no cache"] = lambda plain=plain: drain(plain)
            runs[f"{name}, filling the cache"] = lambda name=name: filling(name)
            runs[f"{name}, later epochs"] = lambda warm=warm: drain(warm, 5)
        medians = report(__doc__, "images/s", compare(runs, args.rounds), list(peers))
    best = max(medians[name] for name in peers)
    for name in ("torch", "paddle"):
        plain = medians[f"{name}, no cache"]
        verdict(f"{name}, no cache, to the peer", plain / best, 1.6)
        verdict(f"{name}, filling, to no cache", medians[f"{name}, filling the cache"] / plain, 0.85)
        verdict(f"{name}, later epochs, to the peer", medians[f"{name}, later epochs"] / best, 40)


if __name__ == "__main__":
    main()
