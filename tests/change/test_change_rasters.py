"""Reading files with rasterio: formats, stores, damage, and what a file must not reach."""

import io
import re
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import rasterio
from change_trees import refusal
from PIL import Image

import unidata
from geo_files import blobs, grid, land, scene_of, write, write_pair
from unidata import ChangeDataset, vision
from unidata.vision import png, rasters

TILED = {"tiled": True, "blockxsize": 64, "blockysize": 64, "compress": "deflate"}


@pytest.fixture
def by_window(monkeypatch):
    monkeypatch.setattr(rasters.scenes, "_WHOLE_UP_TO", 0)
    monkeypatch.setattr(rasters.scenes, "_BLOCK_SIDE", 64)


class RangeHandler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        path = Path(self.translate_path(self.path))
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if self.server.fails:
            return self.send_error(403)
        if not wanted or not path.is_file():
            return super().do_GET()
        content = path.read_bytes()[int(wanted[1]) : int(wanted[2]) + 1]
        self.server.sent += len(content)
        self.send_response(206)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        return self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(RangeHandler, directory=tmp_path)) as running:
        running.asked, running.sent, running.fails = [], 0, False
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield running
        running.shutdown()


def test_jpeg_2000(tmp_path, by_window):
    pixels = land(200, 300, "u2") * 30
    for date in "AB":
        write(
            tmp_path / date / "a.jp2",
            pixels,
            driver="JP2OpenJPEG",
            reversible="YES",
            quality=100,
            blockxsize=64,
            blockysize=64,
        )
    data = ChangeDataset(tmp_path, 50)
    assert (
        np.array_equal(scene_of(data, "after"), pixels)
        and "32633" in data.info["inferred"]["coordinate systems"]
    )


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_windows_of_a_zipped_scene_on_many_threads(tmp_path, by_window, monkeypatch, compression):
    monkeypatch.setattr("unidata.io.storage.archives._MOST_INFLATED_AGAIN", 100_000)
    root = write_pair(tmp_path / "data", land(400, 500), land(400, 500, seed=1), blobs(400, 500), **TILED)
    with zipfile.ZipFile(tmp_path / "data.zip", "w", compression) as archive:
        for path in root.rglob("*.tif"):
            archive.write(path, path.relative_to(root))
    zipped, plain = (ChangeDataset(source, 40, cache=False) for source in (tmp_path / "data.zip", root))
    for found, expected in zip(zipped.loader(threads=8), plain.loader(threads=8), strict=True):
        assert all(map(np.array_equal, found, expected))


def test_a_window_of_a_remote_scene_fetches_little(tmp_path, by_window, server):
    pixels = land(1000, 1200)
    write_pair(tmp_path, pixels, **TILED)
    data = ChangeDataset((f"{server.url}/A/a.tif", f"{server.url}/B/a.tif"), 64, cache=False)
    batch = data.preprocess(batch_size=1, normalize=None).get_batch()
    assert np.allclose(255 * batch.after[0].transpose(1, 2, 0), pixels[:64, :64], atol=1e-3)
    assert server.sent < (tmp_path / "A/a.tif").stat().st_size / 10

    server.fails = True
    with pytest.raises(vision.UnreadableImageError) as caught:
        list(data.data_loader)
    assert caught.value.is_passing
    server.fails = False
    assert sum(len(batch.mask) for batch in data.loader(batch_size=32, threads=8)) == len(data)


def virtual_raster(source):
    band = f"<SimpleSource><SourceFilename>{source}</SourceFilename></SimpleSource>"
    flags = '<Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata>'
    bands = f'<VRTRasterBand dataType="Byte" band="1">{band}</VRTRasterBand>'
    return f'<VRTDataset rasterXSize="128" rasterYSize="96">{flags}{bands}</VRTDataset>'


@pytest.mark.parametrize("name", ["a.tif", "a.tif.msk", "a.tif.ovr"])
def test_a_file_reaches_no_other_file_or_address(tmp_path, server, name):
    write(tmp_path / "secret.tif", land(bands=1))
    root = write_pair(tmp_path / "data", land(bands=1))
    (root / "A" / name).write_text(virtual_raster(f"/vsicurl/{server.url}/secret.tif"))
    try:
        ChangeDataset(root, 32).preprocess(16).get_batch()
    except unidata.DataError as error:
        assert name in str(error)
    else:
        assert name.endswith(".ovr")
    assert not server.asked


