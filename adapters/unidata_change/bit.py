"""The loaders and helpers of BIT and ChangeFormer, so that their code switches by an import."""

import os
from argparse import Namespace
from typing import TypeAlias

import numpy as np

from unidata.plugin import Array, Context, Indices, Loader, PathLike, Tensor, files, listed, one_of, vision
from unidata_change.dataset import ChangeDataset

BitBatch: TypeAlias = dict[str, Tensor]

AUGMENTATION = ("hflip", "vflip", "scale_crop", vision.Blur((0, 1), p=1, shared=True))
_IMAGES_IN_A_ROW = 8  # as in torchvision's make_grid
_FOLDERS: dict[str, PathLike] = {}


class _BitDataset(ChangeDataset):
    _mask_dtype = np.int16  # the narrowest that holds every class and ignore

    def before_path(self, pair: int) -> str:
        source, row = self._index.locate(pair)
        return source.date_files(row)[0]

    def before_paths(self) -> set[str]:
        return {self.before_path(pair) for pair in range(len(self.names))}

    def read(self, indices: Indices, context: Context) -> BitBatch:  # type: ignore[override]
        batch = super().read(indices, context)
        pairs = self._index.tiles.pairs[indices].tolist()
        names = [os.path.basename(self.before_path(pair)) for pair in pairs]
        labels = np.maximum(batch.mask, -1).astype(np.uint8)  # ignore becomes -1, which wraps round to 255
        return {"name": names, "A": batch.before, "B": batch.after, "L": labels[:, None]}


def register(data_name: str, folder: PathLike) -> None:
    """Let `data_name`, such as "LEVIR", stand for a folder."""
    _FOLDERS[data_name] = folder


def get_loader(
    data_name: PathLike,
    img_size: int = 256,
    batch_size: int = 8,
    split: str = "test",
    is_train: bool = False,
    dataset: str = "CDDataset",
) -> Loader[BitBatch]:
    """A torch loader of dicts: `A` and `B` in -1..1, `L` uint8 `[batch, 1, H, W]` with 255 for ignore, `name`."""
    return _opened(data_name, img_size, batch_size, split, dataset).loader(training=is_train)


def get_loaders(args: Namespace) -> dict[str, Loader[BitBatch]]:
    """The loaders "train" and "val". Threads do the work of `args.num_workers`, and do it faster."""
    lists = [args.split, getattr(args, "split_val", "val")]
    train, val = (
        _opened(args.data_name, args.img_size, args.batch_size, name, args.dataset) for name in lists
    )
    shared = sorted(train.before_paths() & val.before_paths())
    if shared and lists[0] != lists[1]:
        raise ValueError(f"The lists {lists} share {listed(shared)}, which would leak. Keep each in one.")
    return {"train": train.loader(training=True), "val": val.loader(training=False)}


def _opened(data_name: PathLike, img_size: int, batch_size: int, split: str, dataset: str) -> _BitDataset:
    one_of("dataset", dataset, ["CDDataset"])
    folder = _FOLDERS.get(str(data_name), data_name)
    if not files.is_dir(files.absolute(folder)):
        raise FileNotFoundError(
            f"{str(folder)!r} is not a folder. Give one, or call bit.register({str(data_name)!r}, folder)."
        )
    data = _BitDataset(folder, lists=split, framework="torch")
    return data.preprocess(img_size, batch_size, AUGMENTATION, interpolation="bicubic")


def make_numpy_grid(tensor: Tensor, pad_value: float = 0, padding: int = 0) -> Array:
    """One `[height, width, 3]` image of a batch, with eight images a row."""
    batch = tensor
    while batch.ndim < 4:
        batch = batch[None]
    if len(batch) == 1:  # torchvision puts no frame round a single image
        padding = 0
    return vision.image_grid(batch, _IMAGES_IN_A_ROW, padding, pad_value)


def de_norm(tensor: Tensor) -> Tensor:
    """Take `A` or `B` from -1..1 back to 0..1."""
    return tensor * 0.5 + 0.5


def get_device(args: Namespace) -> None:
    """Turn `args.gpu_ids` from "0,1" into a list without negative ids, and select the first."""
    import torch

    ids = args.gpu_ids.split(",") if isinstance(args.gpu_ids, str) else args.gpu_ids
    args.gpu_ids = [int(one) for one in ids if str(one).strip() and int(one) >= 0]
    if args.gpu_ids and torch.cuda.is_available():
        torch.cuda.set_device(args.gpu_ids[0])
