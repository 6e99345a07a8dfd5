"""Windows of 100,000 series of 50 to 2,000 steps, beside GluonTS and pytorch-forecasting.

All give shuffled batches of 96 inputs and 24 targets as torch tensors. The peers leave scaling to the model, or do it
by series as we do. pytorch-forecasting indexes every window in a DataFrame, so it is spared all but the first
series.
"""

import time
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

import unidata.torch
from harness import compare, in_fresh_process, report, verdict

SERIES, LAG, HORIZON, BATCH = 100_000, 96, 24, 256
SERIES_OF_PYTORCH_FORECASTING = 500
SECONDS = 3


def generated(count):
    rng = np.random.default_rng(0)
    return [rng.random(length, np.float32) for length in rng.integers(50, 2001, count)]


def opened(series):
    return unidata.torch.TrafficDataset(series, LAG, HORIZON, independent=True)


def ours(series):
    data = opened(series).shuffle_split(0.8, 0.1, 0.1)
    return data.preprocess(BATCH, column_wise=True, scale_targets=True).train_loader


def gluonts(series):
    from gluonts.dataset.loader import as_stacked_batches
    from gluonts.itertools import Cyclic
    from gluonts.transform import ExpectedNumInstanceSampler, InstanceSplitter
    from torch import as_tensor

    start = pd.Period("2020-01-01", "h")
    entries = [{"target": values, "start": start} for values in series]

    def batches(windows_of_a_series):
        """Several windows from each visit to a series are quicker, but less well mixed."""
        sampler = ExpectedNumInstanceSampler(
            num_instances=windows_of_a_series, min_past=LAG, min_future=HORIZON
        )
        splitter = InstanceSplitter("target", "is_pad", "start", "forecast_start", sampler, LAG, HORIZON)
        windows = splitter.apply(Cyclic(entries), is_train=True)
        fields = ["past_target", "future_target"]
        return as_stacked_batches(windows, batch_size=BATCH, output_type=as_tensor, field_names=fields)

    return {f"GluonTS, {count} from each visit": batches(count) for count in (1, 16)}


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
    return {
        "pytorch-forecasting": dataset.to_dataloader(batch_size=BATCH, num_workers=2, persistent_workers=True)
    }


def timer(loader):
    def rate():
        batches = iter(loader)
        next(batches)
        count, start = 0, time.perf_counter()
        while time.perf_counter() - start < SECONDS:
            count += BATCH * len(list(islice(batches, 4)))
        return count / (time.perf_counter() - start)

    return rate


def _generate(count):
    return sum(values.nbytes for values in generated(count)) / 1e6


def _open(count):
    return len(opened(generated(count)))


def _first_batch(count):
    return len(next(iter(ours(generated(count)))).x)


if __name__ == "__main__":
    for count in (SERIES // 10, SERIES):
        source = in_fresh_process(_generate, count)
        for what, work in (("opening", _open), ("to the first batch of a split", _first_batch)):
            own = in_fresh_process(work, count)
            times_its_size = (own.private_mb - source.result) / source.result
            seconds = own.seconds - source.seconds
            print(
                f"{count:,} series of {source.result:.0f} MB, {what}: {seconds:.1f} s, {times_its_size:.1f}x"
            )
            if work is _open and count == SERIES:
                verdict("three times their size to the memory of opening them", 3 / times_its_size, 1)

    series = generated(SERIES)
    peers = {}
    for make in (gluonts, pytorch_forecasting):
        with suppress(ImportError):
            peers |= make(series)
    runs = {name: timer(loader) for name, loader in (peers | {"unidata": ours(series)}).items()}
    rates = report("windows of many series", "windows/s", compare(runs, 3, warm_up=0), list(peers))
    if peers:
        verdict("unidata to the best peer", rates["unidata"] / max(rates[name] for name in peers), 10)
