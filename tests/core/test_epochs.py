"""Peeks, several loaders of one dataset, and checkpoints taken at awkward moments."""

import pickle
from itertools import islice

import numpy as np
import pytest

from helpers import Numbers, flat, ids

SIZE = 60


@pytest.fixture
def fresh(framework):
    return lambda: Numbers(SIZE, framework=framework).set_split(range(SIZE)).preprocess(batch_size=5)


def epoch(number, **options):
    return flat(Numbers(SIZE).set_split(range(SIZE)).loader("train", batch_size=5, epoch=number, **options))


def peek(loader):
    return ids([next(iter(loader))])[0]


def place(loader):
    return loader.state_dict()["epoch"], loader.state_dict()["position"]


@pytest.mark.parametrize("way", ["the same loader", "a kept iterator", "a new loader", "an unsharded loader"])
def test_a_rank_that_peeks_alone_stays_in_step(fresh, way):
    data, shard = fresh(), {"rank": 0, "world_size": 3}
    loader = data.loader("train", **shard)
    kept = []
    for number in range(3):
        before = place(loader)
        if way == "a kept iterator":
            next(iterator := iter(loader))
            kept.append(iterator)
        else:
            others = {"a new loader": data.loader("train", **shard), "an unsharded loader": data.train_loader}
            peek(others.get(way, loader))
            assert place(loader) == before
        assert flat(loader) == epoch(number, **shard)
        assert place(loader) == (number, SIZE)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_peek_keeps_a_restored_position(fresh, workers):
    first = fresh().loader("train", epoch=4)
    ids(islice(first, 3))
    resumed = fresh().loader("train", num_workers=workers)
    resumed.load_state_dict(first.state_dict())
    assert peek(resumed) == epoch(4)[15:20]
    assert resumed.state_dict() == first.state_dict()
    assert flat(resumed) == epoch(4)[15:] and flat(resumed) == epoch(5)


def test_a_peek_keeps_a_named_epoch_and_one_step_can_still_be_resumed(fresh):
    loader = fresh().train_loader
    loader.set_epoch(7)
    peek(loader)
    assert place(loader) == (7, 5) and flat(loader) == epoch(7)


@pytest.mark.parametrize("options", [{}, {"rank": 1, "world_size": 2}, {"num_workers": 1}])
def test_peeks_in_mid_pass_give_new_batches_and_leave_no_trace(fresh, options):
    loader, seen, peeked = fresh().loader("train", **options), [], []
    for step, batch in enumerate(loader):
        seen += ids([batch])[0]
        before = place(loader)
        if step <= 4:
            peeked.append(tuple(peek(loader)))
        assert place(loader) == before
    assert len(set(peeked)) == 5
    assert seen == epoch(0, **options) and flat(loader) == epoch(1, **options)


def test_a_checkpoint_describes_the_outer_pass_after_a_whole_inner_one(fresh):
    loader = fresh().train_loader
    for step, _ in enumerate(loader):
        if step in (2, 4, 6):
            flat(loader)
            assert place(loader) == (0, 5 * step + 5)


def test_an_iterator_that_was_kept_and_forgotten_does_not_hold_the_checkpoint_back(fresh):
    loader = fresh().train_loader
    forgotten = iter(loader)
    next(forgotten), next(forgotten)
    assert [flat(loader) for _ in range(3)] == [epoch(1), epoch(2), epoch(3)]
    assert place(loader) == (3, SIZE)


def test_a_new_iterator_in_each_step_gives_new_batches(fresh):
    data = fresh()
    assert len({tuple(peek(data.train_loader)) for _ in range(10)}) == 10
    assert len({tuple(peek(data.loader("train"))) for _ in range(10)}) == 10


@pytest.mark.parametrize("fixed_by", ["ranks", "ranks and new loaders", "a checkpoint", "a name"])
def test_where_that_would_repeat_a_batch_it_is_an_error_with_a_remedy(fresh, fixed_by):
    data = fresh()
    options = {"world_size": 2} if "ranks" in fixed_by else {"epoch": 3}
    loader = data.loader("train", **options)
    if fixed_by == "a checkpoint":
        loader.load_state_dict(loader.state_dict())
    with pytest.raises(RuntimeError, match=r"batches = iter\(loader\)"):
        for _ in range(5):
            peek(data.loader("train", **options) if "new" in fixed_by else loader)
    assert flat(loader) == epoch(options.pop("epoch", 0), **options)


def test_get_batch_and_evaluation_loaders_may_be_peeked_at_will(fresh):
    data = fresh()
    evaluation = data.loader("all", rank=1, world_size=2)
    for _ in range(5):
        assert ids([data.get_batch("train")])[0] == epoch(0)[:5]
        assert peek(evaluation) == [5, 6, 7, 8, 9]
    assert flat(data.train_loader) == epoch(0)


