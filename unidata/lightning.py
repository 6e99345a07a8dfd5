"""A Lightning data module for any dataset."""

from typing import Any

from unidata.dataset import BaseDataset

try:
    from lightning.pytorch import LightningDataModule
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}. Install unidata's extra [lightning].", name=error.name) from None


class DataModule(LightningDataModule):
    """Gives each rank its share of each split, and predicts on test, or else on everything.

    `options` go to `data.loader`; `drop_last` and `weights` to that of train alone.
    """

    def __init__(self, data: BaseDataset, **options: Any) -> None:
        super().__init__()
        self.data, self.options = data, options

    def _loader(self, split: str) -> Any:
        options = {
            k: v for k, v in self.options.items() if split == "train" or k not in ("drop_last", "weights")
        }
        if self.trainer is not None:
            options |= {"rank": self.trainer.global_rank, "world_size": self.trainer.world_size}
        return self.data.loader(split, framework="torch", **options)

    def train_dataloader(self) -> Any:
        return self._loader("train")

    def val_dataloader(self) -> Any:
        return [] if self.data.validation_indices is None else self._loader("validation")

    def test_dataloader(self) -> Any:
        return self._loader("test")

    def predict_dataloader(self) -> Any:
        return self._loader("all" if self.data.test_indices is None else "test")
