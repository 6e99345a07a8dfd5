"""Batches delivered to a GPU: `device="cuda"` against pinned torch loaders and against tensors kept on the card."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision import datasets
from torchvision.transforms import v2

from harness import compare, photo_like, report
from unidata import vision
from unidata.parallel.cores import default_threads
from unidata.torch import ImageDataset, TrafficDataset


def rate(batches, seconds=2):
    """Samples a second, once they have all arrived. `batches()` gives one pass."""
    count, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        count += sum(len(batch[0]) for batch in batches())
        torch.cuda.synchronize()
    return count / (time.perf_counter() - start)


def images(scratch, rounds):
    rng = np.random.default_rng(0)
    (folder := scratch / "photos/one").mkdir(parents=True)
    for number in range(32):
        Image.fromarray(photo_like(rng, 375, 500)).save(folder / f"{number}.jpg", quality=90)
    for number in range(32, 16384):
        (folder / f"{number}.jpg").write_bytes((folder / f"{number % 32}.jpg").read_bytes())

    steps = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()])
    workers = {"num_workers": default_threads(), "persistent_workers": True, "pin_memory": True}
    peer = torch.utils.data.DataLoader(datasets.ImageFolder(folder.parent, steps), 128, True, **workers)
    mean, std = (255 * torch.tensor(values, device="cuda")[:, None, None] for values in vision.IMAGENET)

    def peer_pass():
        for pixels, labels in peer:
            yield (pixels.cuda(non_blocking=True).float() - mean) / std, labels.cuda(non_blocking=True)

    runs = {"torchvision, normalised on the GPU": lambda: rate(peer_pass)}
    for occasion, cache in (("from the files", False), ("later epochs", scratch / "cache")):
        data = ImageDataset(folder.parent, cache=cache).preprocess(224, 128, ["random_resized_crop", "hflip"])
        loader = data.loader(training=True, device="cuda")
        runs[occasion] = lambda loader=loader: rate(lambda: loader)
    report("Random resized crops on the GPU", "images/s", compare(runs, rounds), list(runs)[:1])


def windows(rounds):
    values = np.random.default_rng(0).uniform(1, 70, (16992, 307, 3)).astype(np.float32)
    loader = TrafficDataset(values, 12, 12).preprocess(64).loader(training=True, device="cuda")
    raw = torch.from_numpy(values).cuda()
    scaled, steps = (raw - raw.mean()) / raw.std(), torch.arange(12, device="cuda")

    def peer_pass():
        for starts in torch.randperm(len(raw) - 23, device="cuda").split(64):
            rows = starts[:, None] + steps
            yield scaled[rows], raw[rows + 12]

    runs = {"a series kept on the GPU": lambda: rate(peer_pass), "unidata": lambda: rate(lambda: loader)}
    report("Windows of PEMS04's shape on the GPU", "windows/s", compare(runs, rounds), list(runs)[:1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if not torch.cuda.is_available():
        print("There is no GPU, so nothing is timed.")
    else:
        print(f"{torch.cuda.get_device_name()}, {default_threads()} threads, torch {torch.__version__}")
        with tempfile.TemporaryDirectory() as scratch:
            images(Path(scratch), args.rounds)
        windows(args.rounds)
