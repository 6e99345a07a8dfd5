"""The real image loaders at their best settings. Each yields normalised float32 NCHW batches of 64.

`flip=0` also turns shuffling off, to compare outputs.
"""

import itertools
import logging
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from torchvision import datasets
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

from timing import Passes, mapped
from unidata.parallel.cores import default_threads

MEAN, STD = np.array([0.485, 0.456, 0.406]) * 255, np.array([0.229, 0.224, 0.225]) * 255
CORES, BATCH, SIDE = default_threads(), 64, 224
_LEAST_DRAFT_SIDE = 360
_LEAST_PAGE_BYTES = 1 << 23
_MEAN, _STD = (torch.tensor(values, dtype=torch.float32).view(3, 1, 1) for values in (MEAN, STD))


def normalised(images):
    """Once for the batch, in the caller, which beats sending floats from workers."""
    return images.to(torch.float32, memory_format=torch.contiguous_format).sub_(_MEAN).div_(_STD)


def _read(path):
    return decode_image(path, ImageReadMode.RGB)


def at_several_settings(name, make, *arguments):
    """The makers of a peer with a worker for each core, and with two."""
    return {
        f"{name}, {workers} workers": partial(make, *arguments, workers=workers)
        for workers in (CORES, 2 * CORES)
    }


def _stock(dataset, shuffle, workers):
    loader = torch.utils.data.DataLoader(
        dataset, BATCH, shuffle, num_workers=workers, persistent_workers=True
    )
    return mapped(lambda batch: (normalised(batch[0]), batch[1]), loader)


def torchvision_v2(folder, flip=0.5, crop=False, workers=CORES):
    first = v2.RandomResizedCrop(SIDE) if crop else v2.Resize((SIDE, SIDE))
    steps = v2.Compose([first, v2.RandomHorizontalFlip(flip)])
    return _stock(datasets.ImageFolder(folder, steps, loader=_read), flip > 0, workers)


def _drafted(path):
    """The decoder shrinks a large JPEG, but leaves enough pixels to antialias."""
    image = Image.open(path)
    image.draft("RGB", (_LEAST_DRAFT_SIDE, _LEAST_DRAFT_SIDE))
    return image.convert("RGB")


def pillow_draft(folder, flip=0.5, workers=CORES):
    steps = v2.Compose([v2.PILToTensor(), v2.Resize((SIDE, SIDE)), v2.RandomHorizontalFlip(flip)])
    return _stock(datasets.ImageFolder(folder, steps, loader=_drafted), flip > 0, workers)


def opencv(folder, flip=0.5, is_reduced=False):
    """On threads, as OpenCV releases the GIL. INTER_AREA is its only filter that antialiases."""
    paths = [path for path, _ in datasets.ImageFolder(folder).samples]
    cv2.setNumThreads(0)

    def read(path):
        image = cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_8 if is_reduced else cv2.IMREAD_COLOR)
        image = cv2.cvtColor(cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)
        return cv2.flip(image, 1) if random.random() < flip else image

    def one_pass():
        order = random.sample(paths, len(paths)) if flip else paths
        with ThreadPoolExecutor(CORES) as pool:
            for images in itertools.batched(pool.map(read, order), BATCH, strict=False):
                yield (normalised(torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)),)

    return Passes(one_pass)


class _InMemory(torch.utils.data.Dataset):
    def __init__(self, images, labels):
        self.images, self.labels = torch.from_numpy(images).permute(0, 3, 1, 2).contiguous(), labels.tolist()
        self.steps = v2.Compose([v2.RandomCrop(32, 4), v2.RandomHorizontalFlip()])

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.steps(self.images[index]), self.labels[index]


def torchvision_small(images, labels, workers):
    return _stock(_InMemory(images, labels), True, workers)


def dali(folder, flip=0.5):
    from nvidia.dali import fn, pipeline_def, types

    @pipeline_def(batch_size=BATCH, num_threads=CORES, device_id=None)
    def graph():
        files, labels = fn.readers.file(
            file_root=str(folder), random_shuffle=flip > 0, initial_fill=64, name="files"
        )
        images = fn.resize(
            fn.decoders.image(files, device="cpu"), size=(SIDE, SIDE), interp_type=types.INTERP_LINEAR
        )
        mirror = fn.random.coin_flip(probability=flip)
        return fn.crop_mirror_normalize(images, mean=MEAN.tolist(), std=STD.tolist(), mirror=mirror), labels

    (pipeline := graph()).build()
    steps = pipeline.epoch_size("files") // BATCH
    return Passes(
        lambda: ([torch.from_numpy(out.as_array()) for out in pipeline.run()] for _ in range(steps))
    )