@pytest.mark.parametrize("shard", [{}, {"rank": 1, "world_size": 2}])
def test_loaders_that_were_made_up_front_never_repeat_an_epoch(fresh, shard):
    data = fresh()
    one, other, third = (data.loader("train", **shard) for _ in range(3))
    passes = [flat(loader) for loader in (one, other, other, one, third, one)]
    passes += [flat(loader) for loader in (data.loader("train", **shard), one, other)]
    assert len(set(map(tuple, passes))) == 9 and passes[0] == epoch(0, **shard)


def test_two_loaders_side_by_side_resume_exactly(fresh):
    def run(loaders, epochs):
        return [[flat(side) for side in zip(*zip(*loaders, strict=True), strict=True)] for _ in range(epochs)]

    def made():
        data = fresh()
        return data.loader("train"), data.loader("train")

    straight, first, resumed = run(made(), 3), made(), made()
    run(first, 1)
    for old, new in zip(first, resumed, strict=True):
        new.load_state_dict(old.state_dict())
    assert run(resumed, 2) == straight[1:] and straight[0][0] != straight[0][1]


def test_with_ranks_passes_side_by_side_need_another_seed(fresh):
    def made(**options):
        return data.loader("train", world_size=2, **options)

    data = fresh()
    for loaders in ([made(), made()], [fresh().loader("train", world_size=2)] * 2):
        with pytest.raises(RuntimeError, match="another seed="):
            list(zip(*loaders, strict=True))
    assert len(list(zip(made(), made(seed=1), strict=True))) == 6


@pytest.mark.parametrize("same_loader", [True, False])
def test_with_ranks_a_whole_pass_may_run_inside_the_first_step(fresh, same_loader):
    data, seen = fresh(), []
    loader = data.loader("train", world_size=2)
    for step, batch in enumerate(loader):
        seen += ids([batch])[0]
        if step == 0:
            flat(loader if same_loader else data.loader("train", world_size=2))
    assert seen == epoch(0, world_size=2) and flat(loader) == epoch(1, world_size=2)


@pytest.mark.parametrize("steps", [3, SIZE // 5])
def test_a_peek_between_a_pass_and_its_checkpoint_loses_nothing(fresh, steps):
    loader, resumed = fresh().train_loader, fresh().train_loader
    ids(islice(loader, steps))
    peek(loader)
    resumed.load_state_dict(loader.state_dict())
    assert flat(resumed) == (epoch(0)[15:] if steps == 3 else flat(loader))


def test_a_pass_of_one_batch_counts_even_if_the_loop_never_asks_for_more(fresh):
    resumed = fresh().train_loader
    resumed.load_state_dict({**resumed.state_dict(), "position": SIZE - 5})
    assert flat(islice(resumed, 1)) == epoch(0)[-5:] and flat(resumed) == epoch(1)
    whole = fresh().loader("train", world_size=2, batch_size=SIZE)
    assert len({tuple(flat(islice(whole, len(whole)))) for _ in range(8)}) == 8


def test_a_few_peeks_before_a_resumed_run_are_no_error(fresh):
    loader = fresh().train_loader
    loader.load_state_dict({**loader.state_dict(), "position": 10})
    for _ in range(3):
        peek(loader)
    assert flat(loader) == epoch(0)[10:]


def test_the_ranks_of_one_dataset_share_their_epochs(fresh):
    data = fresh()
    for _ in range(2):
        seen = [index for rank in range(3) for index in flat(data.loader("train", rank=rank, world_size=3))]
        assert sorted(seen) == list(range(SIZE))


@pytest.mark.parametrize("world_size", [1, 2])
def test_an_epoch_whose_rest_was_dropped_is_finished_at_any_batch_size(fresh, world_size):
    first = fresh().loader("train", batch_size=13, drop_last=True, world_size=world_size)
    ids(islice(first, len(first)))
    resumed = fresh().loader("train", batch_size=2)
    resumed.load_state_dict(first.state_dict())
    assert flat(resumed) == epoch(1)


def test_a_loader_pickled_in_mid_pass_has_the_same_checkpoint(fresh):
    loader = fresh().train_loader
    for _ in islice(loader, 3):
        copy = pickle.loads(pickle.dumps(loader))
        assert copy.state_dict() == loader.state_dict()
    assert flat(copy) == epoch(1)


class LongEpochs(Numbers):
    def training_draws(self, indices):
        return None, 50


def test_a_longer_epoch_goes_through_the_samples_again_and_again():
    loader = LongEpochs(20).set_split(range(20)).loader("train", batch_size=8)
    batches = ids(loader)
    assert list(map(len, batches)) == [8] * 6 + [2]
    seen = np.concatenate(batches).tolist()
    assert sorted(seen[:20]) == sorted(seen[20:40]) == list(range(20)) and seen[:20] != seen[20:40]
    assert len(set(seen[40:])) == 10


class EveryOther(Numbers):
    def served(self, indices):
        return indices[::2]


def test_served_may_return_a_view():
    loader = EveryOther(20).loader(batch_size=3)
    assert flat(islice(loader, 2)) == [0, 2, 4, 6, 8, 10]
    loader.load_state_dict(loader.state_dict())
    assert flat(loader) == [12, 14, 16, 18]
