"""The training recipes, against timm and torchvision, and the share of a reading thread's time that holds the GIL."""

import itertools
import multiprocessing
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from timm import data as timm_data
from timm.data.random_erasing import RandomErasing
from torchvision import datasets
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

import unidata
from harness import main, verdict
from peers import BATCH, CORES, MEAN, normalised
from photos import photos_of
from races import FILES, LATER, in_each_framework, race
from timing import Passes, drain

TARGETS = {"deit": 7, "torchvision": 10}
TITLES = {"deit": "DeiT's recipe", "torchvision": "torchvision's recipe"}


class Repeats(torch.utils.data.Sampler):
    """As the samplers of both recipes are on one process."""

    def __init__(self, count, repeats):
        self.count, self.repeats = count, repeats

    def __len__(self):
        return self.count

    def __iter__(self):
        return iter(torch.randperm(self.count).repeat_interleave(self.repeats)[: self.count].tolist())


def in_workers(dataset, repeats, collate=None):
    sampler = Repeats(len(dataset), repeats)
    options = {"num_workers": CORES, "persistent_workers": True, "drop_last": True, "collate_fn": collate}
    return torch.utils.data.DataLoader(dataset, BATCH, sampler=sampler, **options)


def timm_deit(folder, mix_in_workers):
    """Workers send bytes. The caller normalises and erases, as timm's prefetcher does."""
    transform = timm_data.create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        use_prefetcher=True,
    )
    dataset = datasets.ImageFolder(folder, transform)
    mixing = {"mixup_alpha": 0.8, "cutmix_alpha": 1.0, "num_classes": len(dataset.classes)}
    loader = in_workers(dataset, 3, timm_data.FastCollateMixup(**mixing) if mix_in_workers else None)
    erase, mix = RandomErasing(0.25, mode="pixel"), timm_data.Mixup(**mixing)

    def one_pass():
        for images, labels in loader:
            images = erase(normalised(images))
            yield (images, labels) if mix_in_workers else mix(images, labels)

    return Passes(one_pass)


def torchvision_recipe(folder, decoder):
    """Workers send bytes, erased with the mean colour. timm mixes them in place."""
    steps = [
        v2.RandomResizedCrop(176),
        v2.RandomHorizontalFlip(),
        v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR),
        v2.PILToTensor(),
        v2.RandomErasing(0.1, value=np.rint(MEAN).tolist(), inplace=True),
    ]
    read = datasets.folder.pil_loader
    if decoder == "tensors":
        read = partial(decode_image, mode=ImageReadMode.RGB)
    elif decoder == "TorchCodec":
        from torchcodec.decoders import decode_jpeg as read
    dataset = datasets.ImageFolder(folder, v2.Compose(steps), loader=read)
    loader = in_workers(dataset, 4)
    mix = timm_data.Mixup(mixup_alpha=0.2, cutmix_alpha=1.0, num_classes=len(dataset.classes))
    return Passes(lambda: (mix(normalised(images), labels) for images, labels in loader))


PEERS = {
    "deit": {
        "timm, mixing in workers": partial(timm_deit, mix_in_workers=True),
        "timm, mixing in the caller": partial(timm_deit, mix_in_workers=False),
    },
    "torchvision": {
        f"torchvision on {decoder}": partial(torchvision_recipe, decoder=decoder)
        for decoder in ("Pillow", "tensors", "TorchCodec")
    },
}


def ours(folder, recipe, framework, cache):
    data = unidata.ImageDataset(folder, cache=cache, framework=framework)
    if cache:  # an epoch with repeats sees only a part of the images
        drain(data.preprocess(recipe=recipe, repeats=1).loader(training=True))
    return data.reset_preprocessing().preprocess(recipe=recipe, batch_size=BATCH).loader(training=True)


def speed(setting):
    folder = photos_of(setting)
    for recipe, title in TITLES.items():
        rivals = {name: partial(make, folder) for name, make in PEERS[recipe].items()}
        own = {
            **in_each_framework(partial(ours, folder, recipe, cache=False), FILES),
            **in_each_framework(partial(ours, folder, recipe, cache=setting.scratch / "cache"), LATER),
        }
        targets = {FILES: 2, LATER: TARGETS[recipe]}
        race("recipes", title, "images/s", setting.rounds, rivals, own, targets=targets)


def _read_for_ever(folder, recipe, cache, is_ready):
    loader = ours(folder, recipe, "torch", cache)
    drain(loader)
    is_ready.set()
    while True:
        drain(loader)


def _samples_in_readers(process, *options):
    """py-spy stops the process 300 times a second, and notes the stack of each thread that is running."""
    with tempfile.NamedTemporaryFile("r") as file:
        command = [
            Path(sys.executable).with_name("py-spy"),
            "record",
            "--pid",
            str(process.pid),
            "--output",
            file.name,
        ]
        settings = ["--format", "raw", "--rate", "300", "--duration", "15", *options]
        subprocess.run([*command, *settings], check=True, capture_output=True)
        return sum(int(line.split()[-1]) for line in file if "loading/reader.py" in line)


def gil(setting):
    context = multiprocessing.get_context("spawn")
    for recipe, cache in itertools.product(TITLES, (False, setting.scratch / "cache")):
        is_ready = context.Event()
        process = context.Process(
            target=_read_for_ever, args=(photos_of(setting), recipe, cache, is_ready), daemon=True
        )
        process.start()
        is_ready.wait()
        share = _samples_in_readers(process, "--gil") / _samples_in_readers(process, "--idle")
        process.kill()
        verdict(f"{recipe}, {LATER if cache else FILES}, share without the GIL", 1 - share, 0.92)


if __name__ == "__main__":
    main(__doc__, [speed], on_request=[gil])