def spdl(folder, flip=0.5):
    import spdl.io
    from spdl.pipeline import PipelineBuilder

    logging.getLogger("spdl").setLevel(logging.WARNING)
    paths = [path for path, _ in datasets.ImageFolder(folder).samples]
    filters = spdl.io.get_video_filter_desc(
        scale_width=SIDE, scale_height=SIDE, scale_mode=None, scale_algo="bilinear"
    )

    def load(batch):
        images = spdl.io.to_torch(
            spdl.io.load_image_batch(batch, width=None, height=None, filter_desc=filters)
        )
        images, mirrored = images.permute(0, 3, 1, 2), torch.rand(len(batch)) < flip
        images[mirrored] = images[mirrored].flip(3)
        return (normalised(images),)

    def one_pass():
        order = np.random.permutation(paths).tolist() if flip else paths
        builder = (
            PipelineBuilder()
            .add_source(order)
            .aggregate(BATCH)
            .pipe(load, concurrency=CORES, output_order="input")
        )
        pipeline = builder.add_sink(2).build(num_threads=CORES)
        with pipeline.auto_stop():
            yield from pipeline

    return Passes(one_pass)


def paddle_vision(folder, flip=0.5):
    import paddle
    from paddle.vision import transforms

    steps = transforms.Compose(
        [transforms.Resize((SIDE, SIDE)), transforms.RandomHorizontalFlip(flip), np.asarray]
    )
    dataset = paddle.vision.DatasetFolder(str(folder), transform=steps)
    loader = paddle.io.DataLoader(dataset, batch_size=BATCH, shuffle=flip > 0, num_workers=CORES)
    return Passes(
        lambda: ((normalised(torch.from_dlpack(images).permute(0, 3, 1, 2)),) for images, _ in loader)
    )


def ffcv(dataset, file: Path, work, as_bytes=False):
    """FFCV's raw format, written beforehand and not timed. `work` is "plain", "crop" or "shift"."""
    from ffcv import transforms
    from ffcv.fields import IntField, RGBImageField, decoders
    from ffcv.loader import Loader, OrderOption
    from ffcv.writer import DatasetWriter

    if not file.exists():
        fields = {"image": RGBImageField(write_mode="raw"), "label": IntField()}
        # Its writer waits for ever for an image that is larger than a page.
        largest = max(np.asarray(image).nbytes for image, _ in dataset)
        page_size = max(1 << largest.bit_length(), _LEAST_PAGE_BYTES)
        DatasetWriter(str(file), fields, page_size, num_workers=CORES).from_indexed_dataset(dataset)
    steps = [
        decoders.RandomResizedCropRGBImageDecoder((SIDE, SIDE))
        if work == "crop"
        else decoders.SimpleRGBImageDecoder()
    ]
    if work == "shift":
        steps.append(transforms.RandomTranslate(4))
    steps.append(transforms.RandomHorizontalFlip())
    if not as_bytes:
        steps.append(transforms.NormalizeImage(MEAN, STD, np.float32))
    # Channels stay last in memory, which spares it the transposition that the others do.
    steps += [transforms.ToTensor(), transforms.ToTorchImage()]
    pipelines = {"image": steps, "label": [decoders.IntDecoder(), transforms.ToTensor()]}
    return Loader(
        str(file), BATCH, num_workers=CORES, order=OrderOption.RANDOM, os_cache=True, pipelines=pipelines
    )


def _half_mirrored(batch):
    is_mirrored = torch.rand(len(batch)) < 0.5
    batch[is_mirrored] = batch[is_mirrored].flip(3)
    return batch


def batched_on_tensors(images):
    """A whole batch of small images is cropped and flipped at once, with no loader around it."""
    padded = torch.nn.functional.pad(torch.from_numpy(images), (0, 0, 4, 4, 4, 4))
    windows = padded.unfold(1, 32, 1).unfold(2, 32, 1)

    def batch_of(rows):
        tops, lefts = torch.randint(9, (2, len(rows)))
        return (normalised(_half_mirrored(windows[rows, tops, lefts])),)

    return Passes(lambda: map(batch_of, torch.randperm(len(images)).split(BATCH)))


def bytes_in_memory(dataset):
    """Resized once into one tensor, from which each batch is taken and flipped."""
    images = torch.from_numpy(np.stack([image for image, _ in dataset])).permute(0, 3, 1, 2).contiguous()

    def batch_of(rows):
        return (_half_mirrored(images[rows]),)

    return Passes(lambda: map(batch_of, torch.randperm(len(images)).split(BATCH)))
