import gc
import itertools
import threading
from pkgutil import resolve_name

import numpy as np
import pytest
import torch

import unidata
from helpers import Numbers, flat, ids
from unidata.loading.buffers import BufferPool


@pytest.fixture
def data(framework):
    return Numbers(40, framework=framework).shuffle_split(0.75, 0.125, 0.125).preprocess(batch_size=3)


def test_passes_take_new_epochs_unless_one_is_named(data):
    loader = data.train_loader
    first, second = flat(loader), flat(loader)
    assert first != second and sorted(first) == sorted(second) == data.train_indices.tolist()
    assert flat(data.loader("train")) == flat(data.loader("train", epoch=2)) not in (first, second)
    loader.set_epoch(1)
    next(iter(loader))
    loader.set_epoch(1)
    assert flat(loader) == second
    assert flat(data.loader("train", seed=1, epoch=0)) != second


def test_a_peek_changes_nothing(data):
    peek = np.asarray(data.get_batch("train")[0]).tolist()
    assert ids(data.train_loader)[0] == peek


def test_loaders_are_kept_until_the_state_changes(data):
    old, order = data.validation_loader, data.validation_indices.tolist()
    assert data.preprocess(batch_size=3).validation_loader is old
    with pytest.raises(ValueError, match=r"'batch_size' was 3 and is now 4.*reset_preprocessing"):
        data.preprocess(batch_size=4)
    data.reset_preprocessing().preprocess(batch_size=4).shuffle_split(0.5, 0.5, seed=9)
    assert ids(old) == [order[:3], order[3:]]
    assert len(data.validation_loader) == 5 and data.test_loader is data.test_subset is None


def test_absent_splits():
    data = Numbers()
    with pytest.raises(ValueError, match="shuffle_split"):
        _ = data.train_loader
    assert data.validation_loader is data.train_subset is None
    assert flat(data.data_loader) == list(range(20))
    assert data.set_split(test=[1]).train_loader is None
    assert data.set_split([0], test=[1]).get_inc_dataloaders() == (data.train_loader, data.test_loader)
    assert data.set_split([0]).get_inc_dataloaders() == (data.train_loader, data.train_loader)


@pytest.mark.parametrize("workers", [0, 2])
def test_resume_goes_on_at_the_next_batch(data, workers):
    whole = ids(data.loader("train", epoch=5))
    loader = data.loader("train", epoch=5, num_workers=workers)
    assert ids(itertools.islice(loader, 3)) == whole[:3]
    again = data.loader("train", num_workers=workers)
    again.load_state_dict(loader.state_dict())
    again.set_epoch(5)
    assert len(again) == 10 and ids(again) == whole[3:]
    assert ids(again) == ids(data.loader("train", epoch=6))


def test_a_checkpoint_of_another_order_is_refused(data):
    state = data.train_loader.state_dict()
    with pytest.raises(ValueError, match="seed was 0 and is 4"):
        data.loader("train", seed=4).load_state_dict(state)
    with pytest.raises(ValueError, match="split was"):
        data.shuffle_split(0.75, 0.25, seed=1).train_loader.load_state_dict(state)
    with pytest.raises(ValueError, match="version"):
        data.train_loader.load_state_dict({**state, "version": 99})


def test_ranks_share_any_epoch():
    for size, batch, world, training, drop in itertools.product(
        range(1, 26), (1, 2, 5), (1, 2, 3), (0, 1), (0, 1)
    ):
        options = {"batch_size": batch, "training": bool(training), "epoch": 0, "threads": 0}
        alone = flat(Numbers(size).loader(**options))
        loaders = [
            Numbers(size).loader(rank=r, world_size=world, drop_last=drop, **options) for r in range(world)
        ]
        ranks = [ids(loader) for loader in loaders]
        seen = [i for step in itertools.zip_longest(*ranks, fillvalue=[]) for one in step for i in one]
        steps = -(-size // (batch * world))
        can_even = size >= steps * world
        left_out = size % (batch * world) if drop or (training and not can_even) else 0
        assert seen == alone[: size - left_out]
        assert [len(rank) for rank in ranks] == [len(loader) for loader in loaders]
        assert all(0 < len(one) <= batch for rank in ranks for one in rank)
        assert len(set(map(len, ranks))) == 1 or not (training or can_even or drop)


def test_weights_set_the_frequencies_and_repeats_get_their_own_randomness():
    data = Numbers(3000).set_split(train=range(1000, 3000))
    weights = np.tile([0, 1, 3], 1000)
    loader = data.loader("train", weights=weights, batch_size=2000)
    indices, noise = map(np.concatenate, zip(*[batch for _ in range(5) for batch in loader], strict=True))
    assert np.bincount(indices % 3) / 10_000 == pytest.approx([0, 0.25, 0.75], abs=0.015)
    assert indices.min() >= 1000 and len(set(noise)) == 10_000
    assert flat(data.loader("train", weights=weights[1000:], epoch=0)) == indices[:2000].tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0},
        {"rank": 1},
        {"threads": -1},
        {"framework": "keras"},
        {"split": "holdout"},
        {"weights": [1, 2]},
        {"weights": [-1] * 20},
        {"epoch": 1.5},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Numbers().loader(**options)


