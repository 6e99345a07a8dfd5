"""The loaders and helpers of BIT and ChangeFormer, so that their code switches by an import."""

import importlib.util
import inspect
import os
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from unidata.plugin import (
    Array,
    Context,
    Indices,
    JsonObject,
    Loader,
    PathLike,
    Tensor,
    files,
    listed,
    one_of,
    seed_from_torch,
    vision,
)
from unidata_change.dataset import ChangeDataset

type BitBatch = dict[str, Tensor]

AUGMENTATION = ("hflip", "vflip", "scale_crop", vision.Blur((0, 1), p=1, shared=True))
_IMAGES_IN_A_ROW = 8  # as in torchvision's make_grid
_SET_BY_US = ("source", "lists", "framework", "image_size", "training")
_OF_TRAINING = ("drop_last", "shuffle", "weights", "order")


class _Data(NamedTuple):
    folder: PathLike
    options: JsonObject


_REGISTERED: dict[str, _Data] = {}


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


def register(data_name: str, folder: PathLike, **options: object) -> None:
    """Let `data_name`, such as "LEVIR", stand for a folder. `options` are as for `get_loader`, which overrides them."""
    _REGISTERED[data_name] = _Data(folder, options)


def get_loader(
    data_name: PathLike,
    img_size: int = 256,
    batch_size: int = 8,
    split: str = "test",
    is_train: bool = False,
    dataset: str = "CDDataset",
    **options: object,
) -> Loader[BitBatch]:
    """A torch loader of dicts: `A` and `B` in -1..1, `L` uint8 `[batch, 1, H, W]` with 255 for ignore, `name`.

    `options` go to whichever of `ChangeDataset`, `preprocess` and `loader` takes them.
    """
    return _Request(data_name, img_size, batch_size, split, dataset, options).loader(is_train)


def get_loaders(args: Namespace, **options: object) -> dict[str, Loader[BitBatch]]:
    """The loaders "train" and "val". Threads do the work of `args.num_workers`, and do it faster."""
    lists = [args.split, getattr(args, "split_val", "val")]
    train, val = (
        _Request(args.data_name, args.img_size, args.batch_size, name, args.dataset, options)
        for name in lists
    )
    shared = sorted(train.data.before_paths() & val.data.before_paths())
    if shared and lists[0] != lists[1]:
        raise ValueError(f"The lists {lists} share {listed(shared)}, which would leak. Keep each in one.")
    val.take_statistics_of(train)
    return {"train": train.loader(is_train=True), "val": val.loader(is_train=False)}


class _Request:
    """One list's data, opened and preprocessed, and the options that are left for its loader."""

    def __init__(
        self,
        data_name: PathLike,
        img_size: int,
        batch_size: int,
        split: str,
        dataset: str,
        options: JsonObject,
    ) -> None:
        one_of("dataset", dataset, ["CDDataset"])
        folder, registered = _data_named(data_name)
        left = {**registered, **options}
        opening = _taken_by(ChangeDataset, left)
        if "seed" not in opening:
            opening["seed"] = seed_from_torch()
        self.data = _BitDataset(folder, lists=split, framework="torch", **opening)

        self._preprocessing = _taken_by(ChangeDataset.preprocess, left)
        if "recipe" not in self._preprocessing:
            self._preprocessing = {"add_aug": AUGMENTATION, "interpolation": "bicubic"} | self._preprocessing
        self.data.preprocess(img_size, batch_size, **self._preprocessing)

        self._loading = _taken_by(ChangeDataset.loader, left)
        if left:
            raise ValueError(
                f"The options {listed(left)} are not those of ChangeDataset, preprocess or loader."
            )

    def take_statistics_of(self, train: "_Request") -> None:
        """Each list is a dataset of its own, and would otherwise be normalised by itself."""
        options = self.data.options
        if options.normalize == "fit":
            self.data.reset_preprocessing()
            preprocessing: JsonObject = self._preprocessing | {"normalize": (train.data.mean, train.data.std)}
            self.data.preprocess(options.image_size, options.batch_size, **preprocessing)

    def loader(self, is_train: bool) -> Loader[BitBatch]:
        """Options that would drop, repeat or reorder samples are for training alone."""
        options = {
            name: value for name, value in self._loading.items() if is_train or name not in _OF_TRAINING
        }
        return self.data.loader(training=is_train, **options)


def _taken_by(function: Callable[..., object], options: JsonObject) -> JsonObject:
    """Move the options that a function has parameters for into a dict of their own."""
    parameters = inspect.signature(function.__init__ if inspect.isclass(function) else function).parameters
    return {
        name: options.pop(name) for name in list(options) if name in parameters and name not in _SET_BY_US
    }


def _data_named(data_name: PathLike) -> _Data:
    """A registered name, a folder, or else a name that the project's own `data_config.py` knows."""
    name = str(data_name)
    data = _REGISTERED.get(name, _Data(data_name, {}))
    if name not in _REGISTERED and "/" not in name and importlib.util.find_spec("data_config"):
        with suppress(TypeError):  # its way to say that it lacks the name
            data = _Data(
                importlib.import_module("data_config").DataConfig().get_data_config(name).root_dir, {}
            )
    if not files.is_dir(files.absolute(data.folder)):
        raise FileNotFoundError(
            f"{str(data.folder)!r} is not a folder. Give one, set it in data_config.py, or call "
            f"bit.register({name!r}, folder)."
        )
    return data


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
