"""Traffic windows, 12 in and 12 out, in batches of 64, at the shapes of the published benchmarks."""

import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import h5py
import numpy as np
import torch

from harness import main, record, verdict
from races import in_each_framework, race
from timing import Passes, drain, in_fresh_process
from unidata import TrafficDataset

SHAPES = {"PEMS04": (16992, 307, 3), "PEMS07": (28224, 883, 1)}
LAG = HORIZON = 12


def readings(shape):
    return np.random.default_rng(0).integers(1, 500, shape).astype(np.float64)


def ours(source, times, **options):
    data = TrafficDataset(source, steps_per_day=288, **options).shuffle_split(1, 0)
    return data.preprocess(time_features=times)


def prepared_inputs(raw, times):
    """The scaled series, as people prepare it before cutting windows."""
    inputs = (raw - raw.mean((0, 1))) / raw.std((0, 1))
    if not times:
        return inputs
    steps = np.arange(len(raw))
    clock = np.stack([steps % 288 / 288, steps // 288 % 7], axis=1)[:, None]
    return np.concatenate([inputs, np.broadcast_to(clock, (*raw.shape[:2], 2))], axis=2)


class Slices(torch.utils.data.Dataset):
    """BasicTS's way: two views of series that are ready in float32, stacked by the stock loader."""

    def __init__(self, raw, times):
        self.inputs, self.targets = prepared_inputs(raw, times).astype(np.float32), raw.astype(np.float32)

    def __len__(self):
        return len(self.targets) - LAG - HORIZON + 1

    def __getitem__(self, at):
        return self.inputs[at : at + LAG], self.targets[at + LAG : at + LAG + HORIZON]


def first_batch_materialised(path, times):
    """The usual script: every window in float64, then as float tensors."""
    raw = np.load(path)["data"]
    inputs, starts = prepared_inputs(raw, times), range(len(raw) - LAG - HORIZON + 1)
    x = np.array([inputs[at : at + LAG] for at in starts])
    y = np.array([raw[at + LAG : at + LAG + HORIZON] for at in starts])
    windows = torch.utils.data.TensorDataset(torch.from_numpy(x).float(), torch.from_numpy(y).float())
    next(iter(torch.utils.data.DataLoader(windows, 64, shuffle=True)))


def first_batch(path, times, cache):
    next(iter(ours(path, times, cache=cache).loader("train", framework="torch")))


def basicts(series, folder):
    """Its dataset class, without the rest of its package and that one's dependencies. Its targets are scaled too."""
    if (spec := find_spec("basicts")) is None:
        raise ModuleNotFoundError("basicts")
    for part in ("", "data", "utils"):
        package = sys.modules.setdefault(f"basicts.{part}".rstrip("."), ModuleType(part))
        package.__path__, package.__spec__ = [str(Path(spec.origin).parent / part)], spec
    from basicts.data.tsf_dataset import BasicTSForecastingDataset

    np.save(folder / "train_data.npy", series)
    dataset = BasicTSForecastingDataset("generated", LAG, HORIZON, "train", data_file_path=folder)
    return torch.utils.data.DataLoader(
        dataset, 64, True, collate_fn=lambda items: list(torch.utils.data.default_collate(items).values())
    )


def gathered(slices):
    """Each batch is one indexing of a view of all the windows, with no loader around it."""
    inputs, targets = (
        torch.from_numpy(values).unfold(0, LAG, 1).movedim(-1, 1)
        for values in (slices.inputs, slices.targets)
    )

    def batch_of(starts):
        return inputs.index_select(0, starts), targets.index_select(0, starts + LAG)

    return Passes(lambda: map(batch_of, torch.randperm(len(slices)).split(64)))


def throughput(setting, name, times):
    raw = readings(SHAPES[name])
    data, slices = ours(raw, times), Slices(raw, times)
    stock = partial(torch.utils.data.DataLoader, slices, 64)
    for mine, theirs in zip(data.get_batch(), next(iter(stock())), strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-5)
    rivals = {
        "slices in the stock loader": partial(stock, True),
        "slices in the stock loader, 2 workers": partial(stock, True, num_workers=2, persistent_workers=True),
        "index_select on tensors": partial(gathered, slices),
    }
    if not times:  # it keeps time features apart from the inputs, so its output would differ
        rivals["BasicTS"] = partial(basicts, slices.inputs, setting.scratch)
    own = in_each_framework(lambda framework: data.loader("train", framework=framework))
    work = f"windows of {name}'s shape{' with time features' if times else ''}"
    race("tables", work, "windows/s", setting.rounds, rivals, own, targets={"": 2})


def speed(setting):
    throughput(setting, "PEMS04", times=False)
    throughput(setting, "PEMS07", times=True)


def start_up(setting):
    path = setting.scratch / "PEMS04-shaped.npz"
    np.savez(path, data=readings(SHAPES["PEMS04"]))
    peer = in_fresh_process(first_batch_materialised, path, False)
    own = in_fresh_process(first_batch, path, False, setting.scratch / "cache")
    cells = {"peer": f"making every window: {peer}", "unidata": str(own)}
    record("start", {"work": "a file of PEMS04's shape, to the first batch", **cells})
    verdict("times sooner", peer.seconds / own.seconds, 20)


def write_largest(path, steps=105120, sensors=8600):
    block = readings((1024, sensors))
    block[::7, ::50] = np.nan
    with h5py.File(path, "w") as file:
        frame = file.create_group("t")
        frame.attrs.update(pandas_type="frame", nblocks=1)
        frame["axis0"] = frame["block0_items"] = np.arange(sensors)
        frame["axis1"] = np.datetime64("2019-01-01", "ns").astype(np.int64) + np.arange(steps) * 300 * 10**9
        frame["axis1"].attrs["kind"] = "datetime64"
        values = frame.create_dataset("block0_values", (steps, sensors), np.float64)
        for at in range(0, steps, len(block)):
            values[at : at + len(block)] = block[: steps - at]


def largest_epoch(path, cache):
    start = time.perf_counter()
    data = TrafficDataset(path, cache=cache)
    opened = time.perf_counter() - start
    return opened, drain(data.preprocess(time_features=True, mask=True).loader("train", framework="torch"))


def largest(setting):
    """It takes 11 GB of disk."""
    path = setting.scratch / "ca_his_raw_2019.h5"
    write_largest(path)
    for occasion in ("first", "second"):
        run = in_fresh_process(largest_epoch, path, setting.scratch / "cache")
        opened, rate = run.result
        print(
            f"LargeST, {occasion} open {opened:.2f} s, {rate:,.0f} windows/s, {run.private_mb:.0f} MB private"
        )


if __name__ == "__main__":
    main(__doc__, [speed, start_up], on_request=[largest])
