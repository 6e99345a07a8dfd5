"""Batches delivered to a GPU: `device="cuda"` against pinned torch loaders and against tensors kept on the card."""

from functools import partial

import numpy as np
import torch
from torchvision import datasets
from torchvision.transforms import v2

from harness import main
from photos import photos_of
from races import FILES, LATER, Own, race
from timing import Passes
from unidata import vision
from unidata.parallel.cores import default_threads
from unidata.torch import ImageDataset, TrafficDataset


def arrived(one_pass):
    """A loader whose passes end when the GPU has all their batches."""

    def synchronised():
        yield from one_pass()
        torch.cuda.synchronize()

    return Passes(synchronised)


def images(setting):
    folder = photos_of(setting, 16384)
    steps = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()])
    workers = {"num_workers": default_threads(), "persistent_workers": True, "pin_memory": True}
    peer = torch.utils.data.DataLoader(datasets.ImageFolder(folder, steps), 128, True, **workers)
    mean, std = (255 * torch.tensor(values, device="cuda")[:, None, None] for values in vision.IMAGENET)

    def peer_pass():
        for pixels, labels in peer:
            yield (pixels.cuda(non_blocking=True).float() - mean) / std, labels.cuda(non_blocking=True)

    def ours(cache):
        data = ImageDataset(folder, cache=cache).preprocess(224, 128, ["random_resized_crop", "hflip"])
        return arrived(data.loader(training=True, device="cuda").__iter__)

    rivals = {"torchvision, normalised on the GPU": partial(arrived, peer_pass)}
    own = {Own(FILES): partial(ours, False), Own(LATER): partial(ours, setting.scratch / "cache")}
    race("devices", "random resized crops on the GPU", "images/s", setting.rounds, rivals, own)


def windows(setting):
    values = np.random.default_rng(0).uniform(1, 70, (16992, 307, 3)).astype(np.float32)
    loader = TrafficDataset(values, 12, 12).preprocess(64).loader(training=True, device="cuda")
    raw = torch.from_numpy(values).cuda()
    scaled, steps = (raw - raw.mean()) / raw.std(), torch.arange(12, device="cuda")

    def peer_pass():
        for starts in torch.randperm(len(raw) - 23, device="cuda").split(64):
            rows = starts[:, None] + steps
            yield scaled[rows], raw[rows + 12]

    rivals = {"a series kept on the GPU": partial(arrived, peer_pass)}
    own = {Own(): partial(arrived, loader.__iter__)}
    race("devices", "windows of PEMS04's shape on the GPU", "windows/s", setting.rounds, rivals, own)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        raise SystemExit("There is no GPU, so nothing is timed.")
    main(__doc__, [images, windows])
