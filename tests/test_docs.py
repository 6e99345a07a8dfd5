"""Runs the examples, and the Python blocks of each page in order."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from PIL import Image
from sklearn import metrics

import geo_files
from doc_pages import ROOT, blocks_of, run_blocks
from helpers import metaheac_frame, noise, save
from shard_writers import dataset_of, samples_in, write_parquet, write_webdataset
from unidata_change.sample_data import write_towns
from unidata_episodes.sample_data import write_ads, write_ratings
from unidata_images.sample_data import write_shapes
from unidata_traffic.sample_data import write_speeds

PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if blocks_of(page)]


def write_shops(hours):
    """The last day has prices and offers, but no sales yet."""
    rng = np.random.default_rng(0)
    sales = pd.MultiIndex.from_product([hours, ["north", "south"]], names=["time", "shop"]).to_frame(
        index=False
    )
    sales[["sales", "price", "visitors"]] = rng.uniform(1, 9, (len(sales), 3))
    sales["offer"] = rng.choice(["half", "full"], len(sales))
    sales.loc[len(sales) - 48 :, ["sales", "visitors"]] = np.nan
    sales.to_csv("sales.csv", index=False)
    pd.DataFrame({"time": hours, "heat": rng.normal(size=len(hours))}).to_csv("weather.csv", index=False)
    Path("shops.csv").write_text("shop,area,district\nnorth,120,4\nsouth,85,11\n")


def write_geotiffs():
    for name, left in {"before": 0, "after": 0, "later": 7.5}.items():
        geo_files.write(Path(f"{name}.tif"), geo_files.land(300, 600), geo_files.grid(left=left), nodata=0)
    geo_files.write(Path("mask.tif"), geo_files.blobs(300, 600))


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A folder that holds the files which the docs name."""
    write_shapes(tmp_path, each=12).rename(tmp_path / "flowers")
    monkeypatch.chdir(tmp_path)
    photos = sorted(Path("flowers").glob("*/*"))
    table = {"path": photos, "height_cm": np.linspace(5, 90, len(photos)), "age": 3, "garden": "north"}
    pd.DataFrame(table).to_csv("plants.csv", index=False)
    Path("photo.jpg").write_bytes(photos[0].read_bytes())
    samples, classes = samples_in(Path("flowers"))
    write_webdataset(Path("shards"), samples, 3)
    for split, own in {"train": samples[::2], "test": samples[1::2]}.items():
        write_parquet(Path("repository"), dataset_of(own, classes), 1, split)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "hugging face")
    Path("data").mkdir()
    speeds = np.nan_to_num(np.load(write_speeds(tmp_path, days=12))["data"], nan=60)
    np.savez("data/PEMS04.npz", data=np.stack([speeds] * 3, axis=2))
    Path("data/PEMS04.csv").write_text("from,to,cost\n0,1,20.5\n1,2,300\n")
    pd.DataFrame(speeds).add_prefix("77").to_csv("speeds.csv", index=False)
    hours = pd.date_range("2024-01-01", periods=len(speeds), freq="h", name="date")
    pd.DataFrame(speeds[:, :3], hours, ["HUFL", "HULL", "OT"]).to_csv("oil.csv")
    write_shops(hours[:400])
    write_ads(tmp_path)
    write_geotiffs()
    write_ratings(tmp_path, users=40)
    for number in range(120):
        save(Path(f"birds/species{number % 20:02}/{number}.png"), noise(16, 16, number))
    write_towns(tmp_path, scenes=4, side=320).rename("LEVIR")
    Path("LEVIR/list").mkdir()
    Path("LEVIR/list/demo.txt").write_text("town0.png\ntown1.png\n")
    Path("metaheac/test").mkdir(parents=True)
    for name in ("train.pkl", "test/test_stage1.pkl", "test/test_stage2.pkl"):
        metaheac_frame().to_pickle(f"metaheac/{name}")


def marked(page):
    uses_paddle = any("paddle" in block for block in blocks_of(page))
    return pytest.param(
        page, id=page.name, marks=[pytest.mark.paddle] if uses_paddle and page.name != "README.md" else []
    )


@pytest.mark.parametrize("page", list(map(marked, PAGES)))
def test_page(page, workplace):
    run_blocks(page)


