"""What `select` and `concat` do for any kind, shown on arrays."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest

from helpers import Numbers, flat
from unidata import ArrayDataset, concat, testing


def numbered(start, stop, **options):
    return ArrayDataset(np.arange(start, stop), np.arange(start, stop) % 2, **options)


def values(data, split="all"):
    return flat(data.loader(split, training=False))


def by_split(data):
    return {name: sorted(values(data, name)) for name in data.split_sizes}


def test_a_selection_keeps_its_order_splits_and_options():
    data = numbered(100, 140).shuffle_split(0.5, 0.25, 0.25).preprocess(7)
    chosen = [31, 2, 17, 5, 8, 39, 20, 11]
    part = data.select(chosen)
    assert values(part) == [100 + index for index in chosen] and part.options.batch_size == 7
    expected = {name: [v for v in own if v - 100 in chosen] for name, own in by_split(data).items()}
    assert by_split(part) == {name: own for name, own in expected.items() if own}
    assert values(part.select(np.arange(8) % 2 == 1)) == [102, 105, 139, 111] and len(data) == 40


@pytest.mark.parametrize(
    ("chosen", "message"),
    [([], "no sample"), ([1, 1], "repeats"), ([9], "from 0 to 4"), ([True], "mask of 5")],
)
def test_bad_selections(chosen, message):
    with pytest.raises(ValueError, match=message):
        numbered(0, 5).select(chosen)


def test_a_kind_without_the_hooks_says_what_it_lacks():
    with pytest.raises(TypeError, match="keep_samples"):
        Numbers().select([0])
    with pytest.raises(TypeError, match="append_samples"):
        concat([Numbers(), Numbers()])
    with pytest.raises(TypeError, match="one kind"):
        concat([numbered(0, 5), Numbers()])


def test_a_concatenation_keeps_each_parts_splits_and_given_test():
    first, second = numbered(0, 20).shuffle_split(), numbered(100, 110)
    second.adopt_split({"train": range(7), "test": range(7, 10)})
    whole = concat([first, second])
    assert values(whole) == [*range(20), *range(100, 110)]
    assert by_split(whole) == {
        "train": by_split(first)["train"] + list(range(100, 107)),
        "validation": by_split(first)["validation"],
        "test": [107, 108, 109],
    }
    assert values(whole.shuffle_split(stratify=True), "test") == [107, 108, 109]


def test_arrays_join_by_name_and_are_not_copied():
    text = np.array(["a", "b"])
    first = ArrayDataset({"n": (numbers := np.array([1, 2])), "text": text})
    whole = concat([first, ArrayDataset({"text": np.array(["longer"]), "n": np.array([3])})])
    numbers[0] = 9
    batch = whole.select([2, 0]).get_batch()
    assert (batch.n.tolist(), batch.text.tolist()) == ([3, 9], ["longer", "a"])
    with pytest.raises(ValueError, match="float64"):
        concat([first, ArrayDataset({"n": np.zeros(2), "text": text})])


@pytest.mark.parametrize("given_as", ["the data's own", "an argument"])
def test_groups_of_one_name_stay_together_through_select_and_concat(given_as):
    def made(start):
        patients = np.char.add("p", (np.arange(start, start + 40) % 10).astype(str))
        if given_as == "an argument":
            return numbered(start, start + 40).shuffle_split(1, 0, groups=patients)
        return numbered(start, start + 40, groups=patients).shuffle_split(1, 0)

    whole = concat([concat([made(0).select(range(3, 40)), made(105)]), made(202)]).select(range(5, 110))
    for fold in (*whole.kfold(3), whole.shuffle_split()):
        assert not {v % 10 for v in values(fold, "train")} & {v % 10 for v in values(fold, "validation")}


def test_a_part_without_groups_is_not_made_one_group():
    whole = concat([numbered(0, 8, groups=[0] * 8), numbered(100, 132)]).shuffle_split(0.5, 0.5)
    assert min(whole.split_sizes.values()) >= 16


def test_a_group_that_the_parts_put_on_two_sides():
    def parts(names):
        return [
            numbered(0, 2, groups=names).set_split([0], [1]),
            numbered(2, 4, groups=names).set_split([1], [0]),
        ]

    with pytest.raises(ValueError, match="share the groups 'ann', 'bob'"):
        concat(parts(["ann", "bob"]))
    with pytest.raises(ValueError, match="start again"):
        concat(parts([0, 1]))
    data = numbered(0, 4, groups=[0, 1, 0, 1])
    with pytest.raises(ValueError, match="share the groups"):
        concat([data.select([0, 1]).set_split([0], [1]), data.select([2, 3]).set_split([1], [0])])


def test_a_sample_that_comes_twice_never_lands_in_two_splits():
    data = numbered(0, 30)
    whole = concat([data.select(range(20)), data.select(range(10, 30))]).shuffle_split()
    assert not set(values(whole, "train")) & set(values(whole, "validation"))
    with pytest.raises(ValueError, match="two of the datasets hold them"):
        concat(data.kfold(2))


def test_every_process_splits_repeated_samples_alike():
    def split():
        first, second = numbered(0, 20), numbered(100, 120)
        return str(by_split(concat([first, second, first.select(range(5))]).shuffle_split()))

    assert len({split() for _ in range(12)}) == 1


def test_parts_that_do_not_go_together():
    with pytest.raises(ValueError, match="set_split"):
        concat([numbered(0, 8).shuffle_split(), numbered(8, 16)])
    with pytest.raises(ValueError, match=r"'batch_size' was 2 and is now 3.*reset_preprocessing"):
        concat([numbered(0, 8).preprocess(2), numbered(8, 16).preprocess(3)])
    for shares in ([1], [1, -1], [0, 0], ["a", "b"], [1, np.nan]):
        with pytest.raises(ValueError, match="shares="):
            concat([numbered(0, 8), numbered(8, 16)], shares)
    with pytest.raises(ValueError, match=r"Part 1.*no sample"):
        concat([numbered(0, 8).shuffle_split(), numbered(8, 16).set_split(test=[0])], [1, 1]).loader("train")


def mixed(shares=(5, 3, 2)):
    parts = [numbered(0, 200), numbered(1000, 1020), numbered(2000, 2030)]
    return concat([part.shuffle_split(0.8, 0.2) for part in parts], shares).preprocess(10)


def test_shares_hold_in_every_batch_and_each_part_is_used_evenly():
    data = mixed()
    batches = [batch.x for batch in data.train_loader]
    assert all(np.bincount(batch // 1000).tolist() == [5, 3, 2] for batch in batches)
    counts = Counter(np.concatenate(batches).tolist())
    assert [{n for value, n in counts.items() if value // 1000 == part} for part in range(3)] == [
        {1},
        {3, 4},
        {1, 2},
    ]
    assert set(counts) <= set(values(data, "train")) and set(flat(data.train_loader)) != set(counts)
    assert len(values(data, "validation")) == len(set(values(data, "validation"))) == 50


def test_shares_go_through_select_nested_mixes_and_weights():
    def parts_in(loader):
        return np.bincount(np.array(flat(loader)) // 1000, minlength=4) / len(flat(loader))

    assert parts_in(mixed().select(range(200, 250)).train_loader) == pytest.approx([0, 0.6, 0.4, 0], abs=0.02)
    outer = concat([mixed(), numbered(3000, 3010).shuffle_split()], [1, 1])
    assert parts_in(outer.train_loader) == pytest.approx([0.25, 0.15, 0.1, 0.5], abs=0.01)
    odd_only = mixed().loader("train", weights=np.arange(250) % 2)
    assert parts_in(odd_only) == pytest.approx([0.5, 0.3, 0.2, 0]) and all(
        value % 2 for value in flat(odd_only)
    )


def test_a_mix_saves_and_resumes_and_refuses_other_shares(tmp_path):
    data = mixed().shuffle_split(seed=3)
    data.save_state(tmp_path / "s.json")
    loader = data.loader("train", epoch=2)
    head = flat(islice(loader, 4))
    resumed = mixed().load_state(tmp_path / "s.json").loader("train", batch_size=7)
    resumed.load_state_dict(loader.state_dict())
    assert head + flat(resumed) == flat(data.loader("train", epoch=2))
    for shares in ((1, 1, 1), None):
        with pytest.raises(ValueError, match="order was"):
            mixed(shares).shuffle_split(seed=3).train_loader.load_state_dict(loader.state_dict())
        with pytest.raises(ValueError, match="'shares' was"):
            mixed(shares).load_state(tmp_path / "s.json")


def test_the_state_of_one_selection_does_not_load_onto_another(tmp_path):
    numbered(0, 9).select([0, 1, 2, 3]).shuffle_split().save_state(tmp_path / "s.json")
    assert numbered(0, 9).select([0, 1, 2, 3]).load_state(tmp_path / "s.json").is_split
    with pytest.raises(ValueError, match="has changed"):
        numbered(0, 9).select([4, 1, 2, 3]).load_state(tmp_path / "s.json")


class Centred(ArrayDataset):
    def fit(self):
        return {"mean": float(self._fields["x"].whole()[self.fit_indices].mean())}


def test_statistics_come_from_the_wholes_train():
    first, second = (
        Centred(np.arange(10.0)).set_split([0, 1], [9]),
        Centred(np.arange(10.0)).set_split([8], [2]),
    )
    assert first.fitted == {"mean": 0.5} and concat([first, second]).fitted == {"mean": 3}
    assert first.select([1, 9]).fitted == {"mean": 1}
    held_out = Centred(np.arange(10.0)).set_split([0, 1], [8, 9]).select([8, 9])
    assert held_out.reset_preprocessing().preprocess(3).fitted == {"mean": 0.5}
    assert held_out.set_split([0], [1]).fitted == {"mean": 8}


def test_a_selection_of_a_mix_keeps_the_promises():
    testing.check_dataset(mixed().select(range(150, 250)), ["numpy"])
