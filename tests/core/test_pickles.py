import datetime
import os
import pickle

import numpy as np
import pandas as pd
import pytest

from unidata.io.pickles import parse_pickle


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_frames_come_back_whole(protocol):
    columns = {
        "text": ["a", None],
        "category": pd.Categorical(["a", "b"]),
        "nullable": pd.array([1, None]),
        "zoned": pd.date_range("2020", periods=2, tz="US/Pacific"),
        "cells": [np.arange(3), [1.5]],
        "objects": [np.float32(1), datetime.date(2020, 1, 1)],
        "floats": np.ones(2, np.float32),
    }
    for index in ([5, 9], pd.RangeIndex(2), pd.date_range("2020", periods=2, freq="5min")):
        frame = pd.DataFrame(columns).set_axis(index)
        loaded = parse_pickle(pickle.dumps(frame, protocol), "test")
        assert loaded.to_csv() == frame.to_csv() and str(loaded.dtypes) == str(frame.dtypes)


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call[0], self.call[1:]


def test_anything_else_is_refused_by_name_and_not_run(tmp_path):
    made = str(tmp_path / "made")
    calls = {
        "mkdir": Calls(os.mkdir, made),
        "eval": Calls(eval, "1"),
        "getattr": Calls(getattr, pd.DataFrame, "to_csv"),
        "read_pickle": Calls(pd.read_pickle, made),
        "save": Calls(np.save, made, 1),
    }
    for name, call in calls.items():
        with pytest.raises(ValueError, match=f"table.pkl asks for .*{name}"):
            parse_pickle(pickle.dumps([1, call]), "table.pkl")
    assert not list(tmp_path.iterdir())


def test_a_pickle_cannot_alter_a_class_or_make_pointers():
    parse_pickle(b"cpandas\nIndex\n(N}Vplanted\nI1\nstb.", "test")
    assert not hasattr(pd.Index, "planted")
    with pytest.raises(ValueError, match="cannot be read"):
        parse_pickle(pickle.dumps(Calls(np.ndarray, (1,), "O", b"12345678")), "test")
