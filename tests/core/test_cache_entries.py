"""`Records` and `Store`, as the author of a kind uses them."""

import copy
import mmap
import os
import pickle
import threading
import time
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

from unidata.plugin import BaseDataset, Cache, Options, Packed, Records, Store, derived
from unidata.testing import BrokenPromise, check_cache_changes_nothing

SHAPES = [(5,), (2, 3), (2, 3, 4), (0,), (1, 1, 7), (7, 1), (3, 0, 2)]


def never_changing(slots):
    return np.zeros(len(slots), np.int64)


def numbered(slot):
    return np.arange(np.prod(SHAPES[slot])).reshape(SHAPES[slot]) + 100.0 * slot


def not_again(slot):
    raise AssertionError(f"slot {slot} was not in the cache")


def described(arrays):
    return [(array.shape, array.dtype, array.tolist(), array.flags.writeable) for array in arrays]


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("slots", [[0, 3], [1, 5], [2, 4, 6], [6, 0, 1, 2, 0], []])
def test_records_keep_their_own_shape_with_and_without_the_cache(slots, dtype):
    expected = [(SHAPES[slot], dtype, numbered(slot).tolist(), False) for slot in slots]
    uncached, cached = (Records(cache, "test", 1, len(SHAPES), dtype) for cache in (None, Cache()))
    assert described(uncached.fetch(slots, never_changing, numbered)) == expected
    assert described(cached.fetch(slots[:1], never_changing, numbered)) == expected[:1]
    assert described(cached.fetch(slots, never_changing, numbered)) == expected
    assert described(cached.fetch(slots, never_changing, not_again)) == expected


def test_cached_records_of_three_axes_come_packed_and_what_produce_holds_stays_writable():
    records, held = Records(Cache(), "test", 1, 2, np.int16), np.arange(48, dtype=np.int16).reshape(2, 4, 6)
    records.fetch([0, 1], never_changing, lambda slot: held[..., ::2] if slot else held)
    packed = records.fetch([1, 0], never_changing, not_again)
    assert isinstance(packed, Packed) and held.flags.writeable
    assert [array.tolist() for array in packed] == [held[..., ::2].tolist(), held.tolist()]


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize(
    ("made", "error", "message"),
    [
        (None, TypeError, r"produce\(1\) returned a NoneType"),
        ((np.zeros(3, np.uint8), 16_000), TypeError, "returned a tuple"),
        (np.zeros((), np.uint8), ValueError, "one to three axes"),
        (np.zeros((1, 1, 1, 1), np.uint8), ValueError, r"shape \(1, 1, 1, 1\)"),
        (np.array([0.5]), TypeError, "float64, which the uint8"),
        (np.array([300]), TypeError, "int64, which the uint8"),
    ],
)
def test_an_unfit_array_is_explained(cache, made, error, message):
    with pytest.raises(error, match=message):
        Records(Cache.of(cache), "test", 1, 2, np.uint8).fetch([1], never_changing, lambda slot: made)


def test_unfit_stamps_and_dtypes_are_explained():
    with pytest.raises(ValueError, match="one number for each"):
        Records(Cache(), "test", 1, 2, float).fetch([0, 1], lambda slots: [7], numbered)
    with pytest.raises(TypeError, match="holds numbers"):
        Records(None, "test", 1, 2, object)
    with pytest.raises(TypeError, match="'names' cannot be stored as object"):
        Store(lambda allocate: allocate("names", [2], object))


