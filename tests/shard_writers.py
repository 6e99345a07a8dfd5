"""Shards, written by the libraries that people write them with."""

import io
import tarfile

import datasets
import webdataset

datasets.disable_progress_bars()


def samples_in(folder):
    """The files of class folders in class order, as (path, class id), and the names of the classes."""
    names = sorted(path.name for path in folder.iterdir() if path.is_dir())
    return [
        (path, label) for label, name in enumerate(names) for path in sorted((folder / name).iterdir())
    ], names


def parts(items, count):
    return [
        items[number * len(items) // count : (number + 1) * len(items) // count] for number in range(count)
    ]


def write_webdataset(root, samples, count, name="train-{:06}.tar", fields=lambda number: {}):
    root.mkdir(parents=True, exist_ok=True)
    for shard, own in enumerate(parts(list(enumerate(samples)), count)):
        with webdataset.TarWriter(str(root / name.format(shard))) as writer:
            for number, (path, label) in own:
                sample = {"__key__": f"{number:06}", path.suffix[1:]: path.read_bytes(), "cls": label}
                writer.write(sample | fields(number))
    return root


def dataset_of(samples, names, **columns):
    images = [{"bytes": path.read_bytes(), "path": path.name} for path, _ in samples]
    dataset = datasets.Dataset.from_dict(
        {"image": images, "label": [label for _, label in samples], **columns}
    )
    return dataset.cast_column("image", datasets.Image()).cast_column(
        "label", datasets.ClassLabel(names=names)
    )


def write_parquet(root, dataset, count, split="train", **options):
    (root / "data").mkdir(parents=True, exist_ok=True)
    for number in range(count):
        file = root / f"data/{split}-{number:05}-of-{count:05}.parquet"
        dataset.shard(count, number, contiguous=True).to_parquet(file, **options)
    return root


def write_tar(path, contents, mode="w", **options):
    """`contents` has bytes or text by name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode, **options) as tar:
        for name, content in contents.items():
            content = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path
