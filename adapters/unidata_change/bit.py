"""The loaders and helpers of BIT and ChangeFormer, so that their code switches by an import."""

import os
from typing import Any

import numpy as np

from unidata.plugin import Array, Context, Indices, PathLike, files, listed, one_of, vision
from unidata_change import ChangeDataset

AUGMENTATION = ("hflip", "vflip", "scale_crop", vision.Blur((0, 1), p=1, shared=True))
_FOLDERS: dict[str, PathLike] = {}


class _BitDataset(ChangeDataset):
    _mask_dtype = np.int16

    def pictures(self, role: str) -> list[Any]:
        return self._contents.pictures[role]

    def read(self, indices: Indices, context: Context) -> dict[str, Any]:
        before, after, mask = super().read(indices, context)[:3]
        pictures = self.pictures("before")
        names = [os.path.basename(pictures[pair].paths[0]) for pair in self._tiles.table[indices, 0]]
        return {"name": names, "A": before, "B": after, "L": np.maximum(mask, -1).astype(np.uint8)[:, None]}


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
) -> Any:
    """A torch loader of dicts: `A` and `B` in -1..1, `L` uint8 `[batch, 1, H, W]` with 255 for ignore, `name`."""
    one_of("dataset", dataset, ["CDDataset"])
    folder = _FOLDERS.get(str(data_name), data_name)
    if not files.is_dir(files.absolute(folder)):
        raise FileNotFoundError(
            f"{str(folder)!r} is not a folder. Give one, or call bit.register({str(data_name)!r}, folder)."
        )
    data = _BitDataset(folder, lists=split, framework="torch")
    return data.preprocess(img_size, batch_size, AUGMENTATION, interpolation="bicubic").loader(
        training=is_train
    )


def get_loaders(args: Any) -> dict[str, Any]:
    """Threads do the work of `args.num_workers`, and do it faster."""
    splits = {"train": args.split, "val": getattr(args, "split_val", "val")}
    loaders = {
        key: get_loader(args.data_name, args.img_size, args.batch_size, split, key == "train", args.dataset)
        for key, split in splits.items()
    }
    train, val = (
        {picture.paths[0] for picture in one.dataset.reader.data.pictures("before")}
        for one in loaders.values()
    )
    if splits["train"] != splits["val"] and (shared := sorted(train & val)):
        raise ValueError(
            f"The lists {list(splits.values())} share {listed(shared)}, which would leak. Keep each in one."
        )
    return loaders


def make_numpy_grid(tensor: Any, pad_value: float = 0, padding: int = 0) -> Array:
    """`[height, width, 3]`, with eight pictures a row."""
    batch = tensor[(None,) * (4 - tensor.ndim)]
    return vision.image_grid(batch, 8, padding if len(batch) > 1 else 0, pad_value)


def de_norm(tensor: Any) -> Any:
    return tensor * 0.5 + 0.5


def get_device(args: Any) -> None:
    """Turn `args.gpu_ids` from "0,1" into a list without negative ids, and select the first."""
    import torch

    ids = args.gpu_ids.split(",") if isinstance(args.gpu_ids, str) else args.gpu_ids
    args.gpu_ids = [int(one) for one in ids if str(one).strip() and int(one) >= 0]
    if args.gpu_ids and torch.cuda.is_available():
        torch.cuda.set_device(args.gpu_ids[0])
