"""Images in batches of 64, as normalised float32 unless a row says otherwise."""

from functools import partial

import numpy as np
from torchvision import datasets, transforms

import peers
import unidata
from harness import main, record, running, why_failed
from peers import at_several_settings
from photos import generated_jpegs, photos_of, write_photos
from races import FILES, LATER, in_each_framework, race
from timing import mapped

CROP = ("random_resized_crop", "hflip")


def ours(folder, cache, framework, add_aug=("hflip",), **options):
    data = unidata.ImageDataset(folder, cache=cache).preprocess(224, 64, add_aug, **options)
    return data.loader(framework=framework, training=True)


def from_files_and_later(folder, setting, **options):
    return {
        **in_each_framework(partial(ours, folder, False, **options), FILES),
        **in_each_framework(partial(ours, folder, setting.scratch / "cache", **options), LATER),
    }


def file_peers(folder):
    return {
        **at_several_settings("torchvision v2", peers.torchvision_v2, folder),
        "Pillow's draft mode": partial(peers.pillow_draft, folder),
        "OpenCV on threads": partial(peers.opencv, folder),
        "DALI on the CPU": partial(peers.dali, folder),
        "SPDL": partial(peers.spdl, folder),
        "paddle.vision": partial(peers.paddle_vision, folder),
    }


def compare_pixels(work, folder, makers):
    """Without the flip and the shuffle, the first batches can be compared value by value."""
    own = unidata.ImageDataset(folder, cache=False).preprocess(224, 64).get_batch().images
    gaps = {}
    for name, make in makers.items():
        library = name.partition(", ")[0]
        if library in gaps:
            continue
        try:
            with running(name):
                theirs = np.asarray(next(iter(make(flip=0)))[0])
            gaps[library] = f"{(np.abs(theirs - own) * peers.STD[:, None, None]).mean():.1f}"
        except Exception as error:
            gaps[library] = why_failed(error)
    cell = ", ".join(f"{library} {gap}" for library, gap in gaps.items())
    record("pixels", {"work": work, "mean difference from our pixels, in grey levels": cell})


def resized(setting):
    folder = photos_of(setting)
    work = "JPEGs to 224 with a flip"
    compare_pixels(work, folder, file_peers(folder))
    at_224 = datasets.ImageFolder(folder, transforms.Resize((224, 224)))
    ffcv = partial(peers.ffcv, at_224, setting.scratch / "224.beton", "plain")
    converted = {
        "FFCV": ffcv,
        "a tensor in memory": lambda: mapped(
            lambda batch: (peers.normalised(*batch),), peers.bytes_in_memory(at_224)
        ),
    }
    own = from_files_and_later(folder, setting)
    targets = {FILES: 2, LATER: 6}
    race(
        "images",
        work,
        "images/s",
        setting.rounds,
        file_peers(folder),
        own,
        converted=converted,
        targets=targets,
    )

    as_bytes = {
        "FFCV": partial(ffcv, as_bytes=True),
        "a tensor in memory": partial(peers.bytes_in_memory, at_224),
    }
    own = in_each_framework(
        partial(ours, folder, setting.scratch / "cache", dtype="uint8", normalize=None), LATER
    )
    race("images", "the same as uint8", "images/s", setting.rounds, as_bytes, own, targets={LATER: 2})


def cropped(setting):
    folder = photos_of(setting)
    rivals = at_several_settings("torchvision v2", partial(peers.torchvision_v2, crop=True), folder)
    converted = {
        "FFCV": partial(peers.ffcv, datasets.ImageFolder(folder), setting.scratch / "whole.beton", "crop")
    }
    own = from_files_and_later(folder, setting, add_aug=CROP)
    work = "a random resized crop and a flip"
    race(
        "images",
        work,
        "images/s",
        setting.rounds,
        rivals,
        own,
        converted=converted,
        targets={FILES: 2, LATER: 2},
    )


def large(setting):
    """There are two batches, so that each of two workers has one."""
    folder = write_photos(setting.scratch / "large", generated_jpegs([(3000, 4000)] * 2, quality=85), 128)
    rivals = {
        "Pillow's draft mode": partial(peers.pillow_draft, folder),
        "OpenCV on threads at an eighth of the size": partial(peers.opencv, folder, is_reduced=True),
    }
    work = "generated 12-megapixel JPEGs to 224"
    compare_pixels(work, folder, rivals)
    own = in_each_framework(partial(ours, folder, False), FILES)
    race("images", work, "images/s", 1, rivals, own, targets={FILES: 2})


def small(setting):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (20_000, 32, 32, 3), np.uint8)
    labels = rng.integers(0, 10, len(images))
    samples = list(zip(images, labels.tolist(), strict=True))
    rivals = {
        "torchvision v2": partial(peers.torchvision_small, images[:5000], labels[:5000], peers.CORES),
        "whole batches on tensors": partial(peers.batched_on_tensors, images),
        "FFCV": partial(peers.ffcv, samples, setting.scratch / "32.beton", "shift"),
    }
    data = unidata.ImageDataset(images, labels).preprocess(batch_size=64, add_aug=["crop", "hflip"])
    own = in_each_framework(lambda framework: data.loader(framework=framework, training=True))
    work = "32 pixels in memory with a crop and a flip"
    race("images", work, "images/s", setting.rounds, rivals, own, targets={"": 2})


if __name__ == "__main__":
    main(__doc__, [resized, cropped, large, small])
