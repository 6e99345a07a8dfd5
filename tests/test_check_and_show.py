import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import unidata
from helpers import Numbers, metaheac_frame, noise, save, write_pairs
from unidata import ChangeDataset, EpisodeDataset, ImageDataset, TrafficDataset
from unidata.dataset import registry
from unidata.inspection import summaries
from unidata_change.sample_data import write_towns


def photo(seed):
    return Image.fromarray(noise(9, 12, seed)).resize((240, 180), Image.Resampling.BICUBIC)


def found(data):
    return {finding.code: (finding.severity, list(finding.items)) for finding in data.check()}


@pytest.fixture(params=unidata.kinds())
def sample(request, tmp_path):
    data = registry.dataset_class(request.param).sample(tmp_path)
    return data.shuffle_split(0.6, 0.2, 0.2, resplit=True)


def test_clean_data_has_no_error(sample):
    assert sample.check().errors == []


def test_image_faults(tmp_path):
    names = [f"train/a/{n}.png" for n in range(40)] + ["train/b/0.png", "val/a/0.png", "val/c/0.png"]
    for seed, name in enumerate(names):
        save(tmp_path / name, photo(seed))
    save(tmp_path / "val/a/small.jpg", photo(3).resize((100, 80)), quality=60)
    save(tmp_path / "train/b/other.webp", photo(5))
    save(tmp_path / "train/a/copy.jpg", photo(7))
    (tmp_path / "train/a/cut.png").write_bytes((tmp_path / names[9]).read_bytes()[:999])
    report = ImageDataset(tmp_path).check()
    assert [(f.severity, f.code, f.items if f.code != "unreadable" else f.items[0][0]) for f in report] == [
        ("error", "unreadable", "train/a/cut.png"),
        ("error", "leak", [["train/a/3.png", "val/a/small.jpg"]]),
        ("error", "conflict", [["train/a/5.png", "train/b/other.webp"]]),
        ("error", "missing class", ["c"]),
        ("warning", "copies", [["train/a/7.png", "train/a/copy.jpg"]]),
        ("warning", "missing class", ["b"]),
        ("warning", "imbalance", ["b", "c"]),
    ]


def test_real_photos_are_found_again_after_resizing_and_encoding(real_data):
    originals = [
        Image.open(path).convert("RGB")
        for path in sorted((real_data / "images/flower_photos/daisy").iterdir())
    ]
    copies = []
    for image in originals:
        image.resize((image.width * 2 // 3, image.height * 2 // 3)).save(
            content := io.BytesIO(), "JPEG", quality=60
        )
        copies.append(Image.open(content))
    count = len(originals)
    data = ImageDataset(originals + copies).set_split(range(count), range(count, 2 * count))
    assert found(data)["leak"][1] == [[n, n + count] for n in range(count)]


@pytest.mark.filterwarnings("ignore:Incomplete pairs")
def test_change_faults(tmp_path):
    root = write_towns(tmp_path, scenes=4)
    for date in "AB":
        save(root / date / "again.jpg", Image.open(root / date / "town0.png"), quality=90)
    save(root / "label/again.png", np.zeros((160, 160), np.uint8))
    (root / "B/town2.png").unlink()
    save(root / "B/town3.png", noise())
    (root / "A/town1.png").write_bytes((root / "A/town1.png").read_bytes()[:999])
    data = ChangeDataset(root, missing="skip").set_split([1, 2], test=[0])
    findings = found(data)
    assert [name for name, _ in findings["incomplete"][1]] == ["town2", "town3"]
    assert findings["leak"] == ("error", [["again at 0, 0", "town0 at 0, 0"]])
    assert findings["no change"] == ("error", ["test"]) and "town1" in findings["unreadable"][1][0][0]
    inverted = ChangeDataset(write_pairs(tmp_path / "inverted", {"a": 1 - np.eye(10, dtype=np.uint8)}))
    assert "mostly changed" in found(inverted) and "'0/1', and 90.00%" in str(inverted.check())


def test_traffic_faults():
    times = pd.date_range("2024-01-01", periods=100, freq="1h")
    frame = pd.DataFrame(
        {"fine": range(100), "dead": np.nan, "stuck": 3, "patchy": [1, 2, np.nan, 4] * 25}, times
    )
    assert found(TrafficDataset(frame.iloc[[*range(31), *range(30, 60), *range(70, 100)]], 2, 2)) == {
        "repeated time": ("error", ["2024-01-02T06:00:00"]),
        "gap": ("warning", ["2024-01-03T22:00:00"]),
        "dead sensor": ("warning", ["dead"]),
        "constant sensor": ("warning", ["stuck"]),
        "patchy sensor": ("warning", ["patchy"]),
        "missing": ("note", []),
    }


def test_episode_faults():
    frame = metaheac_frame(400)
    frame = frame[(frame.aid != 1) | (frame.LBS < 40)].assign(label=lambda rows: rows.label * (rows.aid != 2))
    assert found(EpisodeDataset(frame)) == {"small task": ("warning", [1]), "one label": ("warning", [2])}
    for twice in (EpisodeDataset([frame, frame.copy()]), EpisodeDataset(frame, second_stage=frame)):
        assert found(twice)["same table"][0] == "error"


class GroupedLate(Numbers):
    def split_groups(self):
        return np.arange(self.size) // 2 if self.is_split else None


def test_the_core_finds_overlaps_and_unreadable_samples():
    data = GroupedLate(6).set_split([0, 1, 2], [3, 4, 5])
    assert found(data) == {"split overlap": ("error", [2])}
    broken = Numbers()
    broken.read = lambda indices, context: 1 / 0
    assert found(broken)["unreadable"][0] == "error"


def test_show_draws_and_changes_nothing(sample):
    figure = sample.show()
    pixels = np.asarray(Image.open(io.BytesIO(figure._repr_png_())).convert("L"))
    assert figure.get_suptitle().endswith("train") and (pixels < 250).mean() > 0.03
    assert sample.train_loader.state_dict()["epoch"] == 0


def test_show_gives_the_batch_and_the_prediction(tmp_path, framework):
    data = ChangeDataset(write_pairs(tmp_path, {"a": np.eye(12, dtype=np.uint8)}), framework=framework)
    before, after, mask, prediction = (
        axes.images[0].get_array() for axes in data.show(predict=lambda a, b: a[:, 0] * 0).axes
    )
    assert np.allclose(before * 255, noise(12, 12), atol=0.01)
    assert np.allclose(prediction, after.mean(axis=2, keepdims=True))
    assert np.array_equal((mask != prediction).any(axis=2), np.eye(12))


def test_names_stay_text():
    name = "<b>$\\frac{$\x1b[2J"
    data = ImageDataset(noise()[None], [name], dataset_name=name)
    assert "<b>" not in data._repr_html_() and "&lt;b&gt;" in data._repr_html_()
    assert "\x1b" not in repr(data) + "".join(row.text for row in summaries.as_rows(data.info))
    figure = data.show()
    assert figure._repr_png_() and figure.axes[0].get_title() == "<b>$\\frac{$\\x1b[2J"


def test_show_augments_data_that_has_no_split():
    data = ImageDataset(np.arange(48, dtype=np.uint8).reshape(1, 4, 4, 3))
    data.preprocess(add_aug=[lambda image: image.point(lambda value: 0)], normalize=None)
    shown, whole = (data.show(split).axes[0].images[0].get_array() for split in (None, "all"))
    assert not shown.any() and whole.any()
