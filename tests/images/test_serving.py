"""`transform` and `load_transform` give validation's bytes."""

import io
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import unidata
import unidata.torch
from helpers import photo, save, write_photos
from unidata import ImageDataset


@pytest.mark.parametrize(
    "options",
    [
        {"recipe": "torchvision"},
        {"image_size": 40, "resize": "pad", "normalize": "fit", "channels": 1, "channels_last": True},
        {
            "image_size": (20, 30),
            "dtype": "uint8",
            "add_aug": lambda image: image,
            "views": [[], [lambda image: image]],
        },
    ],
)
def test_each_form_of_an_image_gets_validations_bytes(tmp_path, options):
    data = ImageDataset(write_photos(tmp_path / "photos"), cache=False).shuffle_split().preprocess(**options)
    data.save_state(tmp_path / "state.json")
    expected = data.get_batch("validation").images
    paths = [shutil.copy(data.paths[index], tmp_path) for index in data.validation_indices]
    shutil.rmtree(tmp_path / "photos")
    loaded = unidata.load_transform(tmp_path / "state.json")
    assert loaded.class_names == ["a", "b", "c"]
    for transform in (data.transform, loaded, pickle.loads(pickle.dumps(loaded))):
        path = paths[0]
        array = np.array(Image.open(path))
        for form in (
            path,
            Path(path),
            Path(path).read_bytes(),
            io.BytesIO(Path(path).read_bytes()),
            Image.open(path),
            array,
            torch.tensor(array).permute(2, 0, 1),
        ):
            result = transform(form)
            assert result.dtype == expected.dtype and np.array_equal(result, expected[0])
        assert np.array_equal(transform(paths), expected)


def test_large_turned_and_deep_files(tmp_path, cache_folder):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(tmp_path / "photos/large.jpg", photo(2400, 3600), exif=exif)
    save(tmp_path / "photos/deep.png", photo()[..., 0] * np.uint16(16))
    save(tmp_path / "photos/float.tif", photo()[..., 0] * np.float32(16))
    data = ImageDataset(tmp_path / "photos", pixel_range=(0, 4095), cache=False).preprocess(64)
    data.save_state(tmp_path / "state.json")
    transform = unidata.load_transform(tmp_path / "state.json")
    for index, expected in enumerate(data.get_batch().images):
        assert np.array_equal(transform(Path(data.paths[index]).read_bytes()), expected)
    assert not cache_folder.exists() or not any(cache_folder.iterdir())


def test_tensors_and_class_weights_are_the_frameworks(tmp_path, paddle):
    data = ImageDataset(write_photos(tmp_path / "photos", 4)).preprocess(8)
    data.save_state(tmp_path / "state.json")
    assert isinstance(unidata.torch.load_transform(tmp_path / "state.json")(photo()), torch.Tensor)
    losses = []
    for library in (torch, paddle):
        data.framework = library.__name__
        assert isinstance(data.transform(photo()), library.Tensor)
        scores = library.log(library.arange(1, 13).reshape([4, 3]) / 1.0)
        losses.append(
            float(library.nn.CrossEntropyLoss(weight=data.class_weights)(scores, data.get_batch().labels))
        )
    weights, chances = np.array([2, 2, 4, 4]) / 3, np.array([1 / 6, 4 / 15, 8 / 24, 12 / 33])
    assert np.allclose(losses, np.average(-np.log(chances), weights=weights))


def test_what_cannot_be_served(tmp_path):
    transform = ImageDataset(photo()[None]).preprocess(8).transform
    with pytest.raises(unidata.DataError, match="<7 bytes>"):
        transform(b"no JPEG")
    with pytest.raises(unidata.DataError, match=r"absent\.jpg"):
        transform(tmp_path / "absent.jpg")
    with pytest.raises(unidata.DataError, match="leave normalising"):
        transform(photo() / 50 - 2)
    with pytest.raises(unidata.DataError, match="floats from 0 to 1"):
        transform(photo() / 1.0)
    dark = np.ones((8, 8, 3), np.uint8)
    assert np.array_equal(transform(dark.astype(int)), transform(dark))
    assert np.allclose(transform(dark / 255), transform(dark), atol=1e-6)
    with pytest.raises(ValueError, match="at least one image"):
        transform([])
    unidata.ArrayDataset(np.zeros(4)).save_state(tmp_path / "state.json")
    with pytest.raises(TypeError, match="load_state"):
        unidata.load_transform(tmp_path / "state.json")
