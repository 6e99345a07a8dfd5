"""One pixel range for a dataset, and deep images at their full depth."""

import io
import pickle

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, ImageOps

import unidata
from helpers import decoded, noise, pixels, write_images
from unidata import DataError, ImageDataset, vision
from unidata.io import files
from unidata.plugin import Context

RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)


def write(folder, **images):
    """Each keyword is a file's name, with `_` for the dot."""
    folder.mkdir(exist_ok=True)
    for name, image in images.items():
        Image.fromarray(image).save(folder / name.replace("_", "."))
    return folder


def greys(data, **options):
    return np.array(pixels(data.reset_preprocessing().preprocess(normalize=None, **options)))[..., 0]


def floats(count=6, seed=0):
    return np.random.default_rng(seed).random((count, 8, 8), np.float32)


@pytest.mark.parametrize("name", ["a_png", "a_tif", "a_pgm"])
def test_sixteen_bits_reach_the_batch_from_the_file_and_from_the_cache(tmp_path, name):
    root = write(tmp_path / "data", **{name: RAMP})
    for _ in range(2):
        assert np.allclose(greys(ImageDataset(root))[0], RAMP / 65535, rtol=1e-6)
        assert np.allclose(greys(ImageDataset(root, pixel_range=(0, 4095)))[0], RAMP / 4095, rtol=1e-6)
    assert np.array_equal(greys(ImageDataset(root), dtype="uint8")[0], np.rint(RAMP / 257))


@pytest.mark.parametrize("source", ["files", "array", "items"])
def test_resizing_and_statistics_keep_the_depth(tmp_path, source):
    image = floats(1)[0].repeat(4, 0).repeat(4, 1) / 300  # less than one level of 8 bits
    sources = {"files": write(tmp_path / "data", a_tif=image), "array": image[None], "items": [image]}
    data = ImageDataset(sources[source])
    expected = np.asarray(Image.fromarray(image).resize((12, 12), Image.Resampling.BILINEAR))
    assert np.allclose(greys(data, image_size=12)[0], expected, atol=1e-7)
    data.reset_preprocessing().preprocess(normalize="fit")
    assert data.mean[0] == pytest.approx(image.mean(), 1e-4) and data.std[0] == pytest.approx(
        image.std(), 1e-3
    )


@pytest.mark.parametrize("name", [cls.name for cls in vision.STANDARD_AUGMENTATIONS])
def test_a_deep_image_is_augmented_as_its_eight_bit_twin_without_the_rounding(name):
    images = np.stack([noise(16, 16, seed) for seed in range(12)])

    def augmented(stack):
        data = ImageDataset(stack).preprocess(16, add_aug=name, normalize=None)
        return np.array(pixels(data, training=True)) * 255

    deep = augmented(images.astype(np.uint16) * 257)
    assert np.abs(deep - augmented(images)).max() < 1.5 and deep.min() >= 0 and deep.max() <= 255.001
    assert len(np.unique(augmented(images.astype(np.uint16)))) > 200


def test_callables_take_deep_images():
    import albumentations

    def augmented(transform):
        data = ImageDataset(RAMP[None]).preprocess(add_aug=transform, normalize=None)
        return pixels(data, training=True)[0][..., 0]

    assert np.allclose(augmented(albumentations.HorizontalFlip(p=1)), RAMP[:, ::-1] / 65535, atol=1e-7)
    assert np.allclose(augmented(ImageOps.mirror), np.rint(RAMP[:, ::-1] / 257) / 255)


@pytest.mark.parametrize("training", [False, True])
def test_a_sample_of_mixed_depths_does_not_depend_on_its_batch(tmp_path, training):
    root = write(tmp_path / "data", a_png=noise(), b_png=RAMP * 9, c_jpg=noise(), d_tif=floats(1)[0])
    data = ImageDataset(root).preprocess(10, add_aug=["rotate", "color_jitter"], interpolation="bicubic")
    alone, together = (pixels(data, batch_size=n, training=training, epoch=0) for n in (1, 4))
    assert np.array_equal(alone, together)


