"""Archives, web servers and FTP. The servers are the tests' own, on loopback."""

import io
import ntpath
import os
import pickle
import random
import shutil
import socket
import sys
import tarfile
import threading
import types
import zipfile
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PureWindowsPath

import fsspec
import numpy as np
import pandas as pd
import pytest

import unidata
from helpers import noise, save, write_images
from shard_writers import write_tar
from unidata import DataError, ImageDataset
from unidata.io.storage import tars
from unidata.io.storage.ranges import range_file
from unidata.plugin import files
from unidata.testing.tools import epoch
from unidata_change.sample_data import write_towns

NAMES = [f"{name}/{number:02} é.png" for name in "ab" for number in range(12)]


@pytest.fixture
def folder(tmp_path):
    root = write_images(tmp_path / "photos", NAMES)
    (root / "list.csv").write_text("path,label\n" + "".join(f"{name},{name[0]}\n" for name in NAMES))
    return root


def batches(source, **options):
    return epoch(ImageDataset(source, **options).preprocess(8), "all", threads=8)


@pytest.mark.parametrize("own_format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_members_are_those_that_tarfile_finds(tmp_path, own_format):
    rng = random.Random(0)
    names = ["./a.txt", "ü/" * 40 + "long.txt", *(f"{number}.bin" for number in range(20))]
    path = write_tar(
        tmp_path / "a.tar",
        {name: rng.randbytes(rng.choice([0, 511, 512, 700])) for name in names},
        format=own_format,
    )
    with tarfile.open(path, "a", format=own_format) as tar:
        for name, own_type, target in (
            ("x/hard", tarfile.LNKTYPE, "3.bin"),
            ("x/soft", tarfile.SYMTYPE, "../4.bin"),
        ):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = own_type, target
            tar.addfile(link)
    with tarfile.open(path) as tar:
        expected = {os.path.normpath(member.name): tar.extractfile(member).read() for member in tar}
    with open(path, "rb") as file:
        assert [member.name for member in tars.members(file, "a.tar")] == list(expected)
    root = files.existing(path)
    assert {name: files.read_bytes(root / name) for name in expected} == expected


def test_a_range_file_reads_as_a_file_does():
    rng = random.Random(0)
    content = rng.randbytes(100_000)
    ours, plain = range_file(lambda start, stop: content[start:stop], len(content)), io.BytesIO(content)
    for _ in range(300):
        position, count = rng.randrange(110_000), rng.choice([-1, 0, 1, 5000, 70_000])
        assert (ours.seek(position), ours.read(count), ours.read(3)) == (
            plain.seek(position),
            plain.read(count),
            plain.read(3),
        )


@pytest.mark.parametrize("own_format", ["zip", "tar", "gztar", "xztar"])
def test_datasets_in_archives_share_no_state(folder, own_format):
    archive = shutil.make_archive(folder, own_format, folder.parent, "photos")
    data = ImageDataset(f"{own_format[-3:]}://photos::{archive}", cache=False).preprocess(8, 1)
    other = ImageDataset(f"{archive}/photos/list.csv")
    assert epoch(data, "all", threads=8) == epoch(ImageDataset(folder).preprocess(8, 1), "all")
    assert other.paths[0] == f"{archive}/photos/{NAMES[0]}"
    assert other.paths[0].storage is not data.paths[0].storage


def test_a_local_manifest_opens_its_zip_once_and_workers_do_not_again(folder, tmp_path, monkeypatch):
    expected = batches(folder)
    shutil.make_archive(folder, "zip", folder)
    (tmp_path / "rows.csv").write_text(
        "path,label\n" + "".join(f"photos.zip/{name},{name[0]}\n" for name in NAMES)
    )
    opened, opener = [], zipfile.ZipFile
    monkeypatch.setattr(zipfile, "ZipFile", lambda file: opened.append(1) or opener(file))
    data = ImageDataset(tmp_path / "rows.csv", cache=False).preprocess(8)
    assert epoch(pickle.loads(pickle.dumps(data)), "all") == expected and len(opened) == 1


def test_the_index_of_a_packed_folder_is_cached(folder, monkeypatch):
    archive = shutil.make_archive(folder, "gztar", folder.parent, "photos")
    expected = batches(f"{archive}/photos/a")
    monkeypatch.setattr(tars, "members", None)
    assert batches(f"{archive}/photos/a") == expected


class Handler(SimpleHTTPRequestHandler):
    """It knows no ranges, as Python's own server does not."""

    def send_head(self):
        if "secret" in self.path and "key=a%2Fb" not in self.path and "key=a/b" not in self.path:
            return self.send_error(403)
        if self.server.failures.get(self.command):
            return self.send_error(self.server.failures[self.command].pop())
        return super().send_head()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def web(folder):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder.parent), False)
    server.request_queue_size = 256
    server.server_bind(), server.server_activate()
    server.failures, server.url = {}, f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown(), server.server_close()


def test_a_manifest_an_archive_and_a_query_on_a_web_server(folder, web):
    expected = batches(folder)
    shutil.make_archive(folder.parent / "secret", "zip", folder)
    web.failures = {"HEAD": [503], "GET": [503, 502]}
    for source in ("photos/list.csv", "photos/list.csv?download=1", "secret.zip?key=a/b"):
        assert batches(f"{web.url}/{source}", cache=False) == expected
    assert batches(folder / "list.csv", root=f"{web.url}/photos") == expected
    assert batches(f"simplecache::{web.url}/photos/list.csv") == expected
    with pytest.raises(ConnectionError, match=r"secret\.zip was refused"):
        ImageDataset(f"{web.url}/secret.zip")
    with pytest.raises(DataError, match="is a web page"):
        ImageDataset(f"{web.url}/photos/")


