"""Runs each guide as one program, on generated files that have the names which it uses, and checks its result.

A guide that loads pretrained weights runs with random ones, and the larger jobs run at a smaller size.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import torch
from PIL import Image

import geo_files
from doc_pages import ROOT, run_blocks, write_script
from s3_server import free_port
from shard_writers import dataset_of, samples_in, write_parquet, write_webdataset
from unidata_episodes.sample_data import write_ratings

GUIDES = ROOT / "docs/guides"
FLOWERS = {"cornflower": (40, 70, 220), "poppy": (220, 40, 40), "sunflower": (230, 210, 40)}
SMALL_AND_UNTRAINED = {"pretrained=True": "pretrained=False", "image_size=224": "image_size=32"}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def write_photo(path, colour, rng):
    """Blotches around one colour, which a model learns in a few steps. No two photos are alike."""
    blotches = np.clip(colour + rng.normal(0, 30, (6, 6, 3)), 0, 255).astype(np.uint8)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(blotches).resize((48, 40), Image.Resampling.BICUBIC).save(path)


def write_classes(folder, colours, each, rng):
    for name, colour in colours.items():
        for number in range(each):
            write_photo(f"{folder}/{name}/{number}.jpg", colour, rng)
    return Path(folder)


def run_python(*arguments):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
    return result.stdout


def test_every_guide_has_a_test():
    for page in GUIDES.glob("*.md"):
        assert f'GUIDES / "{page.name}"' in Path(__file__).read_text()


def test_the_guides_link_to_what_exists():
    for page in GUIDES.glob("*.md"):
        text = page.read_text()
        for example in re.findall(r"`(examples/\S+)`", text):
            assert (ROOT / example).exists(), f"{page.name} names {example}"
        for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text):
            headings = re.findall(r"^#+ (.*)", (GUIDES / target).read_text(), re.MULTILINE)
            anchors = [heading.lower().replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{page.name} links to {target}#{anchor}"


def test_the_fine_tuned_model_serves_a_new_photo(rng):
    write_classes("flowers", FLOWERS, 20, rng)
    write_photo("photo.jpg", FLOWERS["poppy"], rng)

    names = run_blocks(GUIDES / "fine-tune-and-serve.md", SMALL_AND_UNTRAINED)

    assert names["test_accuracy"] > 0.8
    assert names["classify"]("photo.jpg")[0] == "poppy"
    assert names["classify"](Path("photo.jpg").read_bytes()) == names["classify"]("photo.jpg")


def write_competition(rng):
    """Returns the true labels of the test images, in the order of the sample submission."""
    file_names = [f"{number}.jpg" for number in rng.choice(10**6, 84, replace=False)]
    table = pd.DataFrame({"image_id": file_names, "label": list(FLOWERS) * 28})
    train, test = table[:72], table[72:].reset_index(drop=True)
    for folder, rows in {"train_images": train, "test_images": test}.items():
        for image_id, label in rows.itertuples(index=False):
            write_photo(f"competition/{folder}/{image_id}", FLOWERS[label], rng)
    train.to_csv("competition/train.csv", index=False)
    test.assign(label="poppy").to_csv("competition/sample_submission.csv", index=False)
    return test


def test_the_kaggle_submission_has_the_right_label_for_each_test_image(rng):
    truth = write_competition(rng)

    names = run_blocks(GUIDES / "kaggle.md", SMALL_AND_UNTRAINED | {"FOLDS = 5": "FOLDS = 3"})

    pd.testing.assert_frame_equal(pd.read_csv("submission.csv"), truth)
    assert not names["report"].errors
    assert names["accuracy"] > 0.8
    assert names["probabilities"].sum(dim=1).tolist() == pytest.approx([1] * 84, abs=1e-5)


def write_untrained_checkpoint(folder):
    """A tiny model with the architecture and the processor of the guide's, and a head for other classes."""
    import transformers

    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=16, hidden_sizes=[64], depths=[1], num_labels=10)
    transformers.ResNetForImageClassification(config).save_pretrained(folder)
    transformers.ConvNextImageProcessor(size={"shortest_edge": 32}).save_pretrained(folder)