class Failing(Numbers):
    def read(self, indices, context):
        if 2 in indices:
            raise KeyError("sample two")
        return (indices,)


@pytest.mark.parametrize("options", [{"threads": 2}, {"num_workers": 1}])
def test_an_error_arrives_after_the_good_batches(framework, options):
    seen = []
    with pytest.raises(KeyError, match="sample two"):
        for batch in Failing().loader(framework=framework, batch_size=1, **options):
            seen.append(int(batch[0][0]))
    assert seen == [0, 1]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("unidata")]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("name", ["torch", "paddle"])
def test_a_training_subset_draws_afresh_under_the_stock_loader(name, workers):
    subset = Numbers(8, framework=name).shuffle_split(0.5, 0.5).train_subset
    stock = resolve_name("torch.utils.data.DataLoader" if name == "torch" else "paddle.io.DataLoader")

    def two_epochs():
        resolve_name("torch.manual_seed" if name == "torch" else "paddle.seed")(0), np.random.seed(0)
        loader = stock(subset, batch_size=2, num_workers=workers)
        return [float(value) for _ in range(2) for batch in loader for value in batch[1]]

    assert len(set(two_epochs())) == 8 and two_epochs() == two_epochs()


def test_a_torch_loader_can_be_rebuilt_from_its_parts():
    data = Numbers(10, framework="torch").preprocess(4)
    ours = data.loader(training=True)
    assert (ours.batch_size, ours.drop_last, len(ours.dataset), len(ours.sampler)) == (4, False, 10, 10)
    for parts in (
        {"batch_sampler": ours.batch_sampler, "collate_fn": ours.collate_fn},
        {"sampler": ours.sampler, "batch_size": 4},
    ):
        ours.sampler.set_epoch(3)
        rebuilt = torch.utils.data.DataLoader(ours.dataset, **parts)
        for theirs, expected in zip(rebuilt, data.loader(training=True, epoch=3), strict=True):
            assert torch.equal(theirs[0], expected[0]) and torch.equal(theirs[1], expected[1])


def test_paddle_model_takes_the_loaders(paddle):
    x = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
    data = unidata.ArrayDataset(x, (x[:, :1] > 0).astype(np.int64), framework="paddle").shuffle_split()
    spec = paddle.static.InputSpec
    model = paddle.Model(
        paddle.nn.Linear(4, 2), spec([None, 4], "float32", "x"), spec([None, 1], "int64", "y")
    )
    optimizer = paddle.optimizer.Adam(0.1, parameters=model.parameters())
    model.prepare(optimizer, paddle.nn.CrossEntropyLoss(), paddle.metric.Accuracy())
    model.fit(data.train_loader, epochs=10, verbose=0)
    assert model.evaluate(data.validation_loader, verbose=0)["acc"] > 0.85


@pytest.mark.parametrize("hold", ["numpy.transpose", "torch.from_numpy", "paddle.from_dlpack"])
def test_a_buffer_is_reused_only_when_nothing_refers_to_it(hold):
    pool = BufferPool()
    array = pool.empty((512, 512), np.float32)
    address, held = array.ctypes.data, resolve_name(hold)(array)
    del array
    other = pool.empty((512, 512), np.float32)
    assert other.ctypes.data != address
    del held
    gc.collect()
    assert pool.empty((512, 512), np.float32).ctypes.data == address
