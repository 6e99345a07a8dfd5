"""Episodes from tables and from images, and the conversion of a large log."""

import argparse
import itertools
import random
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from PIL import Image
from torchvision import datasets
from torchvision.transforms import v2

from harness import compare, contest, in_fresh_process, photo_like, report, verdict
from unidata import EpisodeDataset, ImageDataset, vision
from unidata.parallel.cores import default_threads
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


def batches_a_second(loader, count):
    start = time.perf_counter()
    done = sum(1 for _ in itertools.islice(loader, count))
    return done / (time.perf_counter() - start)


def table_episodes(scratch, rounds):
    import paddle

    write_table(path := scratch / "1M.parquet", 1_000_000)
    grouped = Grouped(pd.read_parquet(path))
    data = EpisodeDataset(path, cache=scratch / "cache").shuffle_split(1, 0)
    converters = {"numpy": np.asarray, "torch": torch.from_numpy, "paddle": paddle.from_dlpack}
    for (shots, count), (framework, to_tensor) in itertools.product(
        ((32, 8000), (1024, 500)), converters.items()
    ):
        data.reset_preprocessing().preprocess(TASKS, shots, episodes_per_epoch=10**6)
        loaders = {
            "grouped once": grouped.batches(shots, to_tensor),
            "unidata": data.loader("train", framework=framework),
        }
        runs = {name: partial(batches_a_second, loader, count) for name, loader in loaders.items()}
        title = f"1M rows, {shots} + {shots}, {framework}"
        rates = report(title, "batches/s", compare(runs, rounds), ["grouped once"])
        verdict("to rows grouped once", rates["unidata"] / rates["grouped once"], 2.5)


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
    """The seconds to open it, and from then to the first batch."""
    start = time.perf_counter()
    more = {"join": {"user": path.with_stem("users")}, "order_by": "time"} if is_joined else {}
    features = {"ids": ["item"], "dense": ["price", "age"] if is_joined else ["price"]}
    data = EpisodeDataset(path, "user", "click", features, cache=cache, **more)
    opened = time.perf_counter()
    data.shuffle_split().preprocess(64, 2, small_tasks="drop").get_batch("train")
    return opened - start, time.perf_counter() - opened


def conversion(scratch):
    for rows in (1_000_000, 3_000_000, 10_000_000):
        write_log(path := scratch / "log.parquet", rows)
        for name, is_joined in (
            ("first open", False),
            ("second open", False),
            ("with a join and order_by", True),
        ):
            run = in_fresh_process(opened_log, path, scratch / "cache", is_joined)
            opening, first_batch = run.result
            times = f"{opening:.1f} s, then {first_batch:.1f} s to a batch"
            print(f"{rows:,} rows, {name}: {times}; {run.private_mb:,.0f} MB private")
            if rows == 10_000_000 and name == "first open":
                verdict("15 s to the time", 15 / opening, 1)
                verdict("1 GB to the private memory", 1000 / run.private_mb, 1)


class ForEasyfsl(datasets.ImageFolder):
    def get_labels(self):
        return self.targets


def easyfsl_loader(folder, steps, shots):
    from easyfsl.samplers import TaskSampler

    images = ForEasyfsl(
        folder,
        v2.Compose([*steps, v2.ToImage(), v2.ToDtype(torch.float32, True), v2.Normalize(*vision.IMAGENET)]),
    )
    # easyfsl passes an argument that torch has dropped.
    torch.utils.data.Sampler.__init__ = lambda *_, **__: None
    sampler = TaskSampler(images, 5, shots, 15, 40)
    options = {
        "num_workers": default_threads(),
        "persistent_workers": True,
        "collate_fn": sampler.episodic_collate_fn,
    }
    return Episodes(torch.utils.data.DataLoader(images, batch_sampler=sampler, **options))


class Episodes:
    """A loader of single episodes, for a harness that counts the rows of a batch's first field."""

    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        return ([support[None]] for support, *_ in self.loader)


def write_classes(folder, photos):
    """100 classes of 20 JPEGs: copies of the given photos, or generated ones."""
    rng = np.random.default_rng(0)
    given = sorted(photos.rglob("*.jpg")) if photos else []
    for number in range(2000):
        (path := folder / str(number % 100) / f"{number}.jpg").parent.mkdir(parents=True, exist_ok=True)
        if photos or len(given) == 64:
            path.write_bytes(random.choice(given).read_bytes())
        else:
            Image.fromarray(photo_like(rng, 240, 320)).save(path, quality=90)
            given.append(path)
    return folder


def image_episodes(scratch, photos, rounds):
    def ours(folder, cache, add_aug):
        images = ImageDataset(folder, cache=cache).preprocess(84, add_aug=add_aug, resize="crop")
        data = EpisodeDataset(images, ways=5).preprocess(1, 5, 15, episodes_per_epoch=100)
        return data.loader(framework="torch", training=True)

    folder = write_classes(scratch / "classes", photos)
    works = {
        "resized": ([v2.Resize(84), v2.CenterCrop(84)], None),
        "random resized crop and flip": (
            [v2.RandomResizedCrop(84), v2.RandomHorizontalFlip()],
            ["random_resized_crop", "hflip"],
        ),
    }
    for work, (steps, add_aug) in works.items():
        makers = {
            "easyfsl": partial(easyfsl_loader, folder, steps, 5),
            "from the files": partial(ours, folder, False, add_aug),
            "later epochs": partial(ours, folder, scratch / "cache", add_aug),
        }
        rates = contest(
            f"5 ways, 5 shots, 15 queries of 84 pixels: {work}", "episodes/s", makers, ["easyfsl"], rounds
        )
        verdict("later epochs, to easyfsl", rates["later epochs"] / rates.get("easyfsl", np.nan), 10)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["tables", "images", "log"], help="tables, images, log")
    parser.add_argument("--folder", type=Path, help="your own JPEGs")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "tables" in args.parts:
            table_episodes(Path(scratch), args.rounds)
        if "images" in args.parts:
            image_episodes(Path(scratch), args.folder, args.rounds)
        if "log" in args.parts:
            conversion(Path(scratch))


if __name__ == "__main__":
    main()
