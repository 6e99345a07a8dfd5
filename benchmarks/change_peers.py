"""What a competent user would write for pairs: Albumentations on OpenCV, and TorchGeo. Both deliver float32 batches."""

import cv2
import numpy as np
import torch

from timing import mapped
from unidata.parallel.cores import default_threads

ROLES, TILE, BATCH = ("A", "B", "label"), 256, 8
WORKERS = {"num_workers": default_threads(), "persistent_workers": True}


class AugmentedPairs(torch.utils.data.Dataset):
    """The workers hand over uint8, which is a quarter of the bytes."""

    def __init__(self, folder, geometry, colours):
        import albumentations

        self.folder, self.names = folder, sorted(path.name for path in (folder / "A").iterdir())
        self.geometry = albumentations.Compose(geometry, additional_targets={"after": "image"})
        self.colours = albumentations.Compose(colours) if colours else None

    def __len__(self):
        return len(self.names)

    def __getitem__(self, index):
        cv2.setNumThreads(0)
        before, after, mask = (str(self.folder / role / self.names[index]) for role in ROLES)
        moved = self.geometry(
            image=cv2.imread(before, cv2.IMREAD_COLOR_RGB),
            after=cv2.imread(after, cv2.IMREAD_COLOR_RGB),
            mask=cv2.imread(mask, cv2.IMREAD_GRAYSCALE),
        )
        dates = [moved["image"], moved["after"]]
        if self.colours:
            dates = [self.colours(image=date)["image"] for date in dates]
        return *(np.ascontiguousarray(date.transpose(2, 0, 1)) for date in dates), moved["mask"] // 255


def albumentations_loader(folder, work, workers):
    import albumentations as a

    flips = [a.HorizontalFlip(), a.VerticalFlip()]
    if work == "BIT":
        zoom = a.RandomResizedCrop((TILE, TILE), (1 / 1.2**2, 1), (1, 1), cv2.INTER_CUBIC)
        pairs = AugmentedPairs(folder, [*flips, zoom, a.GaussianBlur(0, (0.28, 1), p=0.72)], [])
    elif work == "Open-CD":
        colours = [a.RandomBrightnessContrast(0.04, 0.2, p=0.75), a.HueSaturationValue(10, 30, 0, p=0.75)]
        pairs = AugmentedPairs(folder, [a.Rotate(180, p=0.5), *flips], colours)
    else:
        pairs = AugmentedPairs(folder, [*flips, a.RandomRotate90()], [])

    def finish(batch):
        *dates, mask = batch
        return *(date.float().mul_(1 / 127.5).sub_(1) for date in dates), mask.long()

    return mapped(
        finish, torch.utils.data.DataLoader(pairs, BATCH, True, num_workers=workers, persistent_workers=True)
    )


def _normalised(batch):
    dates = batch["image"].mul_(1 / 127.5).sub_(1)
    return *dates.chunk(2, dim=1), batch["mask"]


def torchgeo_pairs(folder):
    """It is not augmented, as TorchGeo leaves that to Kornia on the GPU."""
    from torchgeo.datasets import LEVIRCD

    return mapped(_normalised, torch.utils.data.DataLoader(LEVIRCD(folder), BATCH, True, **WORKERS))


def torchgeo_windows(folder, count):
    """Random windows of one georeferenced pair and its mask."""
    from torchgeo.datasets import RasterDataset, stack_samples
    from torchgeo.samplers import RandomPatchSampler

    before, after, mask = (RasterDataset(folder / role) for role in ROLES)
    mask.is_image = False
    scene = before & after & mask
    sampler = RandomPatchSampler(scene, size=TILE, length=count)
    loader = torch.utils.data.DataLoader(scene, BATCH, sampler=sampler, collate_fn=stack_samples, **WORKERS)
    return mapped(_normalised, loader)