def test_a_hugging_face_pipeline_loads_the_model_that_was_trained_on_shards(rng):
    samples, classes = samples_in(write_classes("flowers", FLOWERS, 60, rng))
    write_parquet(Path("repository"), dataset_of(samples[0::3], classes), 2, "train")
    write_parquet(Path("repository"), dataset_of(samples[1::3], classes), 1, "test")
    write_webdataset(Path("shards"), samples[2::3], 2)
    write_photo("photo.jpg", FLOWERS["sunflower"], rng)
    write_untrained_checkpoint("untrained")

    names = run_blocks(GUIDES / "hugging-face-and-shards.md", {"microsoft/resnet-50": "./untrained"})

    assert names["data"].split_sizes == {"train": 48 + 60, "validation": 12, "test": 60}
    assert names["test_accuracy"] > 0.9
    assert names["classify"]("photo.jpg")[0]["label"] == "sunflower"


def write_sales(rng):
    """Sales follow the weekday and the price. Returns those of the last week, which the file lacks."""
    days = pd.date_range("2023-01-01", "2025-01-06")
    sizes = {"north": 120, "south": 80, "west": 400}
    table = pd.MultiIndex.from_product([days, sizes], names=["date", "shop"]).to_frame(index=False)
    price = rng.choice([4.0, 4.5, 5.0], len(table))
    weekend = np.where(table["date"].dt.day_of_week >= 5, 1.4, 1)
    sales = table["shop"].map(sizes) * weekend * (4.5 / price) ** 2 * rng.normal(1, 0.03, len(table))
    table = table.assign(sales=sales.round(), price=price)
    is_future = table["date"] >= days[-7]
    is_lost = (rng.random(len(table)) < 0.01) & (table["date"] < days[-8])
    table.assign(sales=table["sales"].mask(is_future | is_lost)).to_csv("sales.csv", index=False)
    return table[is_future]


def test_the_forecast_beats_last_week_and_covers_the_coming_week(rng):
    truth = write_sales(rng)

    names = run_blocks(GUIDES / "forecast.md")

    assert names["scores"].mae < 0.6 * names["baseline"].mae
    written = pd.read_csv("forecast.csv", parse_dates=["time"])
    both = written.merge(truth, left_on=["time", "sensor"], right_on=["date", "shop"])
    assert len(both) == len(written) == len(truth)
    assert (both["prediction"] / both["sales"] - 1).abs().mean() < 0.1


def with_new_roofs(scene, rng):
    """The scene with bright rectangles at random places, and the mask of those."""
    mask = np.zeros(scene.shape[:2], np.uint8)
    for _ in range(30):
        top, left = rng.integers(0, mask.shape)
        height, width = rng.integers(8, 20, 2)
        mask[top : top + height, left : left + width] = 1
    return np.where(mask[..., None], np.uint8(240), scene), mask


def test_the_map_of_change_lies_on_the_grid_of_its_source(rng):
    first = geo_files.land(192, 384) // 2
    second, labelled_change = with_new_roofs(first, rng)
    third, later_change = with_new_roofs(second, rng)
    third[:20, :30] = 0
    wider_third = np.pad(third, [(5, 5), (8, 8), (0, 0)], mode="edge")
    geo_files.write(Path("2020.tif"), first, nodata=0)
    geo_files.write(Path("2022.tif"), second, nodata=0)
    geo_files.write(Path("change.tif"), labelled_change)
    geo_files.write(Path("2024.tif"), wider_third, geo_files.grid(top=-5, left=-8), nodata=0)

    names = run_blocks(GUIDES / "map-change.md")

    assert names["scores"].f1 > 0.9
    with rasterio.open("maps/2022_2024.tif") as written, rasterio.open("2022.tif") as source:
        assert (written.crs, written.transform, written.shape) == (source.crs, source.transform, source.shape)
        found = written.read(1)
    has_data = third.any(axis=2)
    assert np.array_equal(found != 255, has_data)
    is_new = (later_change > labelled_change) & has_data
    assert (is_new & (found == 1)).sum() / (is_new | (found == 1)).sum() > 0.8