@pytest.mark.parametrize("again", [copy.copy, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_of_records_opens_the_same_entry(again):
    records = Records(Cache(), "test", {"rate": 8000}, 100_000, float)
    expected = described(records.fetch([0, 1], never_changing, numbered))
    assert len(pickle.dumps(records)) < 1000
    other = again(records)
    del records
    assert described(other.fetch([0, 1], never_changing, not_again)) == expected


def test_a_deep_copy_of_records_moves_to_the_cache_in_the_memo(tmp_path):
    old, new = Cache(), Cache(tmp_path)
    records = Records(old, "test", 1, 2, float)
    records.fetch([0], never_changing, numbered)
    for cache in (None, new):
        (array,) = copy.deepcopy(records, {id(old): cache}).fetch([0], never_changing, lambda _: np.ones(1))
        assert array.tolist() == [1]
    assert len(new.entries()) == 1


@pytest.fixture
def source(tmp_path):
    (tmp_path / "numbers.txt").write_text(" ".join(map(str, range(20))))
    return tmp_path / "numbers.txt"


def read_numbers(path, allocate):
    numbers = np.loadtxt(path)
    allocate("numbers", [len(numbers) + 1], np.int64)[:-1] = numbers
    return {"shape": numbers.shape}


def is_mapped(array):
    return isinstance(array.base, mmap.mmap)


@pytest.mark.parametrize("budget_gb", [1, 0])
def test_a_deep_copy_of_a_store_moves_to_the_cache_in_the_memo(source, tmp_path, budget_gb):
    old, new = Cache(budget_gb=budget_gb), Cache(tmp_path / "new")
    store = Store(partial(read_numbers, source), old, "test", [source])
    for memo, mapped in (({}, budget_gb > 0), ({id(old): None}, False), ({id(old): new}, True)):
        other = copy.deepcopy(store, memo)
        numbers = other.arrays["numbers"]
        assert numbers.tolist() == [*range(20), 0] and other.facts == {"shape": [20]}
        assert is_mapped(numbers) == mapped and not numbers.flags.writeable
    assert len(new.entries()) == 1


def test_a_store_in_memory_pickles_without_its_source(source):
    pickled = pickle.dumps(Store(lambda allocate: read_numbers(source, allocate), None, "test", [source]))
    source.unlink()
    assert pickle.loads(pickled).arrays["numbers"].tolist() == [*range(20), 0]


def test_one_builds_and_the_others_wait(source):
    builds, stores = [], []

    def slowly(allocate):
        builds.append(1)
        time.sleep(0.2)
        return read_numbers(source, allocate)

    def open_store():
        stores.append(Store(slowly, Cache(), "test", [source]))

    threads = [threading.Thread(target=open_store) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(builds) == 1 and [is_mapped(store.arrays["numbers"]) for store in stores] == [True] * 3


def test_a_build_that_fails_leaves_no_draft(source):
    def changing(allocate):
        source.write_text("1 2")
        return read_numbers(source, allocate)

    with pytest.raises(RuntimeError, match="has changed since"):
        Store(changing, Cache(), "test", [source])
    assert not Cache().entries()


class Stored(BaseDataset):
    """Its `build` is one of its own methods. With `error`, the values in the cache are other ones."""

    def __init__(self, path, error):
        super().__init__()
        self.path, self.error = path, error
        self.store = Store(self.build, self.cache, "stored", [path])

    def build(self, allocate):
        numbers = allocate("numbers", [20], np.float64)
        numbers[:] = np.loadtxt(self.path) + (self.error if is_mapped(numbers) else 0)
        return {}

    def __len__(self):
        return 20

    def read(self, indices, context):
        return (self.store.arrays["numbers"][indices],)


def test_the_check_sees_a_store_whose_cached_values_differ(source):
    check_cache_changes_nothing(Stored(source, 0), "numpy")
    with pytest.raises(BrokenPromise, match="while the cache fills"):
        check_cache_changes_nothing(Stored(source, 0.5), "numpy")


@dataclass(frozen=True)
class ToneOptions(Options):
    gain: int = 4


class Tones(BaseDataset):
    """Its records are an ordinary attribute, whose key cannot hold the gain. So that is applied after."""

    def __init__(self):
        super().__init__()
        self.records = Records(self.cache, "tones", "v1", 20, np.float32)

    def __len__(self):
        return 20

    def preprocess(self, batch_size=4, gain=4):
        return self.configure(ToneOptions(batch_size, gain))

    def tone(self, slot):
        return np.sin(np.arange(8) * slot)

    def read(self, indices, context):
        return (np.stack(self.records.fetch(indices, never_changing, self.tone)) * self.options.gain,)


class GainNotInKey(Tones):
    def loud_tone(self, slot):
        return self.tone(slot) * self.options.gain

    def read(self, indices, context):
        return (np.stack(self.records.fetch(indices, never_changing, self.loud_tone)),)


class GainInKey(GainNotInKey):
    def __init__(self):
        BaseDataset.__init__(self)

    @derived
    def records(self):
        return Records(self.cache, "tones", self.options.gain, 20, np.float32)


def test_the_check_sees_records_whose_key_omits_an_option():
    check_cache_changes_nothing(Tones(), "numpy")
    check_cache_changes_nothing(GainInKey(), "numpy")
    with pytest.raises(BrokenPromise, match=r"With gain=2.*in the cache's key"):
        check_cache_changes_nothing(GainNotInKey(), "numpy")


def _zeros(size, allocate):
    allocate("values", [size], np.uint8)
    return {}


def test_a_store_that_cannot_fit_evicts_nothing(source):
    cache = Cache(budget_gb=1e-4)
    Store(partial(_zeros, 40_000), cache, "small", [source], 1)
    (idle,) = cache.entries()
    assert len(Store(partial(_zeros, 200_000), cache, "large", [source], 2).arrays["values"]) == 200_000
    assert list(cache.entries()) == [idle] and idle.name.startswith(f"small-{source.name}-")


def test_another_release_finds_no_entry(monkeypatch):
    path = Cache().path("label", "key")
    monkeypatch.setattr("unidata.cache.folder.VERSION", "9.9.9")
    assert Cache().path("label", "key") != path


@pytest.mark.skipif(not os.path.exists("/proc/self/smaps"), reason="Only Linux shows how a map is read.")
def test_random_reads_are_announced_to_the_system(source):
    store = Store(partial(_zeros, 40_000), Cache(), "random", [source])
    store.expect_random_reads()
    with open("/proc/self/smaps") as maps:
        own = maps.read().partition(f"random-{source.name}-")[2]
    assert "rr" in own.partition("VmFlags:")[2].splitlines()[0].split()
