"""Traffic windows, 12 in and 12 out, in batches of 64, at the shapes of the published benchmarks."""

import argparse
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import h5py
import numpy as np
import torch

from harness import contest, drain, in_fresh_process, verdict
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
        raise ImportError
    for part in ("", "data", "utils"):
        package = sys.modules.setdefault(f"basicts.{part}".rstrip("."), ModuleType(part))
        package.__path__, package.__spec__ = [str(Path(spec.origin).parent / part)], spec
    from basicts.data.tsf_dataset import BasicTSForecastingDataset

    np.save(folder / "train_data.npy", series)
    dataset = BasicTSForecastingDataset("generated", LAG, HORIZON, "train", data_file_path=folder)
    return torch.utils.data.DataLoader(
        dataset, 64, True, collate_fn=lambda items: list(torch.utils.data.default_collate(items).values())
    )


def throughput(name, times, rounds, scratch):
    raw = readings(SHAPES[name])
    data, slices = ours(raw, times), Slices(raw, times)
    for mine, theirs in zip(
        data.get_batch(), next(iter(torch.utils.data.DataLoader(slices, 64))), strict=True
    ):
        np.testing.assert_allclose(mine, theirs, atol=1e-5)
    makers = {"slices": partial(torch.utils.data.DataLoader, slices, 64, True)}
    makers["slices, 2 workers"] = partial(
        torch.utils.data.DataLoader, slices, 64, True, num_workers=2, persistent_workers=True
    )
    if not times:  # it keeps time features apart from the inputs, so its output would differ
        makers["BasicTS"] = partial(basicts, slices.inputs, scratch)
    peers = list(makers)
    makers |= {
        framework: partial(data.loader, "train", framework=framework)
        for framework in ("torch", "paddle", "numpy")
    }
    rates = contest(f"{name}, time features {times}", "windows/s", makers, peers, rounds)
    for framework in ("torch", "paddle"):
        verdict(f"{framework} to slices", rates[framework] / max(rates[peer] for peer in peers[:2]), 2)
        verdict(f"{framework} to BasicTS", rates[framework] / rates.get("BasicTS", np.nan), 2.5)


def start_up(name, times, scratch):
    path, cache = scratch / f"{name}-shaped.npz", scratch / f"cache {name} {times}"
    np.savez(path, data=readings(SHAPES[name]))
    peer = in_fresh_process(first_batch_materialised, path, times)
    print(f"{name}, time features {times}: materialised {peer.seconds:.2f} s, {peer.resident_mb:,.0f} MB")
    for occasion in ("first open", "later opens"):
        own = in_fresh_process(first_batch, path, times, cache)
        verdict(f"{occasion}, {own.seconds:.3f} s, times sooner", peer.seconds / own.seconds, 20)
        verdict(
            f"{occasion}, {own.resident_mb:.0f} MB, times less memory", peer.resident_mb / own.resident_mb, 25
        )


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


def largest(scratch):
    write_largest(path := scratch / "ca_his_raw_2019.h5")
    for occasion in ("first", "second"):
        run = in_fresh_process(largest_epoch, path, scratch / "cache")
        opened, rate = run.result
        print(
            f"LargeST, {occasion} open {opened:.2f} s, {rate:,.0f} windows/s, {run.private_mb:.0f} MB private"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["speed", "start", "largest"], help="speed, start, largest"
    )
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in SHAPES:
            for times in (False, True):
                if "speed" in args.parts:
                    throughput(name, times, args.rounds, Path(scratch))
                if "start" in args.parts:  # materialising takes up to 16 GB
                    start_up(name, times, Path(scratch))
        if "largest" in args.parts:  # takes 11 GB of disk
            largest(Path(scratch))


if __name__ == "__main__":
    main()