def test_the_cold_start_model_recommends_the_genre_that_a_newcomer_likes():
    write_ratings(Path.cwd(), users=300)
    items = pd.read_csv("items.csv")
    rated = items.groupby("genre").head(2)
    history = {
        "user_id": 9000,
        "item_id": rated["item_id"],
        "rating": np.where(rated["genre"] == "western", 5.0, 2.0),
        "timestamp": pd.date_range("2025-01-01", periods=10, freq="h"),
    }
    pd.DataFrame(history).to_csv("newcomer.csv", index=False)

    names = run_blocks(GUIDES / "cold-start.md")

    assert names["model_rmse"] < 0.9 * names["baseline_rmse"]
    ranking = names["ranking"].merge(items)
    assert len(ranking) == len(items) - len(rated)
    assert set(ranking.nlargest(5, "predicted")["genre"]) == {"western"}


def test_the_few_shot_network_tells_new_species_apart(rng):
    write_classes("birds", {f"species {number}": rng.integers(30, 226, 3) for number in range(20)}, 10, rng)
    new_species = {"bluebird": (40, 70, 220), "canary": (230, 210, 40), "cardinal": (220, 40, 40)}
    write_classes("new_birds", new_species, 3, rng)
    write_photo("photo.jpg", new_species["canary"], rng)
    smaller = {
        "image_size=84": "image_size=16",
        "episodes_per_epoch=2000": "episodes_per_epoch=60",
        "eval_episodes=600": "eval_episodes=40",
    }

    names = run_blocks(GUIDES / "few-shot.md", smaller)

    assert len(names["accuracies"]) == 40
    assert names["accuracies"].mean() > 0.8
    assert names["species"] == "canary"


@pytest.fixture
def lone_rank(monkeypatch):
    """Makes this process the only rank of a job, which saves starting another."""
    job = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    for name, value in {**job, "GLOO_SOCKET_IFNAME": "lo"}.items():
        monkeypatch.setenv(name, value)
    yield
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


def test_the_job_for_many_machines_runs_on_two_ranks_and_resumes_on_one(rng, lone_rank, capsys):
    """The job has ten epochs of four steps, so the checkpoint that it leaves is from the middle of the eighth."""
    samples, _ = samples_in(write_classes("flowers", FLOWERS, 55, rng))
    write_webdataset(Path("shards"), samples, 4)
    page, changes = GUIDES / "many-machines.md", {"SAVE_EVERY = 100": "SAVE_EVERY = 30"}
    script = write_script(page, Path("train.py"), changes)
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]

    output = run_python("-m", "torch.distributed.run", *address, "--nproc-per-node=2", script)
    assert "33 of 33 validation images" in output
    uninterrupted = torch.load("weights.pt")

    run_blocks(page, changes)
    output = capsys.readouterr().out
    assert "resumes after step 30" in output and "33 of 33 validation images" in output
    torch.testing.assert_close(torch.load("weights.pt"), uninterrupted)


def write_recordings(rng):
    """Each machine hums at a pitch of its own, and a worn one also whines."""
    Path("recordings").mkdir()
    rows = []
    for number in range(48):
        machine, condition = number // 6, ("healthy", "worn")[number % 2]
        times = np.arange(rng.integers(256, 600))
        hum = np.sin((0.2 + 0.02 * machine) * times)
        whine = np.sin(2 * times) * (condition == "worn")
        np.savetxt(f"recordings/{number}.txt", hum + whine + rng.normal(0, 0.3, len(times)))
        rows.append({"file": f"{number}.txt", "machine": f"pump {machine}", "condition": condition})
    pd.DataFrame(rows).to_csv("recordings/index.csv", index=False)


def test_a_kind_of_your_own_keeps_the_promises_and_trains(rng):
    write_recordings(rng)

    output = run_python(write_script(GUIDES / "your-own-kind.md", Path("vibration.py")))

    assert float(output.split()[-1]) > 0.9
