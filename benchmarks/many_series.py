"""Windows of 100,000 series of 50 to 2,000 steps, beside GluonTS and pytorch-forecasting.

All give shuffled batches of 96 inputs and 24 targets as torch tensors. The peers leave scaling to the model, or do it
by series as we do. pytorch-forecasting indexes every window in a DataFrame, so it is spared all but the first
series.
"""

from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import torch

import unidata.torch
from harness import main, record
from races import Own, race
from timing import Passes, in_fresh_process, mapped

SERIES, LAG, HORIZON, BATCH = 100_000, 96, 24, 256
SERIES_OF_PYTORCH_FORECASTING = 500
BATCHES_OF_A_PASS = 48


def generated(count):
    rng = np.random.default_rng(0)
    return [rng.random(length, np.float32) for length in rng.integers(50, 2001, count)]


def opened(series):
    return unidata.torch.TrafficDataset(series, LAG, HORIZON, independent=True)


def ours(series):
    data = opened(series).shuffle_split(0.8, 0.1, 0.1)
    return data.preprocess(BATCH, column_wise=True, scale_targets=True).train_loader


def in_stretches(loader, batches=BATCHES_OF_A_PASS):
    """An epoch of these takes minutes, so a pass is its next few batches."""
    remaining = iter(loader)
    return Passes(lambda: islice(remaining, batches))


def gluonts(series, windows_of_a_series):
    """Several windows from each visit to a series are quicker, but less well mixed."""
    from gluonts.dataset.loader import as_stacked_batches
    from gluonts.itertools import Cyclic
    from gluonts.transform import ExpectedNumInstanceSampler, InstanceSplitter

    start = pd.Period("2020-01-01", "h")
    entries = [{"target": values, "start": start} for values in series]
    sampler = ExpectedNumInstanceSampler(num_instances=windows_of_a_series, min_past=LAG, min_future=HORIZON)
    splitter = InstanceSplitter("target", "is_pad", "start", "forecast_start", sampler, LAG, HORIZON)
    windows = splitter.apply(Cyclic(entries), is_train=True)
    fields = ["past_target", "future_target"]
    batches = as_stacked_batches(windows, batch_size=BATCH, output_type=torch.as_tensor, field_names=fields)
    return in_stretches(mapped(lambda batch: tuple(batch.values()), batches))


def in_one_array(series):
    """The series are scaled beforehand and laid end to end. Windows are drawn with replacement."""
    values = np.concatenate([(own - own.mean()) / own.std() for own in series])
    lengths = np.array(list(map(len, series)))
    counts = np.maximum(lengths - LAG - HORIZON + 1, 0)
    last_windows = np.cumsum(counts)
    shifts = np.cumsum(lengths) - lengths - (last_windows - counts)
    windows = np.lib.stride_tricks.sliding_window_view(values, LAG + HORIZON)
    rng = np.random.default_rng(0)

    def batch():
        picks = rng.integers(last_windows[-1], size=BATCH)
        picked = torch.from_numpy(windows[picks + shifts[last_windows.searchsorted(picks, "right")]])
        return picked[:, :LAG], picked[:, LAG:]

    return Passes(lambda: (batch() for _ in range(BATCHES_OF_A_PASS)))


def pytorch_forecasting(series):
    from pytorch_forecasting import GroupNormalizer, TimeSeriesDataSet

    parts = [
        pd.DataFrame({"id": str(number), "time": np.arange(len(values)), "value": values})
        for number, values in enumerate(series[:SERIES_OF_PYTORCH_FORECASTING])
        if len(values) >= LAG + HORIZON
    ]
    dataset = TimeSeriesDataSet(
        pd.concat(parts, ignore_index=True),
        time_idx="time",
        target="value",
        group_ids=["id"],
        max_encoder_length=LAG,
        max_prediction_length=HORIZON,
        time_varying_unknown_reals=["value"],
        target_normalizer=GroupNormalizer(groups=["id"]),
    )
    loader = dataset.to_dataloader(batch_size=BATCH, num_workers=2, persistent_workers=True)
    return in_stretches(mapped(lambda batch: (batch[0]["encoder_cont"],), loader), 8)


def speed(setting):
    series = generated(SERIES)
    rivals = {f"GluonTS, {count} from each visit": partial(gluonts, series, count) for count in (1, 16)}
    rivals["pytorch-forecasting"] = partial(pytorch_forecasting, series)
    rivals["one NumPy array"] = partial(in_one_array, series)
    own = {Own(): lambda: in_stretches(ours(series))}
    race("tables", "windows of 100,000 series", "windows/s", setting.rounds, rivals, own, targets={"": 2})


def _generate(count):
    return sum(values.nbytes for values in generated(count)) / 1e6


def _first_batch(count):
    return len(next(iter(ours(generated(count)))).x)


def start_up(setting):
    source = in_fresh_process(_generate, SERIES)
    own = in_fresh_process(_first_batch, SERIES)
    own = own._replace(seconds=own.seconds - source.seconds, private_mb=own.private_mb - source.result)
    work = f"{SERIES:,} series of {source.result:.0f} MB in all, to the first batch of a split"
    record("start", {"work": work, "peer": "", "unidata": str(own)})


if __name__ == "__main__":
    main(__doc__, [speed, start_up])
