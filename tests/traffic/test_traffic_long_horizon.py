"""The ETT presets, Time-Series-Library's interface, and LargeST's own protocol."""

import json
from argparse import Namespace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.preprocessing import StandardScaler

from unidata import TrafficDataset
from unidata_traffic.tslib import data_provider

COLUMNS = ["HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL", "OT"]


def write_table(path, rows, freq, columns=COLUMNS):
    values = np.random.default_rng(0).normal(size=(rows, len(columns))).round(3) * np.arange(
        1, len(columns) + 1
    )
    table = pd.DataFrame(values, pd.date_range("2016-07-01", periods=rows, freq=freq, name="date"), columns)
    table.to_csv(path)
    return table


@pytest.mark.parametrize(
    ("horizon", "windows", "mse", "mae"),
    [
        (96, 2785, 1.294371, 0.713181),
        (192, 2689, 1.324880, 0.733101),
        (336, 2545, 1.329927, 0.745972),
        (720, 2161, 1.335121, 0.755045),
    ],
)
def test_repeating_the_last_value_on_etth1(real_data, horizon, windows, mse, mae):
    data = TrafficDataset("ETTh1", 336, horizon, root=real_data / "traffic/ett").preprocess(
        scale_targets=True
    )
    scores = data.score((x[:, -1:].repeat(horizon, 1) for x, _ in data.test_loader), "test")
    assert len(data.test_indices) == windows
    assert (scores.mse, scores.mae) == pytest.approx((mse, mae), abs=2e-6)


@pytest.mark.parametrize("protocol", ["strict", "published"])
@pytest.mark.parametrize(("name", "freq", "factor"), [("ETTh2", "h", 1), ("ETTm1", "15min", 4)])
def test_the_presets_have_their_borders_and_scaler(tmp_path, name, freq, factor, protocol):
    table = write_table(tmp_path / f"{name}.csv", 17420 * factor, freq)
    data = TrafficDataset(tmp_path / f"{name}.csv", 96, 24, protocol=protocol)
    borders = [96, 8640 * factor, 11520 * factor, 14400 * factor]
    for split, start, stop in zip(data.split_sizes, borders, borders[1:], strict=False):
        assert data.origins[data.indices(split)].tolist() == list(range(start, stop - 23))
    scaler = StandardScaler().fit(table[: borders[1]])
    assert np.allclose(data.scaler.mean[:, 0], scaler.mean_, atol=1e-5)
    assert np.allclose(data.scaler.std[:, 0], scaler.scale_, atol=1e-5)
    assert data.missing_value is None and not list(data.findings())
    assert not TrafficDataset(tmp_path / f"{name}.csv", steps=1000).is_split
    assert TrafficDataset(tmp_path / f"{name}.csv", 96, 24, past="HUFL").split_sizes == data.split_sizes


@pytest.mark.parametrize("embed", ["timeF", "fixed"])
@pytest.mark.parametrize("features", ["M", "S", "MS"])
@pytest.mark.parametrize("name", ["ETTh1", "custom"])
def test_data_provider_agrees_with_a_plain_loop(tmp_path, name, features, embed):
    is_custom = name == "custom"
    table = write_table(
        tmp_path / "t.csv", 503 if is_custom else 14500, "h", ["0", "OT", "month"] if is_custom else COLUMNS
    )
    args = Namespace(
        data=name, root_path=str(tmp_path), data_path="t.csv", seq_len=12, label_len=5, pred_len=7
    )
    vars(args).update(batch_size=1000, features=features, target="OT", embed=embed, freq="h")
    borders = [12, 352, 403, 503] if is_custom else [12, 8640, 11520, 14400]
    columns = ["OT"] if features == "S" else [*table.columns.drop("OT"), "OT"]
    scaled = StandardScaler().fit(table[columns][: borders[1]]).transform(table[columns])
    time = table.index
    marks = np.stack([time.month, time.day, time.day_of_week, time.hour], 1)
    if embed == "timeF":
        marks = (
            np.stack(
                [time.hour / 23, time.day_of_week / 6, (time.day - 1) / 30, (time.day_of_year - 1) / 365], 1
            )
            - 0.5
        )

    assert len(data_provider(args, "train")[0]) == borders[1] - 12 - 7 + 1
    for flag, start, stop in [("val", *borders[1:3]), ("test", *borders[2:])]:
        part, loader = data_provider(args, flag)
        fields = [torch.cat(field) for field in zip(*loader, strict=True)]
        origins = range(start, stop - 6)
        spans = [(scaled, 12, 0), (scaled, 5, 7), (marks, 12, 0), (marks, 5, 7)]
        for field, (source, back, ahead) in zip(fields, spans, strict=True):
            assert np.allclose(
                field, [source[origin - back : origin + ahead] for origin in origins], atol=1e-5
            )
        assert len(part) == len(origins) and part.scale
        assert np.allclose(
            part.inverse_transform(part[0].x.numpy()), table[columns][start - 12 : start], atol=1e-4
        )


def test_data_provider_follows_torchs_seed_and_refuses_what_it_cannot_do(tmp_path):
    write_table(tmp_path / "t.csv", 400, "15min")
    args = {"data": "custom", "root_path": tmp_path, "data_path": "t.csv", "batch_size": 8}
    args |= {"seq_len": 8, "label_len": 0, "pred_len": 4}

    def first(seed):
        torch.manual_seed(seed)
        return next(iter(data_provider({**args, "freq": "15min"}, "train")[1]))

    assert torch.equal(first(1).x, first(1).x) and not torch.equal(first(1).x, first(2).x)
    assert first(1).x_mark.shape == (8, 8, 5)
    for name, value in {
        "data": "m4",
        "label_len": 9,
        "target": "oil",
        "augmentation_ratio": 1,
        "freq": "x",
    }.items():
        with pytest.raises(ValueError, match=name):
            data_provider({**args, name: value}, "train")


def test_largest_is_resampled_and_scaled_as_its_authors_do(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 9, (900, 4)).astype(float)
    values[rng.random(values.shape) < 0.3] = np.nan
    table = pd.DataFrame(values, pd.date_range("2019-01-01", periods=900, freq="5min"))
    options = {"preset": "LargeST", "resample": "15min", "protocol": "published"}
    data = TrafficDataset(table, **options)
    expected = table.resample("15min").mean().round(0).fillna(0).to_numpy()
    assert np.array_equal(data.values[..., 0], expected)
    last_inputs = np.arange(11, len(expected) - 12)
    train = expected[: last_inputs[round(len(last_inputs) * 0.6)] - 12]
    assert (data.scaler.mean, data.scaler.std) == pytest.approx((train.mean(), train.std()))

    # The first release averaged it as any other series, so its state has the digest of other values.
    data.save_state(path := tmp_path / "state.json")
    state = json.loads(path.read_text())
    state["identity"]["values"] = "of the observed values' mean"
    path.write_text(json.dumps({**state, "version": 1, "extra": {}, "fitted": state["statistics"]}))
    assert TrafficDataset(table, **options).load_state(path).split_sizes == data.split_sizes