def run_example(name, *arguments):
    result = subprocess.run(
        [sys.executable, ROOT / "examples" / name, *arguments], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout


@pytest.mark.paddle
def test_the_image_examples_train_on_the_same_split(workplace):
    outputs = [
        run_example("finetune_torch.py", "flowers", "--size=64", "--untrained"),
        run_example("train_paddle.py", "flowers", "--epochs=1"),
    ]
    assert len({re.search(r"held out: \[.*\]", output)[0] for output in outputs}) == 1
    assert all("held-out accuracy" in output for output in outputs)


def test_the_recipe_example_serves_a_photo_from_its_saved_state(workplace):
    output = run_example("recipe_and_serve.py", "flowers", "out", "--epochs=1", "--size=32", "--untrained")
    photo, served = re.fullmatch(r"(.*): (.*) \(\d+%\)", output.splitlines()[-1]).groups()
    assert Path(photo).is_file() and Path("flowers", served).is_dir()


@pytest.mark.parametrize("name", ["torch", "paddle"])
def test_the_forecaster_beats_repeating_the_last_value(workplace, name):
    model, repeat = re.findall(r"\d+\.\d+", run_example(f"forecast_{name}.py", "speeds.csv").splitlines()[-1])
    assert float(model) < float(repeat)


def test_a_linear_model_comes_within_2_percent_of_dlinear(real_data):
    output = run_example("forecast_long_horizon.py", real_data / "traffic/ett/ETTh1.csv")
    assert list(map(float, re.findall(r"\d+\.\d+", output))) == pytest.approx([0.375, 0.399], rel=0.02)


def test_covariates_beat_repeating_the_last_value_and_give_the_next_day(real_data):
    _, *hours, scores = run_example(
        "forecast_with_covariates.py", real_data / "traffic/beijing_pm25/pollution.csv"
    ).splitlines()
    model, repeat = map(float, re.findall(r"\d+\.\d+", scores))
    assert model < 0.9 * repeat
    assert [line.split()[:2] for line in hours] == [["2015-01-01", f"{hour:02}:00:00"] for hour in range(24)]


@pytest.mark.paddle
def test_adapting_to_held_out_ads_raises_the_auc():
    before, after = map(float, re.findall(r"\d+\.\d+", run_example("meta_train_paddle.py").splitlines()[-1]))
    assert after > before + 0.2


def test_the_siamese_network_finds_new_houses():
    assert float(run_example("detect_change_torch.py", "--epochs=6").split()[-1]) > 0.6


def test_the_map_example_agrees_with_rasterio_and_scikit_learn(real_data, tmp_path):
    scene = real_data / "change/landsat/RGB.byte.tif"
    held_out, whole = run_example("map_change.py", scene, tmp_path).splitlines()
    for line in (held_out, whole):
        with rasterio.open(line.partition(": ")[0]) as written, rasterio.open(scene) as source:
            assert (written.crs, written.transform, written.shape) == (
                source.crs,
                source.transform,
                source.shape,
            )
            assert line == held_out or np.array_equal(written.dataset_mask(), source.dataset_mask())
            found = written.read(1, masked=True)
        with rasterio.open(tmp_path / "mask.tif") as file:
            true = file.read(1)[~found.mask]
        names = ("f1", "jaccard", "precision", "recall", "accuracy", "cohen_kappa")
        expected = [getattr(metrics, f"{name}_score")(true, found.compressed()) for name in names]
        assert list(map(float, re.findall(r"=([\d.]+)", line))) == pytest.approx(expected, rel=1e-5)
        assert expected[0] > 0.8


def test_the_prototypical_network_learns_new_characters(real_data):
    output = run_example("few_shot_omniglot.py", real_data / "images/omniglot/images_background_small1.zip")
    assert output.startswith("600 episodes of 34 held-out characters") and float(output.split()[-1]) >= 0.85


def test_the_cold_start_example_scores_every_later_rating():
    counts, errors = run_example("cold_start.py", "--episodes=8000").splitlines()
    scored, later, _ = re.findall(r"\d+", counts)
    before, after = map(float, re.findall(r"\d+\.\d+", errors))
    assert scored == later and after < 0.85 * before


def test_the_picture_of_the_readme_can_be_drawn(tmp_path):
    run_example("show_each_kind.py", tmp_path / "kinds.png")
    assert np.asarray(Image.open(tmp_path / "kinds.png")).std() > 10