@pytest.mark.parametrize("name", ["t.pkl", "t.feather", "t.h5", "t.parquet"])
def test_a_server_that_fails_is_not_blamed_on_the_file(folder, web, name):
    frame = pd.DataFrame({"flow": np.arange(50.0) % 7})
    writers = {
        "pkl": frame.to_pickle,
        "feather": frame.to_feather,
        "h5": partial(frame.to_hdf, key="t"),
        "parquet": frame.to_parquet,
    }
    writers[name.removeprefix("t.")](folder / name)
    web.failures = {"GET": [403] * 20}
    with pytest.raises(ConnectionError):
        unidata.TrafficDataset(f"{web.url}/photos/{name}", cache=False)


def test_an_image_that_changes_on_a_web_server_is_fetched_again(folder, web):
    first = batches(f"{web.url}/photos/list.csv")
    save(folder / NAMES[0], noise(seed=99))
    os.utime(folder / NAMES[0], (0, 0))
    assert batches(f"{web.url}/photos/list.csv") == batches(folder) != first


@pytest.mark.parametrize("status", [403, 400])
def test_a_failure_of_the_server_is_never_remembered(folder, web, status):
    sources = [f"{web.url}/photos/{name}" for name in NAMES]
    web.failures = {"GET": [status]}
    with pytest.raises(DataError, match=f"{status}.*Check the c"):
        ImageDataset(sources, on_error="skip")
    assert ImageDataset(sources, on_error="skip").skipped == {}


@contextmanager
def ftp_server(folder):
    from pyftpdlib import authorizers, handlers, servers

    handler = type("Handler", (handlers.FTPHandler,), {"authorizer": authorizers.DummyAuthorizer()})
    handler.authorizer.add_anonymous(str(folder))
    server = servers.ThreadedFTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, kwargs={"timeout": 0.1}, daemon=True).start()
    yield f"ftp://127.0.0.1:{server.address[1]}"
    server.close_all()


def test_a_folder_on_an_ftp_server(folder):
    with ftp_server(folder.parent) as url:
        assert batches(f"{url}/photos") == batches(folder)


def test_urls_keep_their_slashes_on_windows(folder, tmp_path, monkeypatch):
    """Windows is simulated by giving unidata its path functions."""
    write_towns(tmp_path, scenes=2)
    shutil.make_archive(tmp_path / "packed", "zip", folder)
    sources = ["photos", "photos/list.csv", "packed.zip", "towns"]

    def opened(source):
        data = unidata.load_dataset(source, "change" if "towns" in str(source) else "images", cache=False)
        return epoch(data, "all")

    expected = [opened(tmp_path / name) for name in sources]
    fsspec.filesystem("memory").put(f"{tmp_path}/", "/on-windows/", recursive=True)
    windows = types.SimpleNamespace(**vars(os) | {"path": ntpath, "sep": "\\"})
    for name, module in list(sys.modules.items()):
        if name.startswith("unidata") and getattr(module, "os", None) is os:
            monkeypatch.setattr(module, "os", windows)
    monkeypatch.setattr(files, "Path", PureWindowsPath)
    assert [opened(f"memory://on-windows/{name}") for name in sources] == expected


@pytest.mark.parametrize(
    ("folders", "common"),
    [
        (["s3://a/b/c", "s3://a/b/d"], "s3://a/b"),
        (["s3://a/x", "s3://b/x"], "s3://"),
        (["s3://a/x", "gs://a/x"], ""),
    ],
)
def test_paths_from_several_buckets_and_stores(folders, common):
    urls = [files.absolute(f"{folder}/1.png") for folder in folders]
    paths = unidata.plugin.Paths.of(urls)
    assert paths.root == common and paths.full(np.arange(2)) == urls


@pytest.mark.parametrize("source", ["", "labels.csv"])
def test_links_beside_local_images_are_not_followed(tmp_path, source):
    write_images(tmp_path, ["images/Normal-1.png", "images/Covid-2.png"])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host = f"http://127.0.0.1:{listener.getsockname()[1]}"
        rows = ["name,label,url", f"NORMAL-1,well,{host}/1.png", f"COVID-2,ill,{host}/cases/"]
        (tmp_path / "labels.csv").write_text("\n".join(rows))
        callers = []

        def hang_up_on_callers():
            with suppress(OSError):
                while True:
                    callers.append(listener.accept()[0].close())

        threading.Thread(target=hang_up_on_callers, daemon=True).start()
        data = ImageDataset(tmp_path / source)
        listener.shutdown(socket.SHUT_RDWR)
    assert [data.class_names[label] for label in data.labels] == ["well", "ill"]
    assert not callers


def test_a_manifest_of_nothing_but_addresses_is_followed(folder, web, tmp_path_factory):
    images = sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*.*") if path.suffix != ".csv"
    )
    manifest = tmp_path_factory.mktemp("elsewhere") / "links.csv"
    manifest.write_text("\n".join(["link,label", *(f"{web.url}/photos/{image},cat" for image in images)]))
    assert len(ImageDataset(manifest).preprocess(8).get_batch().images) == len(images)
