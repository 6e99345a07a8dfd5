import itertools
from collections import namedtuple

import numpy as np
import pytest
import torch

from helpers import Numbers, flat
from unidata import DataLoader

Pair = namedtuple("Pair", "left right")


def as_lists(loader):
    return [batch.tolist() for batch in loader]


@pytest.mark.parametrize("dataset", [[0, 1, 2, 3, 4], (0, 1, 2, 3, 4), np.arange(5), range(5)])
def test_batches_in_order_again_and_again(dataset):
    loader = DataLoader(dataset, 2)
    assert as_lists(loader) == as_lists(loader) == [[0, 1], [2, 3], [4]] and len(loader) == 3
    dropping = DataLoader(dataset, 2, drop_last=True)
    assert as_lists(dropping) == [[0, 1], [2, 3]] and len(dropping) == 2


def test_strings_and_nothing():
    assert list(DataLoader("abc", 2)) == [["a", "b"], ["c"]]
    assert list(DataLoader([], 2, shuffle=True)) == []


def test_shuffle_follows_the_seed_and_the_pass():
    one, two = (DataLoader(range(30), 30, shuffle=True, seed=1) for _ in range(2))
    first = as_lists(one)
    assert first == as_lists(two) != as_lists(one)
    assert sorted(first[0]) == list(range(30))


class Endless:
    def __iter__(self):
        return itertools.cycle("ab")


def test_samplers():
    loader = DataLoader([10, 11, 12], 2, sampler=[2, 2, 0])
    assert as_lists(loader) == as_lists(loader) == [[12, 12], [10]] and len(loader) == 2
    endless = DataLoader({"a": 1, "b": 2}, 3, sampler=Endless())
    assert as_lists(itertools.islice(endless, 1)) == [[1, 2, 1]]
    endless.load_state_dict(endless.state_dict())
    assert as_lists(itertools.islice(endless, 1)) == [[2, 1, 2]]
    with pytest.raises(TypeError, match="second pass"):
        DataLoader([1], sampler=iter([0]))
    with pytest.raises(ValueError, match="only one"):
        DataLoader([1], shuffle=True, sampler=[0])


def test_default_collation_keeps_the_structure():
    samples = [
        {"pair": Pair(np.full(2, i, np.float32), f"n{i}"), "rest": (i, [i, 0.5], None)} for i in range(3)
    ]
    (batch,) = DataLoader(samples, 3)
    assert batch["pair"].left.dtype == np.float32 and batch["pair"].left.tolist() == [[0, 0], [1, 1], [2, 2]]
    assert batch["pair"].right == ["n0", "n1", "n2"]
    assert batch["rest"][0].tolist() == [0, 1, 2] and batch["rest"][1].shape == (3, 2)
    assert batch["rest"][2] == [None] * 3
    ((images, labels),) = DataLoader([[np.zeros(4), 1], [np.ones(4), 2]], 2)
    assert images.shape == (2, 4) and labels.tolist() == [1, 2]


def test_own_collation_or_none():
    ragged = [[1], [2, 3], [4]]
    assert list(DataLoader(ragged, 2, collate_fn=list)) == [[[1], [2, 3]], [[4]]]
    assert list(DataLoader(ragged, None)) == ragged
    assert list(DataLoader(range(4), 2, collate_fn=sum, num_workers=2)) == [1, 5]
    with pytest.raises(ValueError, match=r"\(1,\) and \(2,\).*collate_fn"):
        list(DataLoader(ragged, 2))


def test_a_subset_gives_what_the_datasets_own_loader_does():
    data = Numbers().shuffle_split()
    assert flat(DataLoader(data.train_subset, 4, shuffle=True)) == flat(data.loader("train", epoch=0))


def test_a_batch_sampler_gives_the_batches_and_resumes():
    batches = [[4], np.array([0, 1, 2]), (3, 3)]
    loader = DataLoader(np.arange(10, 15), batch_sampler=batches, threads=2)
    assert as_lists(loader) == [[14], [10, 11, 12], [13, 13]] and len(loader) == 3
    as_lists(itertools.islice(loader, 2))
    resumed = DataLoader(np.arange(10, 15), batch_sampler=batches)
    resumed.load_state_dict(loader.state_dict())
    assert as_lists(resumed) == [[13, 13]]
    resumed.load_state_dict(resumed.state_dict())
    assert len(as_lists(resumed)) == 3
    assert flat(DataLoader(Numbers().dataset, batch_sampler=batches)) == [4, 0, 1, 2, 3, 3]


def test_torchs_batch_sampler_hears_of_the_epoch():
    sampler = torch.utils.data.DistributedSampler(range(9), num_replicas=1, rank=0)
    loader = DataLoader(range(9), batch_sampler=torch.utils.data.BatchSampler(sampler, 4, drop_last=False))
    loader.set_epoch(5)
    assert sampler.epoch == 5 and np.concatenate(list(loader)).tolist() == list(sampler)


def test_bad_batch_samplers():
    with pytest.raises(ValueError, match="Leave out batch_size"):
        DataLoader(range(4), 2, batch_sampler=[[0]])
    with pytest.raises(ValueError, match="list of keys"):
        list(DataLoader(range(4), batch_sampler=[0, 1]))
    with pytest.raises(TypeError, match="second pass"):
        DataLoader(range(4), batch_sampler=iter([[0]]))
