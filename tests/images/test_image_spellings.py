"""A random dataset, written in a random spelling, opens as itself or is refused. It never opens as another."""

import io
import json
import random
import zipfile
from pathlib import Path
from typing import NamedTuple

import pytest
from PIL import Image

from unidata import DataError, ImageDataset

CLASSES = ["cat", "Dog", "sea lion", "train", "test_tube", "été", "n0144", "bullet_train", "unknown", "x.y"]
SPLIT_SPELLINGS = {
    "train": ["train", "training"],
    "validation": ["val", "valid", "validation"],
    "test": ["test"],
}
SPLIT_FOLDERS = ["{0}", "{0}/{0}", "seg_{0}/seg_{0}", "{0}_images", "{0}2017", "{0}/images", "images/{0}"]
LITTER = [".DS_Store", "Thumbs.db", "README.md", "LICENSE", "__MACOSX/a/._1.jpg", ".ipynb_checkpoints/1.png"]
LEAST_SHARE_OPENED = 0.8  # or refusing everything would pass


class Sample(NamedTuple):
    """Its number is the grey level of its image."""

    number: int
    split: str | None
    label: str | None


def random_samples(rng):
    classes = rng.sample(CLASSES, rng.randint(2, 4))
    splits = rng.choice([[None], ["train", "test"], ["train", "validation"], ["train", "validation", "test"]])
    is_secret = rng.random() < 0.4
    samples = []
    for split in splits:
        present = classes if split in (None, "train") else rng.sample(classes, rng.randint(2, len(classes)))
        for label in present * rng.randint(1, 2):
            samples.append(Sample(len(samples), split, None if is_secret and split == "test" else label))
    return samples


def image(number):
    Image.new("L", (2, 2), number).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def table(rng, rows, path_name, label_name):
    """The suffix and the content of a table of (path, label)."""
    rows = rng.sample(rows, len(rows))
    if rng.random() < 0.25:
        return ".jsonl", "\n".join(json.dumps({path_name: path, label_name: label}) for path, label in rows)
    lines = [(path_name, label_name, "width"), *((path, label, "2") for path, label in rows)]
    order, separator = rng.sample(range(3), 3), rng.choice(",;\t")
    text = rng.choice(["\n", "\r\n"]).join(separator.join(line[place] for place in order) for line in lines)
    return ".csv", rng.choice(["", "\ufeff"]) + text


def spelled(rng, samples):
    """The files by their paths, and the one to open instead of the folder, if any."""
    style = rng.choice(["class folders", "metadata", "competition", "manifest"])
    form, case = rng.choice(SPLIT_FOLDERS), rng.choice([str.lower, str.title, str.upper])
    word = {split: case(rng.choice(words)) for split, words in SPLIT_SPELLINGS.items()}
    suffix = rng.choice([".png", ".jpg", ".JPEG"])
    written_suffix = rng.choice([suffix, ""])
    stem = rng.choice(["{}", "{:04}", "img {}", "v1.{}"])
    names = rng.choice(["path", "file_name", "Image", "id"]), rng.choice(["label", "Class", "species"])
    files, manifest = {}, ["path,label,split" if samples[0].split else "path,label"]
    for split in dict.fromkeys(sample.split for sample in samples):
        folder = f"{form.format(word[split])}/" if split else rng.choice(["", "images/"])
        rows = []
        for count, sample in enumerate(own for own in samples if own.split == split):
            in_class = f"{sample.label}/" if style == "class folders" and sample.label else ""
            name = stem.format(count)  # so the names start again in each split
            files[f"{folder}{in_class}{name}{suffix}"] = image(sample.number)
            rows += [(name + written_suffix, sample.label)] if sample.label else []
            cells = [folder + name + written_suffix, sample.label or "", *([word[split]] if split else [])]
            manifest.append(",".join(cells))
        if rows and style in ("metadata", "competition"):
            table_suffix, text = table(rng, rows, *names)
            name = f"{folder}metadata" if style == "metadata" else word.get(split, "labels")
            files[name + table_suffix] = text.encode()
    if style == "manifest":
        files["all.csv"] = "\n".join(manifest).encode()
    files |= dict.fromkeys(rng.sample(LITTER, rng.randint(0, 3)), b"?")
    wrapper = rng.choice(["", "archive/", "pets/pets/"])
    to_open = f"{wrapper}all.csv" if style == "manifest" and rng.random() < 0.5 else ""
    return {wrapper + path: content for path, content in files.items()}, to_open


def stored(rng, files, folder):
    if rng.random() < 0.3:
        slash = rng.choice("/\\")
        with zipfile.ZipFile(folder / "data.zip", "w") as archive:
            for path, content in files.items():
                archive.writestr(path.replace("/", slash), content)
        return folder / "data.zip"
    for path, content in files.items():
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, path).write_bytes(content)
    return folder


def samples_of(data):
    split_of = {index: split for split in data.split_sizes for index in data.indices(split).tolist()}
    images, labels = data.preprocess(batch_size=len(data), dtype="uint8").get_batch()
    names = [*data.class_names, None]
    found = [Sample(int(images[n, 0, 0, 0]), split_of.get(n), names[labels[n]]) for n in range(len(data))]
    return sorted(found)


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_any_spelling_gives_the_clean_result_or_an_error(tmp_path, first_seed):
    seeds = range(first_seed, first_seed + 100)
    refusals = []
    for seed in seeds:
        rng = random.Random(seed)
        samples = random_samples(rng)
        files, to_open = spelled(rng, samples)
        (folder := tmp_path / f"case {seed}").mkdir()
        try:
            data = ImageDataset(stored(rng, files, folder) / to_open, cache=False)
        except DataError as error:
            refusals.append(str(error))
            continue
        assert samples_of(data) == samples, (seed, list(files))
        assert data.class_names == sorted({sample.label for sample in samples} - {None}), seed
    assert len(refusals) <= (1 - LEAST_SHARE_OPENED) * len(seeds), refusals
