"""Episodes of 5 tasks as Paddle tensors, from a MetaHeac-shaped table of 173 ads of skewed size."""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import paddle
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness import compare, in_fresh_process, report, verdict
from unidata.paddle import EpisodeDataset
from unidata_episodes.opening.presets import METAHEAC

GROUPS, ADS, TASKS = dict(METAHEAC.groups), 173, 5
LIST_WIDTHS = dict(zip(GROUPS["dynamic"], (10, 10, 10, 5, 5, 5, 5), strict=True))


def write_table(path, rows):
    rng, shares = np.random.default_rng(0), 1 / np.arange(5, ADS + 5)
    writer = None
    for count in np.diff([*range(0, rows, 500_000), rows]):
        columns = {
            "label": rng.integers(0, 20, count) // 19,
            "aid": rng.choice(ADS, count, p=shares / shares.sum()),
        }
        for name in METAHEAC.features:
            if width := LIST_WIDTHS.get(name):
                columns[name] = pa.ListArray.from_arrays(
                    np.arange(count + 1) * width, rng.integers(0, 263_310, count * width)
                )
            else:
                columns[name] = rng.integers(0, 10 if name.endswith("length") else 900, count)
        table = pa.table(columns)
        writer = writer or pq.ParquetWriter(path, table.schema)
        writer.write_table(table)
    writer.close()


class Filtering:
    """PaddleRec's way: for each set of each task, filter the DataFrame by ad, and sample."""

    def __init__(self, frame, shots):
        self.frame, self.shots = frame, shots
        self.shares = frame.aid.value_counts(normalize=True)

    def draw(self, ad):
        rows = self.frame[self.frame.aid == ad].sample(self.shots)
        x = [
            np.hstack([np.stack(rows[c]) for c in names])
            if group == "dynamic"
            else rows[list(names)].to_numpy()
            for group, names in GROUPS.items()
        ]
        return [paddle.to_tensor(part) for part in x], paddle.to_tensor(rows.label.to_numpy())

    def __iter__(self):
        while True:
            yield [
                (self.draw(ad), self.draw(ad))
                for ad in np.random.choice(self.shares.index, TASKS, p=self.shares)
            ]


def batches_a_second(loader, count):
    start = time.perf_counter()
    done = sum(1 for _ in itertools.islice(loader, count))
    return done / (time.perf_counter() - start)


def ours(path, cache, shots=32, layout="stacked"):
    data = EpisodeDataset(path, cache=cache).shuffle_split(1, 0)
    return data.preprocess(TASKS, shots, layout=layout, episodes_per_epoch=10**6).train_loader


def first_batch(path, cache):
    next(iter(ours(path, cache)))


def first_batch_filtering(path):
    next(iter(Filtering(pd.read_pickle(path), 32)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-large", action="store_true", help="leave out the table of 10M rows")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, pickled, large, cache = (
            Path(scratch, name) for name in ("1M.parquet", "1M.pkl", "10M.parquet", "cache")
        )
        write_table(small, 1_000_000)
        frame = pd.read_parquet(small)
        frame.to_pickle(pickled)
        peer = in_fresh_process(first_batch_filtering, pickled)
        print(f"filtering, to the first batch: {peer.seconds:.1f} s, {peer.resident_mb:,.0f} MB")
        for occasion in ("first", "second"):
            own = in_fresh_process(first_batch, pickled, cache)
            print(
                f"unidata, {occasion} open of the same pickle: {own.seconds:.2f} s, {own.resident_mb:,.0f} MB"
            )
        verdict("second open, times less memory", peer.resident_mb / own.resident_mb, 10)

        for shots, count in ((32, 4000), (1024, 500)):
            loaders = {layout: ours(small, cache, shots, layout) for layout in ("stacked", "nested")}
            runs = {"filtering": lambda shots=shots: batches_a_second(Filtering(frame, shots), 20)}
            runs |= {
                key: lambda one=one, count=count: batches_a_second(one, count) for key, one in loaders.items()
            }
            rates = report(
                f"1M rows, {shots} + {shots}", "batches/s", compare(runs, args.rounds), ["filtering"]
            )
            for layout, target in (
                (("stacked", 500), ("stacked", 1000), ("nested", 150)) if shots == 32 else ()
            ):
                verdict(f"{layout} to the peer", rates[layout] / rates["filtering"], target)
        if args.no_large:
            return
        write_table(large, 10_000_000)
        own = in_fresh_process(first_batch, large, cache)
        print(f"converting 10M rows of Parquet: {own.seconds:.0f} s, {own.private_mb:,.0f} MB private")
        loaders = {"1M rows": ours(small, cache), "10M rows": ours(large, cache)}
        runs = {key: lambda one=one: batches_a_second(one, 4000) for key, one in loaders.items()}
        rates = report("by size of the table", "batches/s", compare(runs, args.rounds), ["1M rows"])
        verdict("10M rows to 1M", rates["10M rows"] / rates["1M rows"], round(1 / 1.5, 2))


if __name__ == "__main__":
    main()