def test_neither_opening_nor_a_batch_reads_other_files(tmp_path, monkeypatch):
    root = write(tmp_path / "data", a_png=RAMP, b_tif=RAMP, c_png=RAMP)
    seen = []
    read_bytes, open_binary = files.read_bytes, files.open_binary
    monkeypatch.setattr(files, "read_bytes", lambda path: seen.append(path) or read_bytes(path))
    monkeypatch.setattr(files, "open_binary", lambda path: seen.append(path) or open_binary(path))
    data = ImageDataset(root).preprocess(batch_size=1)
    assert seen == []
    data.get_batch()
    assert seen == [str(root / "a.png")]


@pytest.mark.parametrize(
    ("images", "white"),
    [(floats(), 1), (floats() * 255, 255), ((floats() * 255).astype(np.int32), 255), (floats() > 0.5, 1)],
)
def test_a_range_that_alone_fits_is_taken(images, white):
    assert np.allclose(greys(ImageDataset(images)), images / white, atol=1e-6)


def overshooting():
    images = floats()
    images[3, 0, 0] = 1.02
    return images


@pytest.mark.parametrize("wrap", [np.asarray, torch.as_tensor, list])
@pytest.mark.parametrize(
    ("images", "right"),
    [
        (overshooting(), (0, 1)),
        (floats() * 2 - 1, (-1, 1)),
        ((floats() * 4095).astype(np.int64), (0, 4095)),
        (np.rint(floats() * 16), (0, 16)),
    ],
)
def test_a_doubtful_range_is_settled_by_one_of_the_choices(images, right, wrap):
    data = ImageDataset(wrap(images))
    assert data.info["inferred"]["pixel range"].startswith("not settled")
    with pytest.raises(DataError, match="pixel_range=") as error:
        data.get_batch()
    assert {"pixel_range": right} in error.value.choices
    expected = ((images - right[0]) / (right[1] - right[0])).clip(0, 1)
    assert np.allclose(greys(ImageDataset(wrap(images), pixel_range=right)), expected, atol=1e-6)


def test_float_files_share_one_range(tmp_path):
    root = write(tmp_path / "data", **{f"{n:03}_tif": np.full((4, 4), n, np.float32) for n in (2, 200)})
    assert ImageDataset(root).info["inferred"]["pixel range"] == "0 to 255"
    assert np.allclose(greys(ImageDataset(root))[:, 0, 0], [2 / 255, 200 / 255])
    write(root, **{"001_tif": np.ones((4, 4), np.float32)})
    with pytest.raises(DataError, match="some end at 1"):
        ImageDataset(root).get_batch()
    assert [finding.code for finding in ImageDataset(root).check()] == ["pixels"]
    assert np.allclose(greys(ImageDataset(root, pixel_range=(0, 200)))[:, 0, 0], [0.005, 0.01, 1])


def test_an_item_outside_the_range_of_the_others_is_an_error():
    items = list(floats(200))
    items[1] = items[1] * 255
    with pytest.raises(DataError, match="the other images is 0 to 1"):
        ImageDataset(items).get_batch()


def test_new_data_is_read_with_the_saved_range(tmp_path):
    state, dark = tmp_path / "state.json", floats(1)
    ImageDataset(floats() * 255).save_state(state)
    new = ImageDataset(dark).load_state(state, split=False)
    for data in (
        new,
        pickle.loads(pickle.dumps(new)),
        ImageDataset(dark).select([0]).load_state(state, split=False),
    ):
        assert np.allclose(greys(data), dark / 255)
    with pytest.raises(DataError, match="the saved state is 0 to 255"):
        ImageDataset(dark * 4000).load_state(state, split=False)
    assert np.allclose(greys(ImageDataset(dark, pixel_range=(0, 1)).load_state(state, split=False)), dark)

    ImageDataset(RAMP[None], pixel_range=(0, 4095)).save_state(state)
    new = ImageDataset(write(tmp_path / "new", a_png=RAMP)).load_state(state, split=False)
    assert np.allclose(greys(new)[0], RAMP / 4095)


