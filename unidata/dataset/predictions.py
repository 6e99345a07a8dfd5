"""Matching a model's predictions with the samples that they are for."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unidata.dataset.base import BaseDataset
from unidata.frameworks import to_numpy
from unidata.splits.names import split_named
from unidata.splits.split import checked_indices
from unidata.support.messages import listed
from unidata.support.types import Array, Indices, Tensor

type Predictions = Tensor | Iterable[Tensor | tuple[Tensor, Tensor]]
"""One tensor of any framework, or batches. Each batch may be a pair of a tensor and its samples' ids."""

type Samples = str | Sequence[int] | Tensor
"""The name of a split, or the ids of samples."""


class Predicted(NamedTuple):
    """Some samples, and a row of `values` for each."""

    indices: Indices
    values: Array


def indices_of[Batch](data: BaseDataset[Batch], samples: Samples) -> Indices:
    """The indices of a split, or the checked ids."""
    if isinstance(samples, str):
        return data.required_indices(samples)
    return checked_indices("split", to_numpy(samples), len(data))


def predicted[Batch](
    data: BaseDataset[Batch], predictions: Predictions, samples: Samples, *, ids_suffice: bool = True
) -> Iterator[Predicted]:
    """The batches as they come. Those without ids must follow the order of `samples`, and cover them all.

    `ids_suffice` is False if training changes the samples, so that their predictions are of no use even with ids.
    """
    indices = indices_of(data, samples)
    is_awaited = np.zeros(len(data), bool)
    is_awaited[indices] = True
    done = 0
    has_ids = False
    for batch in [predictions] if hasattr(predictions, "shape") else predictions:
        if isinstance(samples, str) and not (ids_suffice and isinstance(batch, tuple)):
            _require_no_training_loader(data, samples)
        if isinstance(batch, tuple):
            has_ids = True
            own = _with_own_ids(batch, len(data))
        else:
            values = np.atleast_1d(to_numpy(batch))
            own = Predicted(indices[done : done + len(values)], values)
            done += len(values)
        if done > len(indices):
            raise ValueError(
                f"There are more predictions than the {len(indices)} samples. Give their split or ids."
            )
        if not is_awaited[own.indices].all():
            raise ValueError(
                f"The samples {listed(own.indices[~is_awaited[own.indices]])} are predicted twice, or are not in the "
                "split. Give the right split, and each sample once."
            )
        is_awaited[own.indices] = False
        yield own
    if done < len(indices) and not has_ids:
        raise ValueError(
            f"There are {done} predictions for {len(indices)} samples. Give their split or ids, or each batch as "
            "(predictions, ids)."
        )


def _require_no_training_loader[Batch](data: BaseDataset[Batch], split: str) -> None:
    if data._epoch_ledger.has_only_shuffled(split_named(split) or split):
        raise ValueError(
            f"Only a training loader has read {split!r}, and it shuffles and augments, so these predictions would "
            f"be matched wrongly. Predict from loader({split!r}, training=False). If they were made in another way, "
            "give the indices in place of the split's name."
        )


def _with_own_ids(batch: tuple[Tensor, ...], size: int) -> Predicted:
    remedy = "Give a tensor, or (predictions, ids) with the ids of loader(with_ids=True)."
    if len(batch) != 2:
        raise ValueError(f"A batch of predictions is a tuple of {len(batch)}. {remedy}")
    values = np.atleast_1d(to_numpy(batch[0]))
    indices = checked_indices("ids", to_numpy(batch[1]), size)
    if len(values) != len(indices):
        raise ValueError(f"A batch has {len(values)} predictions for {len(indices)} ids. {remedy}")
    return Predicted(indices, values)
