"""The real image loaders at their best settings. Each yields normalised float32 NCHW batches of 64.

A maker raises ImportError if its package is absent. `flip=0` also turns shuffling off, to compare outputs.
"""

import itertools
import logging
from pathlib import Path

import numpy as np
import torch
from torchvision import datasets
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

from unidata.parallel.cores import default_threads

MEAN, STD = np.array([0.485, 0.456, 0.406]) * 255, np.array([0.229, 0.224, 0.225]) * 255
CORES, BATCH, SIDE = default_threads(), 64, 224
_MEAN, _STD = (torch.tensor(values, dtype=torch.float32).view(3, 1, 1) for values in (MEAN, STD))


class Passes:
    def __init__(self, one_pass):
        self.one_pass = one_pass

    def __iter__(self):
        return iter(self.one_pass())


def normalised(images):
    """Once for the batch, in the caller, which beats sending floats from workers."""
    return images.to(torch.float32, memory_format=torch.contiguous_format).sub_(_MEAN).div_(_STD)


def _read(path):
    return decode_image(path, ImageReadMode.RGB)


def _stock(dataset, shuffle, workers=CORES):
    loader = torch.utils.data.DataLoader(
        dataset, BATCH, shuffle, num_workers=workers, persistent_workers=workers > 0
    )
    return Passes(lambda: ((normalised(images), labels) for images, labels in loader))


def torchvision_v2(folder, flip=0.5, crop=False):
    first = v2.RandomResizedCrop(SIDE) if crop else v2.Resize((SIDE, SIDE))
    return _stock(
        datasets.ImageFolder(folder, v2.Compose([first, v2.RandomHorizontalFlip(flip)]), loader=_read),
        flip > 0,
    )


class _InMemory(torch.utils.data.Dataset):
    def __init__(self, images, labels):
        self.images, self.labels = torch.from_numpy(images).permute(0, 3, 1, 2).contiguous(), labels.tolist()
        self.steps = v2.Compose([v2.RandomCrop(32, 4), v2.RandomHorizontalFlip()])

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.steps(self.images[index]), self.labels[index]


def torchvision_small(images, labels):
    return _stock(_InMemory(images, labels), True)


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


def ffcv(dataset, file: Path, work, flip=0.5):
    """FFCV's raw format, written beforehand and not timed. `work` is "plain", "crop" or "shift"."""
    from ffcv import transforms
    from ffcv.fields import IntField, RGBImageField, decoders
    from ffcv.loader import Loader, OrderOption
    from ffcv.writer import DatasetWriter

    if not file.exists():
        fields = {"image": RGBImageField(write_mode="raw"), "label": IntField()}
        DatasetWriter(str(file), fields, num_workers=CORES).from_indexed_dataset(dataset)
    steps = [
        decoders.RandomResizedCropRGBImageDecoder((SIDE, SIDE))
        if work == "crop"
        else decoders.SimpleRGBImageDecoder()
    ]
    steps += [transforms.RandomTranslate(4)] * (work == "shift") + [transforms.RandomHorizontalFlip(flip)]
    # Channels stay last in memory, which spares it the transposition that the others do.
    steps += [
        transforms.NormalizeImage(MEAN, STD, np.float32),
        transforms.ToTensor(),
        transforms.ToTorchImage(),
    ]
    pipelines = {"image": steps, "label": [decoders.IntDecoder(), transforms.ToTensor()]}
    order = OrderOption.RANDOM if flip else OrderOption.SEQUENTIAL
    return Loader(str(file), BATCH, num_workers=CORES, order=order, os_cache=True, pipelines=pipelines)


def decoding_alone(folder):
    import simplejpeg

    from unidata.parallel.threads import thread_map

    contents = [Path(path).read_bytes() for path, _ in datasets.ImageFolder(folder).samples]
    return Passes(
        lambda: ([[None]] for _ in thread_map(lambda one: simplejpeg.decode_jpeg(one).shape, contents, CORES))
    )


def writing_alone(steps, side=SIDE):
    """Filling as many recycled batches as a loader has under way."""
    from unidata.parallel.threads import thread_map

    buffers = [np.ones((BATCH, 3, side, side), np.float32) for _ in range(CORES + 3)]
    jobs = list(itertools.islice(itertools.cycle(buffers), steps))
    return Passes(lambda: thread_map(lambda buffer: (buffer.fill(0.5), (buffer,))[1], jobs, CORES))
