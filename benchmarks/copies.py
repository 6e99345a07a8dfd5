"""Finding edited copies of photos, beside imagededup and CleanVision, and the time for many small images."""

import itertools
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from harness import main, record, running, verdict, why_failed
from peers import CORES
from photos import jpegs_in, photo_like
from timing import in_fresh_process
from unidata import ImageDataset

MOST_PHOTOS = 1000


def cropped(image, rng):
    kept = rng.uniform(0.8, 1, 2) * image.size
    corner = rng.uniform(0, 1, 2) * (image.size - kept)
    return image.crop((*corner, *(corner + kept)))


def brightened(image, rng):
    """Made darker or brighter by 20% to 40%."""
    return ImageEnhance.Brightness(image).enhance(1 + rng.choice([-1, 1]) * rng.uniform(0.2, 0.4))


def turned(image, rng):
    return image.rotate(90 * rng.integers(1, 4), expand=True)


EDITS = {
    "resized": lambda image, rng: image.resize((image.width // 2, image.height // 2)),
    "mirrored": lambda image, rng: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned": turned,
    "brightened": brightened,
    "cropped": cropped,
    "all at once": lambda image, rng: brightened(turned(cropped(image, rng), rng), rng),
}


def photos(setting):
    if setting.photos:
        return [Image.open(path).convert("RGB") for path in jpegs_in(setting.photos)[:MOST_PHOTOS]]
    rng = np.random.default_rng(0)
    return [Image.fromarray(photo_like(rng, 240, 320)) for _ in range(600)]


def unidata_sets(folder):
    return [
        names
        for finding in ImageDataset(folder, cache=False).check()
        if finding.copies
        for names in finding.items
    ]


def imagededup_sets(folder, most_distance):
    from imagededup.methods import PHash

    found = PHash(verbose=False).find_duplicates(
        str(folder), max_distance_threshold=most_distance, num_enc_workers=CORES, num_dist_workers=CORES
    )
    return [[name, other] for name, others in found.items() for other in others]


def cleanvision_sets(folder):
    from cleanvision import Imagelab

    kinds = ("exact_duplicates", "near_duplicates")
    lab = Imagelab(str(folder), verbose=False)
    lab.find_issues({kind: {} for kind in kinds}, n_jobs=CORES, verbose=False)
    return [[Path(path).name for path in paths] for kind in kinds for paths in lab.info[kind]["sets"]]


FINDERS = {
    "unidata": unidata_sets,
    "imagededup's PHash, distance 10": partial(imagededup_sets, most_distance=10),
    "imagededup's PHash, distance 16": partial(imagededup_sets, most_distance=16),
    "CleanVision": cleanvision_sets,
}


def each_finder(folder, names, table):
    """The sets that each finds, and its seconds. A peer that fails gets its row here."""
    for name in names:
        start = time.perf_counter()
        try:
            with running(name):
                sets = FINDERS[name](folder)
        except Exception as error:
            if name == "unidata":
                raise
            record(table, {"tool": f"{name}: {why_failed(error)}"})
        else:
            yield name, sets, time.perf_counter() - start


def edited_photos(setting):
    """Each photo has one copy, so that none is found by way of another."""
    rng = np.random.default_rng(0)
    folder = setting.scratch / "edited"
    folder.mkdir()
    originals = photos(setting)
    edit_of = dict(zip(range(len(originals)), itertools.cycle(EDITS)))
    for number, photo in enumerate(originals):
        photo.save(folder / f"{number}.jpg", quality=95)
        EDITS[edit_of[number]](photo, rng).save(folder / f"{number}.copy.jpg", quality=80)

    for name, sets, seconds in each_finder(folder, FINDERS, "copies"):
        origins = ([int(file.partition(".")[0]) for file in files] for files in sets)
        pairs = {pair for numbers in origins for pair in itertools.combinations(sorted(numbers), 2)}
        shares = {
            edit: np.mean([(number, number) in pairs for number, own in edit_of.items() if own == edit])
            for edit in EDITS
        }
        others = sorted(pair for pair in pairs if pair[0] != pair[1])
        cells = {edit: f"{share:.0%}" for edit, share in shares.items()}
        record(
            "copies", {"tool": name, **cells, "other pairs": f"{len(others):,}", "time": f"{seconds:.1f} s"}
        )
        if name == "unidata":
            verdict("the least share found", min(shares.values()), 0.95)
            print(f"The other pairs, by the photos' numbers: {others}")


def write_small_images(folder, originals, count):
    """Each blends three random parts of the photos, so that it has their statistics but is no copy."""
    rng = np.random.default_rng(0)
    pixels = [np.asarray(photo.resize((96, 96))) for photo in originals]

    def part():
        side = rng.integers(24, 64)
        top, left = rng.integers(0, 96 - side, 2)
        window = pixels[rng.integers(len(pixels))][top : top + side, left : left + side]
        small = cv2.resize(window, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
        return (small - small.mean()) / (small.std() + 1)

    folder.mkdir()
    for number in range(count):
        blend = 128 + 30 * (part() + part() + part())
        cv2.imwrite(str(folder / f"{number}.jpg"), blend.clip(0, 255).astype(np.uint8))
    return folder


def small_images(setting):
    """imagededup compares every image with every other, so the peers are spared the larger set."""
    originals = photos(setting)

    def record_row(name, count, sets, cost):
        record(
            "copies time",
            {"tool": name, "images": f"{count:,}", "time": cost, "sets found": f"{len(sets):,}"},
        )

    folder = write_small_images(setting.scratch / "few", originals, 10_000)
    names = [name for name in FINDERS if "16" not in name]
    for name, sets, seconds in each_finder(folder, names, "copies time"):
        record_row(name, 10_000, {frozenset(files) for files in sets}, f"{seconds:.1f} s")
    run = in_fresh_process(unidata_sets, write_small_images(setting.scratch / "many", originals, 100_000))
    record_row("unidata", 100_000, run.result, str(run))
    verdict("a minute to our time", 60 / run.seconds, 1)


if __name__ == "__main__":
    main(__doc__, [edited_photos, small_images])
