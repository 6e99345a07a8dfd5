"""A Lightning data module for any dataset."""

from typing import Any

from unidata.dataset.base import BaseDataset
from unidata.loading.loader import Loader
from unidata.support.extras import needing_extra

with needing_extra("lightning"):
    from lightning.pytorch import LightningDataModule

_FOR_TRAIN_ALONE = ("drop_last", "weights")


class DataModule(LightningDataModule):
    """Gives each rank its share of each split, and predicts on test, or else on everything.

    `options` go to `data.loader`; `drop_last` and `weights` to that of train alone.
    """

    def __init__(self, data: BaseDataset, **options: Any) -> None:
        super().__init__()
        self.data = data
        self.options = options

    def train_dataloader(self) -> Loader:
        return self._loader("train")

    def val_dataloader(self) -> Loader | list[Loader]:
        return [] if self.data.validation_indices is None else self._loader("validation")

    def test_dataloader(self) -> Loader:
        return self._loader("test")

    def predict_dataloader(self) -> Loader:
        return self._loader("all" if self.data.test_indices is None else "test")

    def _loader(self, split: str) -> Loader:
        options = dict(self.options)
        if split != "train":
            options = {name: value for name, value in options.items() if name not in _FOR_TRAIN_ALONE}
        # Not the global rank: under tensor parallelism, the ranks that share a model must get the same batches.
        sharding = None if self.trainer is None else self.trainer.distributed_sampler_kwargs
        if sharding:
            options |= {"rank": sharding["rank"], "world_size": sharding["num_replicas"]}
        return self.data.loader(split, framework="torch", **options)
