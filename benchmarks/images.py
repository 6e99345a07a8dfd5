"""Images as normalised float32 batches of 64, against each peer that is installed."""

import argparse
import io
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from torchvision import datasets, transforms

import peers
import unidata
from harness import contest, drain, photo_like, verdict

SIZES = [(375, 500), (375, 500), (333, 500), (500, 375), (400, 500), (500, 333)]
FRAMEWORKS = ("torch", "paddle")
FILE_PEERS = {
    "torchvision v2": peers.torchvision_v2,
    "DALI on CPU": peers.dali,
    "SPDL": peers.spdl,
    "paddle.vision": peers.paddle_vision,
}


def write_photos(folder, count, sizes=SIZES * 16, quality=95):
    """By default at ImageNet's usual sizes, and about 110 KB a file."""
    rng, files = np.random.default_rng(0), []
    for size in sizes:
        Image.fromarray(photo_like(rng, *size)).save(content := io.BytesIO(), "JPEG", quality=quality)
        files.append(content.getvalue())
    for number in range(count):
        (path := folder / f"class{number % 10}" / f"{number:05}.jpg").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(files[number % len(files)])
    print(f"{count} generated JPEGs, {np.mean([len(file) for file in files]) / 1000:,.0f} KB on average")
    return folder


def ours(folder, framework, cache, add_aug=("hflip",)):
    return (
        unidata.ImageDataset(folder, cache=cache)
        .preprocess(224, 64, add_aug)
        .loader(framework=framework, training=True)
    )


def each_framework(name, make):
    return {f"{framework}{name}": partial(make, framework) for framework in FRAMEWORKS}


def compare_pixels(folder, makers):
    own = unidata.ImageDataset(folder, cache=False).preprocess(224, 64).get_batch().images
    for name, make in makers.items():
        try:
            theirs = np.asarray(next(iter(make(folder, flip=0)))[0])
        except ImportError:
            continue
        print(
            f"{name} differs from us by {(np.abs(theirs - own) * peers.STD[:, None, None]).mean():.2f} grey levels"
        )


def photos(folder, scratch, rounds):
    compare_pixels(folder, FILE_PEERS)

    def filling(framework):
        def one_pass():
            shutil.rmtree(scratch / "fresh", ignore_errors=True)
            return ours(folder, framework, scratch / "fresh")

        return peers.Passes(one_pass)

    resized = datasets.ImageFolder(folder, transforms.Resize((224, 224)))
    makers = {name: partial(make, folder) for name, make in FILE_PEERS.items()}
    makers |= each_framework(", no cache", lambda framework: ours(folder, framework, False))
    makers |= each_framework(", filling", filling) | {
        "limit: decoding": partial(peers.decoding_alone, folder)
    }
    makers["FFCV raw"] = partial(peers.ffcv, resized, scratch / "224.beton", "plain")
    makers |= each_framework(", later epochs", lambda framework: ours(folder, framework, scratch / "warm"))
    makers["limit: writing"] = partial(peers.writing_alone, 200)
    rates = contest("JPEGs to 224, flipped", "images/s", makers, list(FILE_PEERS), rounds)
    for name in FRAMEWORKS:
        plain, later = rates[f"{name}, no cache"], rates[f"{name}, later epochs"]
        verdict(f"{name}, no cache, to torchvision", plain / rates["torchvision v2"], 1.6)
        verdict(
            f"{name}, no cache, to the fastest peer",
            plain / max(rates.get(peer, 0) for peer in FILE_PEERS),
            2,
        )
        verdict(f"{name}, filling, to no cache", rates[f"{name}, filling"] / plain, 0.85)
        verdict(f"{name}, later epochs, to torchvision", later / rates["torchvision v2"], 40)
        verdict(f"{name}, later epochs, to FFCV", later / rates.get("FFCV raw", np.nan), 6)
        verdict(f"{name}, later epochs, to the limit", later / rates["limit: writing"], 0.7)


def crops(folder, scratch, rounds):
    makers = {"FFCV raw": partial(peers.ffcv, datasets.ImageFolder(folder), scratch / "whole.beton", "crop")}
    makers |= each_framework(
        "", lambda name: ours(folder, name, scratch / "warm", ["random_resized_crop", "hflip"])
    )
    rates = contest("random resized crop and flip, later epochs", "images/s", makers, ["FFCV raw"], rounds)
    for name in FRAMEWORKS:
        verdict(f"{name} to FFCV", rates[name] / rates.get("FFCV raw", np.nan), 2)


def large(folder, scratch, rounds):
    folder = write_photos(scratch / "large", 128, [(3000, 4000)] * 2, quality=85)
    compare_pixels(folder, {"a full decode by torchvision": peers.torchvision_v2})
    makers = {name: partial(make, folder) for name, make in FILE_PEERS.items()}
    makers |= each_framework("", lambda name: ours(folder, name, False))
    rates = contest("12-megapixel JPEGs to 224, no cache", "images/s", makers, list(FILE_PEERS), 1)
    for name in FRAMEWORKS:
        verdict(
            f"{name} to the fastest peer", rates[name] / max(rates.get(peer, 0) for peer in FILE_PEERS), 3
        )


def small(folder, scratch, rounds):
    rng = np.random.default_rng(0)
    images, labels = rng.integers(0, 256, (50_000, 32, 32, 3), np.uint8), rng.integers(0, 10, 50_000)
    data = unidata.ImageDataset(images, labels).preprocess(batch_size=64, add_aug=["crop", "hflip"])
    makers = {"torchvision v2": partial(peers.torchvision_small, images[:20_000], labels[:20_000])}
    makers["FFCV raw"] = partial(
        peers.ffcv, list(zip(images, labels.tolist(), strict=True)), scratch / "32.beton", "shift"
    )
    makers |= each_framework("", lambda name: data.loader(framework=name, training=True))
    rates = contest(
        "32 pixels in memory, cropped and flipped", "images/s", makers, ["torchvision v2", "FFCV raw"], rounds
    )
    for name in FRAMEWORKS:
        verdict(f"{name} to torchvision", rates[name] / rates["torchvision v2"], 20)
        verdict(f"{name} to FFCV", rates[name] / rates.get("FFCV raw", np.nan), 2)


def training(folder, scratch, rounds):
    """Does loading slow the model's own step? The model uses every core, so any work of ours shows."""
    import torch
    from torchvision.models import resnet18

    model = resnet18(num_classes=10)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)

    def trained(loader):
        def one_pass():
            for _, (images, labels) in zip(range(3), loader, strict=False):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model(images), labels).backward()
                optimizer.step()
                yield (images,)

        return peers.Passes(one_pass)

    drain(warm := ours(folder, "torch", scratch / "warm"))
    loaders = {
        "limit: one batch at hand": [next(iter(warm))] * 3,
        "torchvision v2": peers.torchvision_v2(folder),
    }
    loaders |= {"torch, no cache": ours(folder, "torch", False), "torch, later epochs": warm}
    contest(
        "training ResNet-18 on the CPU",
        "images/s",
        {n: partial(trained, one) for n, one in loaders.items()},
        ["torchvision v2"],
        1,
    )


def main():
    parts = {part.__name__: part for part in (photos, crops, large, small, training)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--folder", type=Path, help="JPEGs in class folders; generated if left out")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.folder or write_photos(Path(scratch, "photos"), 3072)
        for name in args.parts:
            parts[name](folder, Path(scratch), args.rounds)


if __name__ == "__main__":
    main()