def test_nothing_is_written_beside_the_files(tmp_path):
    root = write_pair(tmp_path, land(), mask=blobs(), nodata=0)
    before = sorted(root.rglob("*"))
    ChangeDataset(root, 32).preprocess(normalize="fit").check()
    assert sorted(root.rglob("*")) == before


@pytest.mark.parametrize("layout", [{}, TILED, {"tiled": True}, {"compress": "lzw"}, {"compress": "jpeg"}])
def test_a_file_that_is_cut_short_is_an_error(tmp_path, by_window, layout):
    root = write_pair(tmp_path, land(300, 300), **layout)
    content = (root / "B/a.tif").read_bytes()
    (root / "B/a.tif").write_bytes(content[: len(content) // 2])
    with pytest.raises(unidata.DataError, match=r"B/a\.tif"):
        list(ChangeDataset(root, 64).data_loader)


def test_complex_values_are_refused(tmp_path):
    assert "amplitude" in str(refusal(write_pair(tmp_path, land().astype(np.complex64))))


def test_overviews_are_not_bands(tmp_path):
    root = write_pair(tmp_path, land(), transform=grid(5, 5))
    with rasterio.open(root / "A/a.tif", "r+") as file:
        file.build_overviews([2, 4])
    assert np.allclose(scene_of(ChangeDataset(root), "before"), land(), atol=1e-3)


@pytest.mark.parametrize("bands", [1, 2, 3, 4])
@pytest.mark.parametrize("method", ["NONE", "SUB", "UP", "AVG", "PAETH", "ALL"])
def test_a_png_is_decoded_as_pillow_does(monkeypatch, bands, method):
    pixels = np.random.default_rng(bands).integers(0, 256, (67, 93, bands), np.uint8).squeeze()
    content = imagecodecs.png_encode(pixels, filter=imagecodecs.PNG.FILTER[method])
    monkeypatch.setattr(imagecodecs, "png_decode", None)
    assert np.array_equal(png.decode(content), np.asarray(Image.open(io.BytesIO(content))))


def test_a_damaged_png_gives_libpngs_result_or_error():
    rng = np.random.default_rng(0)
    content = imagecodecs.png_encode(land())
    for place in [*range(8, 60), *rng.integers(60, len(content), 60)]:
        for damaged in (
            content[:place],
            content[:place] + bytes([content[place] ^ 16]) + content[place + 1 :],
        ):
            outcomes = []
            for decode in (png.decode, imagecodecs.png_decode):
                try:
                    outcomes.append(decode(damaged).tobytes())
                except (ValueError, imagecodecs.PngError):
                    outcomes.append(None)
            assert outcomes[0] == outcomes[1]


def test_the_png_suite(real_data, monkeypatch):
    monkeypatch.setattr(png, "_LEAST_BYTES", 0)
    for path in (real_data / "images/pngsuite").glob("*.png"):
        assert np.array_equal(png.decode(path.read_bytes()), imagecodecs.png_decode(path.read_bytes())), path


def described(path, names, offset=0):
    with rasterio.open(write(path, land(dtype="u2")), "r+") as file:
        file.descriptions, file.offsets = names, [offset] * 3
    return path


def test_the_tags_of_bands(tmp_path):
    before = described(tmp_path / "before.tif", ["red", "green", "blue"])
    assert "one order" in str(refusal((before, described(tmp_path / "a.tif", ["blue", "green", "red"]))))
    data = ChangeDataset(
        (before, described(tmp_path / "b.tif", ["red", "green", "blue"], -1000)), bands=["blue"]
    )
    assert np.array_equal(scene_of(data, "after")[..., 0], land()[..., 2])
    assert [finding.code for finding in data.check().errors] == ["scalings differ"]


def test_other_images_in_a_folder_of_bands(tmp_path):
    dates = (tmp_path / "2019", tmp_path / "2021")
    for date in dates:
        for name in ("B02", "B03", "SCL"):
            write(date / f"T33_{name}_10m.tif", land(bands=1))
    error = refusal(dates)
    assert "SCL" in str(error) and ChangeDataset(dates, **error.choices[0]).info["bands"] == ["B02", "B03"]