def test_the_parts_of_a_concatenation_keep_their_ranges():
    images = floats()
    whole = unidata.concat([ImageDataset(images), ImageDataset(images * 255)])
    assert np.allclose(greys(whole), np.concatenate([images, images]), atol=1e-6)
    assert whole.info["inferred"]["pixel range"] == "0 to 1 + 0 to 255"


def test_state_files_know_a_deep_array_by_its_eight_bits():
    images = np.stack([noise(seed=seed) for seed in range(3)])
    for deep in (images / 255, images.astype(np.uint16) * 257, images.astype(np.int64)):
        assert ImageDataset(deep).identity() == ImageDataset(images).identity()


@pytest.mark.parametrize("value", [(1, 0), 4095, "12", (0, np.inf), (0, 1, 2)])
def test_a_wrong_range_is_refused(value):
    with pytest.raises(ValueError, match="is not valid"):
        ImageDataset(floats(), pixel_range=value)


def test_a_range_does_not_apply_to_eight_bits(tmp_path):
    for source in (noise()[None], [noise()], write_images(tmp_path, ["1.png", "2.jpg"])):
        with pytest.raises(ValueError, match="does not apply"):
            ImageDataset(source, pixel_range=(0, 4095))


def test_nan_is_an_error():
    images = floats()
    images[4, 0, 0] = np.nan
    for options in ({}, {"pixel_range": (0, 1)}):
        with pytest.raises(DataError, match="NaN"):
            ImageDataset(images, **options).get_batch()


def test_check_finds_twelve_bits_in_sixteen_and_no_false_copies():
    images = (floats(20) * 200).astype(np.uint16).repeat(4, 1).repeat(4, 2)
    assert [finding.code for finding in ImageDataset(images).check()] == ["dark"]
    assert not ImageDataset(images, pixel_range=(0, 200)).check()


@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
def test_a_tiff_of_three_bands_as_gdal_writes_it(tmp_path, dtype, planes):
    bands = noise().astype(dtype) * dtype(257 if dtype == np.uint16 else 1)
    bands = bands if planes == "contig" else bands.transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "a.tif", bands, photometric="minisblack", planarconfig=planes)
    assert np.array_equal(decoded(tmp_path / "a.tif"), noise())


def test_a_tiff_of_many_bands_is_refused(tmp_path):
    bands = np.zeros((8, 8, 13), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", bands, photometric="minisblack", planarconfig="contig")
    with pytest.raises(DataError, match="13 bands"):
        decoded(tmp_path / "a.tif")


def test_a_jpeg_with_a_bad_icc_marker(tmp_path):
    file = io.BytesIO()
    Image.fromarray(noise()).save(file, "JPEG", icc_profile=b"x" * 40)
    (tmp_path / "a.jpg").write_bytes(file.getvalue().replace(b"ICC_PROFILE\0\1\1", b"ICC_PROFILE\0\3\1"))
    assert np.array_equal(decoded(tmp_path / "a.jpg"), np.asarray(Image.open(file)))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_a_pillow_image_is_turned_once(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(noise()).save(
        file := io.BytesIO(), Image.registered_extensions()[f".{suffix}"], exif=exif
    )
    turned = ImageOps.exif_transpose(Image.open(file))
    for image in (Image.open(file), Image.open(file).convert("RGB"), turned):
        assert np.array_equal(pixels(ImageDataset([image]).preprocess(dtype="uint8"))[0], turned)


@pytest.mark.parametrize("step", [vision.Rotate(), vision.Blur(sigma=(1, 2), p=1)])
def test_two_hundred_channels_are_augmented_alike(step):
    class Bands(unidata.BaseDataset):
        def __len__(self):
            return 1

        def read(self, indices, context: Context):
            image = noise()[..., :1].repeat(200, axis=2)
            return vision.Pipeline([step], None, "bilinear", [1] * 200, [0] * 200, "float32")(
                [image], context
            )

    (bands,) = next(iter(Bands().loader(training=True)))
    assert np.abs(bands - bands[0]).max() <= 1 and not np.array_equal(bands[0], noise()[..., 0])
