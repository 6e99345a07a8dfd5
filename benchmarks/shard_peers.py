"""WebDataset, `datasets` and LitData, each with a random resized crop and a flip.

They decode with torchvision, and send uint8 from persistent workers.
"""

import torch
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

from peers import BATCH, SIDE, normalised
from timing import Passes

_STEPS = v2.Compose([v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip()])
_SHUFFLE_BUFFER = 1000


def _pixels(content):
    return _STEPS(decode_image(torch.frombuffer(bytearray(content), dtype=torch.uint8), ImageReadMode.RGB))


def _passes(loader):
    return Passes(lambda: ((normalised(batch["image"]), batch["label"]) for batch in loader))


def _stock(dataset, workers, **options):
    return _passes(
        torch.utils.data.DataLoader(dataset, BATCH, num_workers=workers, persistent_workers=True, **options)
    )


def web_dataset(urls, workers):
    import webdataset

    samples = webdataset.WebDataset(urls, shardshuffle=len(urls)).shuffle(_SHUFFLE_BUFFER, initial=BATCH)
    return _stock(
        samples.map(lambda sample: {"image": _pixels(sample["jpg"]), "label": int(sample["cls"])}), workers
    )


def hugging_face(dataset, workers):
    """A `Dataset` that was converted beforehand."""
    import datasets

    def decoded(rows):
        return {"image": [_pixels(cell["bytes"]) for cell in rows["image"]], "label": rows["label"]}

    return _stock(
        dataset.cast_column("image", datasets.Image(decode=False)).with_transform(decoded),
        workers,
        shuffle=True,
    )


def hugging_face_stream(urls, workers):
    import datasets

    rows = datasets.load_dataset("parquet", data_files=urls, split="train", streaming=True)
    rows = rows.cast_column("image", datasets.Image(decode=False)).shuffle(buffer_size=_SHUFFLE_BUFFER)
    return _stock(rows.map(lambda row: {"image": _pixels(row["image"]["bytes"])}), workers)


def _as_lit_sample(sample):
    path, label = sample
    return {"image": path.read_bytes(), "label": label}


def write_litdata(samples, folder, chunk_bytes):
    import litdata

    litdata.optimize(
        _as_lit_sample, samples, str(folder), chunk_bytes=chunk_bytes, num_workers=1, start_method="fork"
    )


def _of_lit_sample(sample):
    return {"image": _pixels(sample["image"]), "label": sample["label"]}


def lit_data(folder, cache, workers):
    import litdata

    # The test server has no TLS, and LitData has no setting for that.
    litdata.streaming.downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = "true"
    samples = litdata.StreamingDataset(folder, cache_dir=cache(), shuffle=True, transform=_of_lit_sample)
    return _passes(
        litdata.StreamingDataLoader(samples, batch_size=BATCH, num_workers=workers, persistent_workers=True)
    )
