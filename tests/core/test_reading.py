"""The context, `transform=`, and kinds that are built on other datasets."""

import threading

import numpy as np
import pytest
import torch

import unidata
from helpers import Numbers, flat, noise
from unidata import plugin, testing
from unidata.plugin import Summary


@pytest.mark.parametrize("width", [1, 1 << 16])
def test_take_indexes_as_numpy_does_at_any_size(width):
    array, context = np.arange(5.0 * width).reshape(5, width), plugin.Context.outside_loader()
    rows = np.array([[-1, 4], [-5, 2]])
    assert np.array_equal(context.take(array, rows), array[rows])
    for outside in (5, -6):
        with pytest.raises(IndexError):
            context.take(array, np.array([0, outside]))


def jittered(batch, context):
    return {"x": batch[0] + (context.random("jitter") if context.training else 0.0)}


def test_a_transform_gets_numpy_and_the_context_on_a_reading_thread(framework):
    data, calls = Numbers(framework=framework).shuffle_split(), set()

    def transform(batch, context):
        calls.add((type(batch[0]), threading.current_thread().name))
        return jittered(batch, context)

    def seen(split, **options):
        batches = list(data.loader(split, epoch=0, with_ids=True, **options))
        assert {plugin.framework_of(batch["x"]) for batch in batches} == {framework}
        return np.concatenate([np.asarray(batch["x"]) - np.asarray(batch["ids"]) for batch in batches])

    jitter = seen("train", transform=transform, threads=2, batch_size=4)
    assert calls == {(np.ndarray, "unidata")} and len(set(jitter)) == 15
    assert np.array_equal(jitter, seen("train", transform=jittered, num_workers=1, batch_size=7))
    assert not seen("validation", transform=transform).any()


def test_a_transform_reaches_a_rebuilt_loader_and_its_faults_are_named():
    ours = Numbers(framework="torch").loader(transform=lambda batch, context: (batch[0] * 2,))
    rebuilt = torch.utils.data.DataLoader(
        ours.dataset, batch_sampler=ours.batch_sampler, collate_fn=ours.collate_fn
    )
    assert flat(rebuilt) == list(range(0, 40, 2))
    with pytest.raises(TypeError, match="Return the batch"):
        list(Numbers().loader(transform=lambda batch, context: None))
    with pytest.raises(TypeError, match="transform="):
        Numbers().loader(transform="hflip")


@pytest.mark.parametrize("make", [lambda x: {"ids": x}, lambda x: plugin.named_tuple("Own", ("ids",))(x)])
def test_with_ids_overwrites_no_field(make):
    with pytest.raises(ValueError, match="has one already"):
        list(Numbers().loader(with_ids=True, transform=lambda batch, context: make(batch[0])))


class Inverted(unidata.ImageDataset):
    def read(self, indices, context):
        batch = super().read(indices, context)
        return batch._replace(images=-batch.images)


def test_subclasses_and_transforms_get_arrays_also_when_the_batch_is_bound_for_a_device():
    images = np.stack([noise(), noise()])
    options = {"framework": "torch", "device": "meta"}
    halved = unidata.ImageDataset(images).loader(
        **options, transform=lambda batch, context: (batch.images / 2,)
    )
    for loader in (Inverted(images).loader(**options), halved):
        assert next(iter(loader))[0].shape == (2, 3, 12, 16)


class Backwards(plugin.Order):
    def __init__(self, length):
        self.length = length

    def items(self, epoch, start, stop):
        return (epoch - np.arange(start, stop)) % self.length

    def identity(self):
        return {"order": "backwards"}


class Views(plugin.BaseDataset):
    """Two views of each sample of another dataset, in an order of its own."""

    random_evaluation = True

    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def __len__(self):
        return len(self.inner)

    def read(self, indices, context):
        rows, slots = np.divmod(np.arange(2 * len(indices)), 2)
        _, numbers = self.inner.read(indices[rows], context.inner(rows, slots))
        _, own = self.inner.read(indices, context.inner(np.arange(len(indices))))
        return indices, numbers.reshape(-1, 2), own == context.random("noise")

    def training_order(self, indices, seed, weights):
        return Backwards(len(indices))


def test_a_kind_built_on_another_derives_its_context_and_supplies_its_order():
    data = Views(Numbers()).set_split(range(12), range(12, 20))
    indices, views, is_the_rows_own = next(iter(data.loader("train", epoch=2)))
    assert indices.tolist() == [2, 1, 0, *range(11, 2, -1)]
    assert len(set(views.ravel())) == 24 and is_the_rows_own.all()
    testing.check_dataset(data, ["numpy"])
    with pytest.raises(ValueError, match=r"order was .*backwards"):
        Numbers().set_split(range(12)).train_loader.load_state_dict(data.train_loader.state_dict())


@pytest.mark.parametrize("name", ["dataset", "options", "indices", "loader", "info", "sample", "_state"])
@pytest.mark.parametrize("value", [np.arange(3), len])
def test_a_taken_attribute_name_is_an_error_at_once(name, value):
    with pytest.raises(AttributeError, match=f"Numbers cannot set the attribute '{name}'"):
        setattr(Numbers(), name, value)


@pytest.mark.parametrize("weights", [None, np.array([[1], [0], [2]])])
def test_whole_numbers_are_summarised_as_floats_are(weights):
    rows = np.array([[3], [250], [9]], np.uint8)
    counted = rows.repeat(1 if weights is None else weights.ravel(), axis=0)
    summary = Summary.of(rows, weights)
    assert np.allclose([summary.mean, summary.maximum], [[counted.mean()], [counted.max()]])
