import subprocess
import sys

import numpy as np
import pytest

from unidata import TrafficDataset

VALUES = np.random.default_rng(0).uniform(1, 70, (100, 5, 2)).astype(np.float32)


@pytest.mark.parametrize(
    ("one_sensor", "features"),
    [
        (VALUES[:, :1], None),
        (VALUES[:, 0], None),
        (VALUES[0, 0], None),
        (VALUES[:, :1, :1], None),
        (VALUES[:, :1, 0], None),
        (VALUES[:, 0, 0], None),
        (VALUES[:, :1], [0, 1]),
        (VALUES[:, 0, :1], [0]),
        (VALUES[0, 0, 0], [0]),
    ],
)
def test_a_column_wise_scaler_refuses_the_values_of_one_sensor(one_sensor, features):
    scaler = TrafficDataset(VALUES).preprocess(column_wise=True, targets=0).scaler
    for scale in (scaler.transform, scaler.inverse_transform):
        with pytest.raises(ValueError, match="needs all 5 columns"):
            scale(one_sensor, features)
    by_feature = TrafficDataset(VALUES).preprocess(targets=0).scaler
    assert by_feature.transform(one_sensor, features).shape == one_sensor.shape


@pytest.mark.parametrize(
    ("features", "message"),
    [([2], "from 0 to 1"), ([-2], "from 0 to 1"), ([], "not valid"), ([0, 1], "2 entries")],
)
def test_stated_features_must_suit_the_values(features, message):
    with pytest.raises(ValueError, match=message):
        TrafficDataset(VALUES).scaler.transform(VALUES[..., :1], features)


def test_a_doubt_names_the_selections():
    data = TrafficDataset(VALUES[..., [0, 1, 1]], steps_per_day=24).preprocess(
        targets=0, future_time_features=True
    )
    with pytest.raises(
        ValueError, match=r"every feature \[0, 1, 2\] or y with its time features \[0, -1, -1\]"
    ):
        data.scaler.transform(data.get_batch().y)


@pytest.mark.parametrize(("column_wise", "axes"), [(False, (0, 1)), (True, 0)])
def test_mean_and_std(column_wise, axes):
    scaler = TrafficDataset(VALUES).preprocess(column_wise=column_wise).scaler
    assert np.allclose(scaler.mean, VALUES.mean(axes)) and np.allclose(scaler.std, VALUES.std(axes))
    ranged = TrafficDataset(VALUES).preprocess(normalizer="max11", column_wise=column_wise).scaler
    assert np.allclose(ranged.transform(VALUES) * ranged.std + ranged.mean, VALUES, atol=1e-4)


JAX_PROGRAM = """
import jax, numpy as np, unidata

values = np.random.default_rng(0).uniform(1, 70, (100, 5, 2)).astype(np.float32)
for column_wise, axes in ((False, None), (True, 0)):
    scaler = unidata.TrafficDataset(values).preprocess(column_wise=column_wise, targets=1).scaler
    mean, std = values[..., 1].mean(axes), values[..., 1].std(axes)
    prediction = jax.numpy.ones((3, 12, 5))
    # The first call is traced, so what the scaler keeps from it must serve the others.
    for unscale in (jax.jit(scaler.inverse_transform), scaler.inverse_transform, jax.vmap(scaler.inverse_transform)):
        raw = unscale(prediction)
        assert isinstance(raw, jax.Array) and raw.dtype == np.float32 and np.allclose(raw, mean + std)
    gradient = jax.jit(jax.grad(lambda p: scaler.inverse_transform(p).sum()))(prediction)
    assert np.allclose(gradient, std)
    scaled = jax.jit(scaler.transform)(jax.numpy.asarray(values))
    assert np.allclose(scaled[..., 1], (values[..., 1] - mean) / std, atol=1e-5)
"""


def test_the_scaler_takes_jax_arrays_also_under_jit():
    """It has a process of its own, because later tests fork, which JAX's threads do not survive."""
    result = subprocess.run([sys.executable, "-c", JAX_PROGRAM], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
