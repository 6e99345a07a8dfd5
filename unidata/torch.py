"""The dataset classes, `load_dataset` and `load_transform`, with PyTorch as their framework."""

from functools import partial
from typing import TYPE_CHECKING, Any

from unidata.dataset import doors, registry

__all__ = [
    "ArrayDataset",
    "BaseDataset",
    "ChangeDataset",
    "EpisodeDataset",
    "ImageDataset",
    "TrafficDataset",
    "load_dataset",
    "load_transform",
]

load_dataset = partial(registry.load_dataset, framework="torch")
load_transform = partial(registry.load_transform, framework="torch")

if TYPE_CHECKING:  # the classes are made at run time; these tell type checkers that their loaders are torch's
    import unidata
    from unidata.frameworks.torch.loader import TorchLoader
    from unidata.frameworks.torch.parts import TorchSubset
    from unidata.support.derived import derived
    from unidata.support.types import MaybeNone
    from unidata_change import ChangeBatch
    from unidata_episodes import EpisodeBatch
    from unidata_images import ImageBatch
    from unidata_traffic import TrafficBatch

    class BaseDataset[Batch = Any](unidata.BaseDataset[Batch]):
        data_loader: derived[TorchLoader[Batch]]
        train_loader: derived[TorchLoader[Batch] | MaybeNone]
        validation_loader: derived[TorchLoader[Batch] | MaybeNone]
        test_loader: derived[TorchLoader[Batch] | MaybeNone]
        dataset: derived[TorchSubset[Batch]]
        train_subset: derived[TorchSubset[Batch] | MaybeNone]
        validation_subset: derived[TorchSubset[Batch] | MaybeNone]
        test_subset: derived[TorchSubset[Batch] | MaybeNone]

    class ArrayDataset(unidata.ArrayDataset, BaseDataset): ...

    class ChangeDataset(unidata.ChangeDataset, BaseDataset[ChangeBatch]): ...

    class EpisodeDataset(unidata.EpisodeDataset, BaseDataset[EpisodeBatch]): ...

    class ImageDataset(unidata.ImageDataset, BaseDataset[ImageBatch]): ...

    class TrafficDataset(unidata.TrafficDataset, BaseDataset[TrafficBatch]): ...

else:
    __getattr__ = partial(doors.class_for, "torch")
