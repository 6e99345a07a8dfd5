"""Every kind gives the same from S3 and from a zip as from disk."""

import shutil

import numpy as np
import pandas as pd
import pytest

import unidata
from helpers import noise, save
from s3_server import s3_server
from unidata.testing.tools import epoch
from unidata_change.sample_data import write_towns
from unidata_episodes.sample_data import write_ads
from unidata_images.sample_data import write_shapes
from unidata_traffic.sample_data import write_speeds

ADS = {"task": "ad", "label": "click", "features": ["taste", "city"]}
SOURCES = {
    "shapes": {},
    "list.csv": {},
    "towns": {"tile_size": 64},
    "tiffs": {},
    "ads.parquet": ADS,
    "ads.pkl": ADS,
}
SOURCES |= {f"speeds.{suffix}": {} for suffix in ("npz", "npy", "h5", "csv")}
pytestmark = [
    pytest.mark.xdist_group("s3"),
    pytest.mark.filterwarnings("ignore:serializing objects with pickle"),
]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    root = tmp_path_factory.mktemp("sources") / "all"
    write_shapes(root, each=6), write_towns(root, scenes=2)
    pd.read_parquet(write_ads(root)).to_pickle(root / "ads.pkl")
    speeds = pd.DataFrame(np.load(write_speeds(root))["data"]).add_prefix("s")
    (
        np.save(root / "speeds.npy", speeds),
        speeds.to_hdf(root / "speeds.h5", key="t"),
        speeds.to_csv(root / "speeds.csv"),
    )
    (root / "list.csv").write_text("path,label\nshapes/disc/001.jpg,a\nshapes/square/000.png,b\n")
    for folder, pixels in {"A": noise(), "B": noise(seed=1), "label": noise()[..., 0] > 99}.items():
        save(root / f"tiffs/{folder}/1.tif", pixels, compression="zlib" if folder == "B" else None)
    shutil.make_archive(root, "zip", root)
    return root


@pytest.fixture(scope="module")
def s3(local, tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed")
    with s3_server(tmp_path_factory.mktemp("s3")) as (relay, system):
        system.put(f"{local.parent}/", "data/", recursive=True)
        relay.system = system
        yield relay


def opened(source, name):
    data = unidata.load_dataset(source, **SOURCES[name])
    return data.preprocess(**{"images": {"image_size": 32}, "traffic": {"mask": True}}.get(data.kind, {}))


@pytest.mark.parametrize("name", SOURCES)
def test_a_folder_inside_a_zip(local, name):
    expected = epoch(opened(local / name, name), "all")
    assert epoch(opened(f"zip://{name}::{local}.zip", name), "all", num_workers=2) == expected
    assert epoch(opened(f"{local}.zip/{name}", name), "all") == expected


@pytest.mark.parametrize("name", SOURCES)
def test_s3_and_a_second_epoch_fetches_nothing(local, s3, name):
    data, expected = opened(f"s3://data/all/{name}", name), epoch(opened(local / name, name), "all")
    data = opened(f"s3://data/all/{name}", name)
    assert epoch(data, "all") == expected
    before = s3.requests
    assert epoch(data, "all") == expected and s3.requests == before
    assert epoch(opened(f"zip://{name}::s3://data/all.zip", name), "all") == expected


def test_listing_is_paged_and_a_changed_object_is_noticed(local, s3):
    disc, square = ((local / f"shapes/{name}/000.png").read_bytes() for name in ("disc", "square"))
    s3.system.pipe({f"data/many/{n % 50}/{n}.png": disc for n in range(1100)})
    before = s3.requests
    data = unidata.ImageDataset("s3://data/many").preprocess(8, 1)
    assert len(data) == 1100 and s3.requests - before < 10
    first = data.get_batch().images
    s3.system.pipe("data/many/0/0.png", square)
    assert not np.array_equal(
        unidata.ImageDataset("s3://data/many").preprocess(8, 1).get_batch().images, first
    )


def test_dropped_requests_are_retried_and_a_missing_source_is_named(local, s3):
    data = opened("s3://data/all/shapes", "shapes")
    s3.drops = 3
    assert epoch(data, "all") == epoch(opened(local / "shapes", "shapes"), "all") and s3.drops == 0
    with pytest.raises(FileNotFoundError, match="s3://data/nothing"):
        unidata.ImageDataset("s3://data/nothing")
