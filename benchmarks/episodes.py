"""Episodes from tables and from images, and the conversion of a large log."""

import itertools
import time
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from torchvision import datasets
from torchvision.transforms import v2

from harness import main, record, verdict
from peers import at_several_settings, normalised
from photos import photos_of
from races import FILES, LATER, in_each_framework, race
from timing import Passes, in_fresh_process, mapped
from unidata import EpisodeDataset, ImageDataset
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


class Grouped:
    """Each task's rows are grouped once as NumPy arrays, and a batch is one `take` from each."""

    def __init__(self, frame):
        frame = frame.sort_values("aid", kind="stable")
        self.arrays = [
            np.column_stack([np.stack(frame[name]) for name in names]) for names in GROUPS.values()
        ]
        self.arrays.append(frame.label.to_numpy())
        self.sizes = frame.groupby("aid").size().to_numpy()
        self.starts = np.cumsum(self.sizes) - self.sizes

    def batches(self, shots, to_tensor):
        rng = np.random.default_rng()
        for tasks in rng.choice(len(self.sizes), (200_000, TASKS), p=self.sizes / self.sizes.sum()):
            count = 2 * shots
            picks = [rng.choice(size, count, replace=size < count) for size in self.sizes[tasks]]
            rows = self.starts[tasks, None] + picks
            sets = (rows[:, :shots], rows[:, shots:])
            yield [to_tensor(array.take(own, 0)) for own in sets for array in self.arrays]


def in_passes(batches, count):
    """A pass of `count` batches, whose first field is the supports' first array."""
    return Passes(lambda: itertools.islice(batches, count))


def tables(setting):
    path = setting.scratch / "1M.parquet"
    write_table(path, 1_000_000)
    grouped = Grouped(pd.read_parquet(path))
    data = EpisodeDataset(path, cache=setting.scratch / "cache").shuffle_split(1, 0)

    def ours(framework, count):
        return in_passes((batch.support_x for batch in data.loader("train", framework=framework)), count)

    for shots, count in ((32, 500), (1024, 50)):
        data.reset_preprocessing().preprocess(TASKS, shots, episodes_per_epoch=10**6)
        rivals = {
            "rows grouped once in NumPy": partial(in_passes, grouped.batches(shots, torch.from_numpy), count)
        }
        own = in_each_framework(partial(ours, count=count))
        work = f"episodes of {shots} + {shots} rows"
        race("tables", work, "episodes/s", setting.rounds, rivals, own, targets={"": 2.5})


def write_log(path, rows):
    """Users of skewed size, 12 for every 100 rows, and a text id with a value for every ten rows."""
    rng = np.random.default_rng(0)
    users = rows * 12 // 100
    user = np.append(np.arange(users), (users * rng.random(rows - users) ** 2).astype(np.int64))
    columns = {
        "user": rng.permutation(user),
        "item": pc.binary_join_element_wise(
            "item-", pa.array(rng.integers(0, rows // 10, rows)).cast(pa.string()), ""
        ),
        "price": rng.random(rows, np.float32),
        "time": rng.integers(1_600_000_000, 1_700_000_000, rows),
        "click": rng.integers(0, 2, rows),
    }
    pq.write_table(pa.table(columns), path)
    pq.write_table(
        pa.table({"user": np.arange(users), "age": rng.uniform(18, 70, users)}), path.with_stem("users")
    )


def opened_log(path, cache, is_joined):
    """The seconds to open it. The memory also counts the way to a first batch."""
    start = time.perf_counter()
    more = {"join": {"user": path.with_stem("users")}, "order_by": "time"} if is_joined else {}
    features = {"ids": ["item"], "dense": ["price", "age"] if is_joined else ["price"]}
    data = EpisodeDataset(path, "user", "click", features, cache=cache, **more)
    opened = time.perf_counter()
    data.shuffle_split().preprocess(64, 2, small_tasks="drop").get_batch("train")
    return opened - start


def logs(setting):
    path = setting.scratch / "log.parquet"
    for rows in (1_000_000, 10_000_000):
        write_log(path, rows)
        cells = {"rows": f"{rows:,}"}
        for name, is_joined in (
            ("first opening", False),
            ("opening again", False),
            ("with a join and a time", True),
        ):
            run = in_fresh_process(opened_log, path, setting.scratch / "cache", is_joined)
            cells[name] = str(run._replace(seconds=run.result))
            if name == "first opening":
                verdict("15 s to the time", 15 / run.result, 1)
                verdict("1 GB to the private memory", 1000 / run.private_mb, 1)
        record("logs", cells)


class ForEasyfsl(datasets.ImageFolder):
    def get_labels(self):
        return self.targets


def easyfsl_loader(folder, workers):
    """Workers send bytes, and the caller normalises them."""
    from easyfsl.samplers import TaskSampler

    images = ForEasyfsl(folder, v2.Compose([v2.PILToTensor(), v2.Resize(84), v2.CenterCrop(84)]))
    # easyfsl passes an argument that torch has dropped.
    torch.utils.data.Sampler.__init__ = lambda *_, **__: None
    sampler = TaskSampler(images, 5, 5, 15, 16)
    options = {"num_workers": workers, "persistent_workers": True, "collate_fn": sampler.episodic_collate_fn}

    def finished(episode):
        support, _, query, *_ = episode
        return normalised(support)[None], normalised(query)[None]

    return mapped(finished, torch.utils.data.DataLoader(images, batch_sampler=sampler, **options))


def few_shot(setting):
    def ours(cache, framework):
        images = ImageDataset(folder, cache=cache).preprocess(84, resize="crop")
        data = EpisodeDataset(images, ways=5).preprocess(1, 5, 15, episodes_per_epoch=64 if cache else 16)
        return data.loader(framework=framework, training=True)

    folder = photos_of(setting, classes=70)
    rivals = at_several_settings("easyfsl", easyfsl_loader, folder)
    own = {
        **in_each_framework(partial(ours, False), FILES),
        **in_each_framework(partial(ours, setting.scratch / "cache"), LATER),
    }
    race("images", "5-way 5-shot episodes", "episodes/s", setting.rounds, rivals, own, targets={LATER: 10})


if __name__ == "__main__":
    main(__doc__, [tables, few_shot, logs])
