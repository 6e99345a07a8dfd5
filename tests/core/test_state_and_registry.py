import json
import os
import pickle
import subprocess
import sys
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np
import pytest
import torch

import unidata
import unidata.jax
import unidata.torch
from helpers import Numbers, write_images
from unidata import ArrayDataset, plugin
from unidata.dataset import registry


def test_loading_onto_changed_data_says_what_changed_and_alters_nothing(tmp_path):
    ArrayDataset(np.arange(10), np.ones(10)).shuffle_split().preprocess(4).save_state(tmp_path / "s.json")
    changed = ArrayDataset(np.arange(10), np.zeros(10))
    with pytest.raises(ValueError, match="in 'values', 'y' was"):
        changed.load_state(tmp_path / "s.json")
    assert not changed.is_split and changed.options.batch_size == 32
    with pytest.raises(ValueError, match="'samples' was 10 and is now 11"):
        ArrayDataset(np.arange(11), np.ones(11)).load_state(tmp_path / "s.json")
    assert changed.load_state(tmp_path / "s.json", split=False).options.batch_size == 4


@pytest.mark.parametrize(
    ("edit", "message"),
    [({"version": 3}, "Upgrade"), ({"format": 1}, "not a saved"), ({"kind": "x"}, "'x' data")],
)
def test_foreign_files_are_refused(tmp_path, edit, message):
    path = tmp_path / "s.json"
    Numbers().save_state(path)
    path.write_text(json.dumps({**json.loads(path.read_text()), **edit}))
    with pytest.raises(ValueError, match=message):
        Numbers().load_state(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "s.json"
    Numbers().save_state(path)
    before = path.read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        Numbers().shuffle_split().save_state(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


def test_arrays_keep_their_values_in_every_framework(framework):
    given = {
        "wide": np.array([1, 40_000], np.uint16),
        "backwards": np.arange(4.0).reshape(2, 2)[::-1, ::-1],
        "swapped": np.array([1, 2], ">i4"),
        "flag": np.array([True, False]),
        "name": np.array(["a", "b"]),
        "tensor": torch.tensor([1.5, 2.5]),
    }
    batch = ArrayDataset(given, framework=framework).get_batch()
    assert batch._fields == tuple(given)
    for field, array in zip(batch, given.values(), strict=True):
        assert (field if isinstance(field, list) else field.tolist()) == array.tolist()


def test_arrays_stratify_by_the_last_and_keep_groups():
    y = np.arange(40) < 8
    assert y[ArrayDataset(np.zeros(40), y).shuffle_split(stratify=True).validation_indices].sum() == 2
    with pytest.raises(ValueError, match="share the groups"):
        ArrayDataset(y, groups=np.arange(40) // 2).set_split([0], [1])
    with pytest.raises(ValueError, match=r"\(3,\), \(4,\)"):
        ArrayDataset(np.zeros(3), np.zeros(4))


@pytest.mark.parametrize("name", ["torch", "paddle"])
def test_front_doors(name, tmp_path):
    door, tensor = resolve_name(f"unidata.{name}"), resolve_name(f"{name}.Tensor")
    data = pickle.loads(pickle.dumps(door.ArrayDataset(np.zeros(4))))
    assert isinstance(data, ArrayDataset) and isinstance(data.get_batch().x, tensor)
    assert isinstance(door.load_dataset(write_images(tmp_path, ["a/1.png"])).get_batch().images, tensor)
    assert set(door.__all__) == {
        name for name in unidata.__all__ if name.lower().endswith(("dataset", "_transform"))
    }


class Lines(Numbers):
    def __init__(self, path, **options):
        super().__init__(len(path.read_text().split()), **options)

    @classmethod
    def recognise(cls, path):
        return 2 * (path.suffix == ".lines")


def test_a_registered_kind_is_recognised_beside_a_broken_one(tmp_path, request):
    request.addfinalizer(registry._targets.cache_clear)
    (path := tmp_path / "a.lines").write_text("one two three")
    with pytest.raises(ValueError, match="Pass kind="):
        unidata.load_dataset(path)
    unidata.register("lines", Lines)
    unidata.register("broken", "no_such_module:Kind")
    with pytest.warns(UserWarning, match="broken"):
        data = unidata.load_dataset(path, seed=3)
    assert (len(data), data.seed) == (3, 3)
    with pytest.raises(ValueError, match="choose from"):
        unidata.load_dataset(path, kind="sound")


def test_the_demo_runs_every_kind():
    command = [sys.executable, "-c", "import unidata.cli; unidata.cli.main()", "demo"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(kind in output for kind in unidata.kinds()) and output.count("yes") == len(unidata.kinds())


@pytest.mark.parametrize(("name", "other"), [("torch", "jax"), ("jax", "torch"), ("paddle", "torch")])
def test_a_front_doors_kinds_derive_from_its_base(name, other):
    door = resolve_name(f"unidata.{name}")
    assert issubclass(door.ImageDataset, door.BaseDataset) and issubclass(
        door.ImageDataset, unidata.ImageDataset
    )
    assert not issubclass(door.ImageDataset, resolve_name(f"unidata.{other}").BaseDataset)


def test_new_arrays_are_read_in_the_saved_order_or_refused(tmp_path):
    path = tmp_path / "s.json"
    ArrayDataset({"a": np.zeros((4, 2), np.float32), "b": np.zeros(4, int), "label": np.zeros(4)}).save_state(
        path
    )
    new = {"b": np.ones(3, int), "a": np.ones((3, 2), np.float32)}
    assert ArrayDataset(new).load_state(path, split=False).get_batch()._fields == ("a", "b")
    for odd, message in [
        ({"a": np.ones((3, 2))}, "float64"),
        ({"b": np.ones((3, 1), int)}, r"\[1\]"),
        ({"c": [1] * 3}, "'c'"),
    ]:
        with pytest.raises(ValueError, match=message):
            ArrayDataset(new | odd).load_state(path, split=False)


def test_unnamed_arrays_without_their_labels_go_by_position(tmp_path):
    ArrayDataset(np.zeros((4, 2)), np.zeros(4, int), np.zeros(4)).save_state(tmp_path / "s.json")
    assert (
        len(ArrayDataset(np.ones((3, 2)), np.ones(3, int)).load_state(tmp_path / "s.json", split=False)) == 3
    )
    with pytest.raises(ValueError, match="Convert it"):
        ArrayDataset(np.ones(3, int), np.ones((3, 2))).load_state(tmp_path / "s.json", split=False)


@dataclass(frozen=True)
class CentreOptions(unidata.Options):
    method: str = "mean"
    noise: float = 0.0
    statistics_depend_on = ("method",)


class Centred(Numbers):
    def preprocess(self, **options):
        return self.configure(CentreOptions(**options))

    def fit(self):
        return {"centre": getattr(np, self.options.method)(self.fit_indices)}


def test_new_data_keeps_loaded_statistics_until_an_option_that_they_depend_on_changes(tmp_path):
    Centred(101).preprocess().save_state(tmp_path / "trained.json")
    new = Centred(11).load_state(tmp_path / "trained.json", split=False).shuffle_split()
    new.save_state(tmp_path / "new.json")
    again = Centred(11).load_state(tmp_path / "new.json").set_split([1, 2])
    for data in (new, *new.kfold(2), again, new.reset_preprocessing().preprocess(batch_size=2, noise=1.0)):
        assert data.fitted == {"centre": 50}
    assert again.reset_preprocessing().preprocess(method="max").fitted == {"centre": 2}
    assert Centred(101).load_state(tmp_path / "trained.json").set_split([1, 2]).fitted == {"centre": 1.5}


class Careless(Numbers):
    def restore(self, extra_state):
        self.no_such_method()


def test_a_fault_in_restore_is_not_blamed_on_the_file(tmp_path):
    Careless().save_state(tmp_path / "s.json")
    with pytest.raises(AttributeError, match="no_such_method"):
        Careless().load_state(tmp_path / "s.json")


class WithSchema(Numbers):
    def extra_state(self):
        return {"classes": ("a", "b", "c")[: self.size]}


def test_a_kind_without_restore_refuses_another_schema(tmp_path):
    WithSchema(3).save_state(tmp_path / "s.json")
    WithSchema(9).load_state(tmp_path / "s.json", split=False)
    with pytest.raises(ValueError, match=r"'classes' was.*restore"):
        WithSchema(2).load_state(tmp_path / "s.json", split=False)


class FitsOnItsOwnResult(Numbers):
    def fit(self):
        return {"mean": self.fitted["mean"]}


class NeverConfigures(Numbers):
    def preprocess(self):
        return self


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: FitsOnItsOwnResult().get_batch(), "needs its own result"),
        (lambda: NeverConfigures().get_batch(), "self.configure"),
        (lambda: unidata.register(Numbers, "numbers"), "a name and a BaseDataset class"),
        (lambda: unidata.Finding("warn", "code", "message"), "severity='warn'"),
        (lambda: plugin.Summary.of(np.ones((2, 1))).scaling("zscore"), "method='zscore'"),
        (lambda: plugin.Records(unidata.Cache(), "label", (object(),), 1, np.uint8), "another in each run"),
    ],
)
def test_an_authors_slips_are_named(slip, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        slip()
