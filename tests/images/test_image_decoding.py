import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile, ImageOps

from helpers import decoded, noise, write_images
from unidata import ImageDataset, vision


def distance(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(float) - other).mean()


@pytest.mark.parametrize(
    ("form", "mode"),
    [
        *[("JPEG", mode) for mode in ("RGB", "L", "CMYK")],
        *[("PNG", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")],
        *[("TIFF", mode) for mode in ("RGB", "CMYK", "1")],
        *[(form, "RGB") for form in ("WEBP", "BMP", "GIF", "PPM", "AVIF")],
    ],
)
def test_formats_go_by_content(tmp_path, form, mode):
    Image.fromarray(noise()).convert(mode).save(path := tmp_path / "picture.jpg", form)
    assert distance(decoded(path), np.asarray(Image.open(path).convert("RGB"))) < 0.1


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bits_are_scaled_by_their_depth(tmp_path, suffix):
    Image.fromarray(np.array([[300, 2000, 40000]], np.uint16)).save(path := tmp_path / f"grey.{suffix}")
    assert decoded(path)[0].tolist() == [[1] * 3, [8] * 3, [156] * 3]


def test_deep_tiffs_in_planes_or_inverted(tmp_path):
    planes = noise().transpose(2, 0, 1).astype(np.uint16) * 257
    tifffile.imwrite(tmp_path / "planes.tif", planes, photometric="rgb", planarconfig="separate")
    tifffile.imwrite(tmp_path / "inverted.tif", planes[0], photometric="miniswhite")
    assert np.array_equal(decoded(tmp_path / "planes.tif"), noise())
    assert np.array_equal(decoded(tmp_path / "inverted.tif")[..., 0], 255 - noise()[..., 0])


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(noise()).save(path := tmp_path / f"turned.{suffix}", exif=exif)
    with path.open("rb") as file:
        assert distance(decoded(path), np.asarray(ImageOps.exif_transpose(Image.open(file)))) < 0.1


DAMAGE = {
    "halved": lambda content: content[: len(content) // 2],
    "halved, with an end mark": lambda content: content[: len(content) // 2] + b"\xff\xd9",
    "empty": lambda content: b"",
    "a web page": lambda content: b"<html>404</html>",
}


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "gif", "tif"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named(tmp_path, monkeypatch, suffix, damage):
    # Some libraries set this for the whole process.
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", suffix in ("jpg", "png"))
    path = write_images(tmp_path, [f"1.{suffix}", f"2.{suffix}"], (64, 64)) / f"2.{suffix}"
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    with pytest.raises(ValueError, match=rf"2\.{suffix}.*on_error='skip'"):
        ImageDataset(tmp_path).get_batch()


def test_stray_bytes_in_a_jpeg_do_no_harm(tmp_path):
    path = write_images(tmp_path, ["1.jpg"]) / "1.jpg"
    clean = decoded(path)
    path.write_bytes(path.read_bytes()[:-2] + b"x" * 40 + b"\xff\xd9 and a trailer")
    assert distance(decoded(path), clean) < 0.1


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused(tmp_path):
    Image.new("1", (13_000, 13_000)).save(tmp_path / "huge.png")
    with pytest.raises(ValueError, match="above the limit"):
        decoded(tmp_path / "huge.png")


def test_skipping_happens_before_the_split_and_is_remembered(tmp_path, monkeypatch):
    root = write_images(tmp_path, ["a/1.jpg", "a/2.jpg", "b/1.jpg"])
    good = (root / "a/2.jpg").read_bytes()
    (root / "a/2.jpg").write_bytes(good[:-60])
    reads = []
    monkeypatch.setattr(
        vision, "read_rgb", lambda *a, read=vision.read_rgb, **k: reads.append(a) or read(*a, **k)
    )
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"2\.jpg"):
            data = ImageDataset(root, on_error="skip")
    assert len(reads) == 3 and list(data.skipped) == [str(root / "a/2.jpg")] == list(data.info["skipped"])
    assert data.get_batch().labels.tolist() == [0, 1]
    with pytest.raises(ValueError, match="max_skipped=0"):
        ImageDataset(root, on_error="skip", max_skipped=0)
    (root / "a/2.jpg").write_bytes(good)
    assert len(ImageDataset(root, on_error="skip")) == 3


def test_real_reference_jpegs(real_data):
    paths = sorted((real_data / "images/jpeg_reftest").rglob("*.jpg"))
    assert len(paths) == 12
    for path in paths:
        assert distance(decoded(path), np.asarray(Image.open(path.with_suffix(".png")).convert("RGB"))) < 1, (
            path
        )


def test_real_png_suite(real_data):
    paths = sorted((real_data / "images/pngsuite").glob("*.png"))
    assert len(paths) == 162
    for path in paths:
        expected = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)[..., ::-1]
        assert np.abs(decoded(path) - expected / (257 if expected.dtype == np.uint16 else 1)).max() <= 0.5, (
            path
        )


def test_real_orientations(real_data):
    pictures = [decoded(path) for path in sorted((real_data / "images/exif_orientation").glob("*.jpg"))]
    assert len(pictures) == 9 and all(distance(picture, pictures[1]) < 5 for picture in pictures)


def test_real_flowers(real_data):
    data = ImageDataset(real_data / "images/flower_photos")
    assert data.class_counts() == {
        "daisy": 127,
        "dandelion": 180,
        "roses": 129,
        "sunflowers": 140,
        "tulips": 160,
    }
    for path in data.paths:
        assert distance(vision.read_rgb(path), np.asarray(Image.open(path).convert("RGB"))) < 0.1, path
