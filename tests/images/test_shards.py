"""WebDataset tars, Parquet files and Hugging Face datasets give what their folder gives."""

import io
import json
import pickle
import shutil
import tarfile
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import unidata
from helpers import noise, write_photos
from shard_writers import dataset_of, samples_in, write_parquet, write_tar, write_webdataset
from unidata import Cache, DataError, ImageDataset, frameworks, testing
from unidata.cli import main
from unidata.plugin import files, vision
from unidata.testing.tools import epoch
from unidata_images.shards import groups, webdataset
from unidata_images.shards.parquet import ParquetContents

FORMS = ["tars", "tgz", "parquet", "snappy", "dataset", "packed", "packed tgz"]


def forms_of(folder, root):
    samples, names = samples_in(folder)
    dataset = dataset_of(samples, names)
    (root / "snappy").mkdir(parents=True)
    pq.write_table(dataset.data.table, root / "snappy/all.parquet", row_group_size=7)
    return {
        "tars": write_webdataset(root / "tars", samples, 3),
        "tgz": write_webdataset(root / "tgz", samples, 2, "{}.tar.gz"),
        "parquet": write_parquet(root / "parquet", dataset, 2, batch_size=5),
        "snappy": root / "snappy/all.parquet",
        "dataset": dataset,
        "packed": shutil.make_archive(root / "packed", "tar", folder),
        "packed tgz": shutil.make_archive(root / "packed", "gztar", folder.parent, folder.name),
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos") / "photos", 36, size=(30, 40))


@pytest.fixture(scope="module")
def forms(folder, tmp_path_factory):
    return forms_of(folder, tmp_path_factory.mktemp("forms"))


def prepared(source, size=16, **options):
    return (
        ImageDataset(source, **options)
        .shuffle_split(stratify=True)
        .preprocess(size, 4, ["random_resized_crop", "hflip"])
    )


def png(seed=0):
    Image.fromarray(noise(seed=seed)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def decodes(monkeypatch):
    calls, read_rgb = [], vision.read_rgb
    monkeypatch.setattr(
        vision, "read_rgb", lambda *args, **options: calls.append(1) or read_rgb(*args, **options)
    )
    return calls


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_bytes_of_the_folder(folder, forms, form, cache):
    expected, data = prepared(folder), prepared(forms[form], cache=cache)
    for split in ("train", "validation"):
        assert epoch(data, split, threads=8) == epoch(expected, split)
    assert data.class_names == (["0", "1", "2"] if form in ("tars", "tgz") else ["a", "b", "c"])


def test_the_flowers_give_the_same_bytes_in_each_form(real_data, tmp_path):
    flowers = real_data / "images/flower_photos"
    expected = epoch(prepared(flowers, 64), "train")
    for source in forms_of(flowers, tmp_path).values():
        assert epoch(prepared(source, 64), "train") == expected


@pytest.mark.parametrize("framework", frameworks.NAMES)
@pytest.mark.parametrize("form", ["tars", "parquet", "dataset", "tgz", "packed tgz"])
def test_the_shared_suite_passes(forms, form, framework):
    if framework != "numpy" and "tgz" in form:
        pytest.skip("one framework is enough for the compressed forms")
    testing.check_dataset(prepared(forms[form]), framework)


def test_the_sample_shard_of_webdataset_opens(real_data):
    with tarfile.open(real_data / "images/webdataset/sample.tgz") as tar:
        content = {member.name: tar.extractfile(member).read() for member in tar}
    keys = [name.removesuffix(".png") for name in content if name.endswith(".png")]
    data = unidata.load_dataset(real_data / "images/webdataset").preprocess(batch_size=90, dtype="uint8")
    batch = data.get_batch()
    assert batch.labels.tolist() == [int(content[f"{key}.cls"]) for key in keys] and len(keys) == 90
    expected = [np.asarray(Image.open(io.BytesIO(content[f"{key}.png"])).convert("RGB")) for key in keys]
    assert np.array_equal(batch.images.transpose(0, 2, 3, 1), expected)


@pytest.mark.parametrize(
    "pattern", ["train-{000000..000002}.tar", "train-00000{0,1,2}.tar", "*.tar", "../**/train-*.tar"]
)
def test_patterns_name_shards(forms, pattern):
    data = unidata.load_dataset(f"{forms['tars']}/{pattern}")
    assert data.labels.tolist() == [0] * 12 + [1] * 12 + [2] * 12 and not data.is_split


@pytest.mark.parametrize(
    ("pattern", "named"), [("train-{000000..000003}.tar", "train-000003.tar"), ("*.zip", "No file")]
)
def test_a_missing_shard_is_named(forms, pattern, named):
    with pytest.raises(FileNotFoundError, match=named):
        ImageDataset(f"{forms['tars']}/{pattern}")


def test_a_repository_has_its_splits_and_a_secret_test(folder, tmp_path):
    samples, names = samples_in(folder)
    parts = {
        "train": dataset_of(samples[::2], names),
        "test": dataset_of([(path, -1) for path, _ in samples[1::2]], names),
    }
    for split, dataset in parts.items():
        write_parquet(tmp_path / "repo", dataset, 2, split)
    (tmp_path / "repo/README.md").write_text("# Photos")
    (tmp_path / "repo/figure.png").write_bytes(png())
    by_pattern = {split: f"{tmp_path}/repo/data/{split}-*" for split in parts}
    for source in (tmp_path / "repo", datasets.DatasetDict(parts), by_pattern):
        data = ImageDataset(source)
        assert data.split_sizes == {"train": 18, "test": 18} and data.class_names == names
        assert data.labels[data.train_indices].tolist() == [label for _, label in samples[::2]]
        assert set(data.labels[data.test_indices]) == {-1}
    assert ImageDataset(tmp_path / "repo", classes=names[::-1]).labels[-1] == 0
    with pytest.raises(DataError, match="'a', which classes= lacks"):
        ImageDataset(tmp_path / "repo", classes=["c", "b", "A"])


def test_several_configurations_or_an_odd_split_are_an_error(forms, tmp_path):
    for name in ("small", "large"):
        shutil.copytree(forms["parquet"] / "data", tmp_path / "two" / name)
    with pytest.raises(DataError, match="several datasets"):
        ImageDataset(tmp_path / "two")
    write_parquet(write_parquet(tmp_path / "odd", forms["dataset"], 1), forms["dataset"], 1, "extra")
    with pytest.raises(DataError, match="but not 'extra-"):
        ImageDataset(tmp_path / "odd")
    assert len(ImageDataset(tmp_path / "odd", exclude="*/extra-*")) == 36


def test_further_columns_serve_as_labels_groups_targets_and_fields(folder, tmp_path):
    samples, names = samples_in(folder)
    columns = {
        "patient_id": [f"p{n % 6}" for n in range(36)],
        "age": [n / 2 for n in range(36)],
        "side": ["l", "r"] * 18,
    }
    dataset = dataset_of(samples, names, **columns)
    tars = write_webdataset(
        tmp_path / "t", samples, 3, fields=lambda n: {"json": {key: own[n] for key, own in columns.items()}}
    )
    for source in (dataset, tars, write_parquet(tmp_path / "p", dataset, 2)):
        data = ImageDataset(source, label_column="side", fields="age").shuffle_split().preprocess(8)
        assert data.labels.tolist() == [0, 1] * 18 and data.get_batch().age[:3].tolist() == [0, 0.5, 1]
        assert set(data.train_indices % 6).isdisjoint(data.validation_indices % 6)
        assert ImageDataset(source, targets="age").labels.tolist() == columns["age"]
        assert ImageDataset(source, list(range(36))).labels.tolist() == list(range(36))


def test_lists_of_class_ids_are_never_flags(forms):
    dataset = forms["dataset"].remove_columns("label").add_column("tags", [[0, 1], [1, 1], [0, 0]] * 12)
    dataset = dataset.cast_column("tags", datasets.Sequence(datasets.ClassLabel(names=["x", "y", "z"])))
    data = ImageDataset(dataset)
    assert data.labels[:3].tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 0]]
    assert data.class_names == ["x", "y", "z"]


def test_a_dataset_keeps_its_selection_its_paths_and_its_transform(folder, forms, tmp_path):
    expected = epoch(ImageDataset(folder).select([7, 30, 2]).preprocess(8), "all")
    of_paths = datasets.load_dataset("imagefolder", data_dir=folder, cache_dir=tmp_path / "hf")["train"]
    of_paths.select([7, 30, 2]).to_parquet(tmp_path / "paths.parquet")
    for source in (
        forms["dataset"].select([7, 30, 2]),
        of_paths.select([7, 30, 2]),
        tmp_path / "paths.parquet",
    ):
        assert epoch(ImageDataset(source).preprocess(8), "all") == expected
    black = forms["dataset"].with_transform(lambda rows: rows | {"image": [np.zeros((8, 8, 3), np.uint8)]})
    assert not ImageDataset(black).preprocess(dtype="uint8").get_batch().images.any()


def test_the_state_that_version_1_saved_for_a_dataset_still_loads(forms):
    stored = Path(__file__).parent.parent / "stored/images-1-state-of-a-dataset.json"
    data = ImageDataset(forms["dataset"]).load_state(stored)
    assert data.validation_indices.tolist() == list(range(27, 36))
    assert data.labels.tolist() == list(forms["dataset"]["label"])


def test_saved_state_tells_datasets_with_the_same_labels_apart(forms, tmp_path):
    ImageDataset(forms["dataset"]).shuffle_split().save_state(tmp_path / "state.json")
    with pytest.raises(ValueError, match="has changed"):
        ImageDataset(forms["dataset"].select([1, 0, *range(2, 36)])).load_state(tmp_path / "state.json")


@pytest.mark.parametrize("form", FORMS)
def test_a_later_run_decodes_nothing(forms, form, decodes):
    first = epoch(ImageDataset(forms[form]).preprocess(8), "all")
    assert len(decodes) == 36
    assert epoch(pickle.loads(pickle.dumps(ImageDataset(forms[form]).preprocess(8))), "all") == first
    assert len(decodes) == 36


def test_only_new_and_changed_shards_are_indexed_and_decoded(folder, tmp_path, monkeypatch, decodes):
    samples, _ = samples_in(folder)
    epoch(ImageDataset(write_webdataset(tmp_path, samples[:24], 2)).preprocess(8), "all")
    scanned, part = [], webdataset._part
    monkeypatch.setattr(
        webdataset, "_part", lambda shard, *rest: scanned.append(shard.name) or part(shard, *rest)
    )
    write_webdataset(tmp_path, samples[24:], 1, "train-000002.tar")
    assert epoch(ImageDataset(tmp_path).preprocess(8), "all") == epoch(
        ImageDataset(folder, cache=False).preprocess(8), "all"
    )
    assert scanned == ["train-000002.tar"] and len(decodes) == 24 + 12 + 36
    write_webdataset(tmp_path, samples[:3], 1, "train-000002.tar")
    assert ImageDataset(tmp_path).labels[-4:].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("form", ["tars", "parquet"])
def test_a_shard_that_is_replaced_in_mid_run_is_an_error(forms, form, tmp_path):
    root = shutil.copytree(forms[form], tmp_path / "copy")
    data = ImageDataset(root).preprocess(8)
    first, *_, last = sorted(root.rglob("train-*"))
    shutil.copy(last, first)
    with pytest.raises(DataError, match="has changed since"):
        epoch(data, "all")


@pytest.mark.parametrize("form", ["tars", "tgz", "parquet"])
@pytest.mark.parametrize("length", [0, 100, 3584, -11_000])
def test_a_shard_that_is_cut_short_is_named(forms, form, length, tmp_path):
    root = shutil.copytree(forms[form], tmp_path / "copy")
    shard = max(path for path in root.rglob("*") if path.is_file())
    shard.write_bytes(shard.read_bytes()[:length])
    with pytest.raises(DataError, match=f"{shard.name}.*Download it again"):
        ImageDataset(root)


def test_a_damaged_image_is_named_found_and_skipped(tmp_path):
    contents = {f"{n}.{kind}": own for n in range(5) for kind, own in (("png", png(n)), ("cls", str(n % 2)))}
    shard = write_tar(tmp_path / "a.tar", contents | {"2.png": b"no image"})
    with pytest.raises(DataError, match=r"a\.tar/2\.png"):
        ImageDataset(shard).get_batch()
    assert "a.tar/2.png" in str(ImageDataset(shard).check())
    with pytest.warns(UserWarning, match="1 unreadable"):
        data = ImageDataset(shard, on_error="skip")
    assert data.get_batch().labels.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"1.png": png(), "1.seg.png": png(), "1.cls": "0"}, "path_column='seg.png'"),
        ({"1.png": png(), "1.cls": "0", "2.heic": "", "2.cls": "1"}, "'2.cls', but no image"),
        ({"1.png": png(), "1.cls": "0", "2.png": png()}, "2.png has no label"),
        ({"1.png": png(), "1.txt": "a", "1.cls.pyd": ""}, "format that is not read"),
        ({"1.png": png(), "1.json": "{oops"}, "1.json cannot be read"),
    ],
)
def test_samples_in_doubt_are_an_error(tmp_path, contents, message):
    with pytest.raises(DataError, match=message):
        ImageDataset(write_tar(tmp_path / "a.tar", contents))


def test_keys_with_dots_litter_and_fields_of_several_types(tmp_path):
    for shard, kind in enumerate([3, "three"]):
        fields = json.dumps({"meta": {"kind": kind}})
        contents = {
            f"cat.{n}.{end}": own for n in range(2) for end, own in (("png", png(n)), ("json", fields))
        }
        write_tar(tmp_path / f"{shard}.tar", contents | {"._cat.0.png": "litter"})
    assert ImageDataset(tmp_path, label_column="meta.kind").class_counts() == {"3": 2, "three": 2}


@pytest.mark.parametrize(
    ("shards", "column"),
    [({"n014.tar": "", "n250.tar": ""}, "shard"), ({"0.tar": "n014/", "1.tar": "n250/"}, "folder")],
)
def test_tars_of_bare_images_ask_whether_their_places_are_the_classes(tmp_path, shards, column):
    for name, prefix in shards.items():
        write_tar(tmp_path / name, {f"{prefix}{n}.png": png(n) for n in range(3)})
    with pytest.raises(DataError, match=f"label_column='{column}'"):
        ImageDataset(tmp_path)
    assert ImageDataset(tmp_path, label_column=column).class_counts() == {"n014": 3, "n250": 3}
    assert ImageDataset(tmp_path, label_column=[]).class_names == []


def test_zstd_shards_plain_bytes_and_float_images(tmp_path):
    deep = [io.BytesIO() for _ in range(2)]
    for file, value in zip(deep, (0.25, 1.0), strict=True):
        Image.fromarray(np.full((4, 4), value, np.float32)).save(file, "TIFF")
    plain = write_tar(
        tmp_path / "plain",
        {f"{n}.{end}": own for n in range(2) for end, own in (("tif", deep[n].getvalue()), ("cls", "0"))},
    )
    (tmp_path / "a.tar.zst").write_bytes(pa.compress(plain.read_bytes(), "zstd", asbytes=True))
    pq.write_table(pa.table({"jpg": [file.getvalue() for file in deep]}), tmp_path / "b.parquet")
    for name, options in (("a.tar.zst", {}), ("b.parquet", {"pixel_range": (0, 1)})):
        images = ImageDataset(tmp_path / name, **options).preprocess(normalize=None).get_batch().images
        assert images[:, 0, 0, 0].tolist() == pytest.approx([0.25, 1])


def test_a_compressed_shard_that_fits_nowhere_is_an_error(forms, tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "_MOST_HELD_BYTES", 1000)
    with pytest.raises(DataError, match="Raise UNIDATA_CACHE_GB"):
        ImageDataset(forms["tgz"], cache=Cache(tmp_path, 0)).preprocess(8).get_batch()


@pytest.mark.parametrize("form", ["tars", "parquet"])
def test_the_command_line_and_show(forms, form, monkeypatch, capsys):
    for command in ("inspect", "check"):
        monkeypatch.setattr("sys.argv", ["unidata", command, str(forms[form])])
        with pytest.raises(SystemExit, match="0"):
            main()
    assert "ImageDataset(" in capsys.readouterr().out
    assert len(ImageDataset(forms[form]).show(count=4).axes) == 4


@pytest.mark.parametrize(
    ("options", "are_alone"),
    [
        ({"compression": "none"}, True),
        ({"compression": "snappy"}, True),
        (
            {"compression": "snappy", "use_dictionary": False, "data_page_size": 1, "write_batch_size": 3},
            True,
        ),
        ({"compression": "snappy", "use_dictionary": False, "data_page_version": "2.0"}, True),
        ({"compression": "snappy", "use_dictionary": False, "data_page_version": "1.0"}, True),
        ({"compression": "zstd"}, False),
    ],
)
def test_an_image_is_fetched_without_its_row_group(tmp_path, monkeypatch, options, are_alone):
    rng = np.random.default_rng(0)
    contents = [
        rng.bytes(rng.integers(1, 150_000))
        + b"ab" * rng.integers(9000)
        + bytes(rng.integers(0, 4, 5000).tolist())
        for _ in range(30)
    ]
    contents += contents[3:6]
    table = pa.table({"image": [{"bytes": content, "path": None} for content in contents]})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=20, **options)
    read = ParquetContents([tmp_path / "a.parquet"], None, [], None).fetcher(None).read
    assert [read(0), read(20)] == [contents[0], contents[20]]
    fetched, read_bytes = [], files.read_bytes
    monkeypatch.setattr(
        files,
        "read_bytes",
        lambda path, start, stop: fetched.append(stop - start) or read_bytes(path, start, stop),
    )
    assert list(map(read, range(len(contents)))) == contents
    assert not are_alone or (len(fetched) == len(contents) and max(fetched) < 170_000 + 2 * 65_536)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train-00000-of-00003", "train-00002-of-00003"], "has 2 shards"),
        (["train-00000-of-00001-aa", "train-00000-of-00001-bb"], "has 2 shards"),
        (["test-00000-of-00001", "test_corrupt-00000-of-00001"], "several sets"),
    ],
)
def test_an_incomplete_or_doubled_repository_is_an_error(forms, tmp_path, names, message):
    for name in names:
        shutil.copy(forms["snappy"], tmp_path / f"{name}.parquet")
    with pytest.raises(DataError, match=message):
        ImageDataset(tmp_path)
    assert len(ImageDataset([f"{tmp_path}/*.parquet"])) == 72


def test_a_split_column_that_contradicts_the_shards_is_a_doubt(forms):
    dataset = forms["dataset"].add_column("split", ["train"] * 36)
    source = {"train": dataset.select(range(30)), "test": dataset.select(range(30, 36))}
    with pytest.raises(DataError, match="more than one way") as caught:
        ImageDataset(source)
    assert ImageDataset(source, **caught.value.choices[0]).split_sizes == {"train": 30, "test": 6}


def test_the_places_of_bare_images_are_read_as_folders_are(tmp_path):
    for name in ("St. Johns", "St. Bernard", "train"):
        write_tar(tmp_path / f"classes/{name}.tar", {f"dog.{n}.png": png(n) for n in range(2)})
    assert ImageDataset(tmp_path / "classes", label_column="shard").class_names == [
        "St. Bernard",
        "St. Johns",
        "train",
    ]
    for number, split in enumerate(["train", "test"]):
        write_tar(tmp_path / f"deep/{number}.tar", {f"all/{split}/{name}/sub/0.png": png() for name in "ab"})
    data = ImageDataset(tmp_path / "deep", label_column="folder")
    assert data.class_names == ["a", "b"] and data.split_sizes == {"train": 2, "test": 2}


@pytest.mark.parametrize("name", ["a.tar", "a.tgz"])
@pytest.mark.parametrize("other", ["{}.cls", "notes/{}.md"])
def test_a_tar_that_is_replaced_by_one_of_the_same_layout_is_an_error(tmp_path, name, other):
    contents = {"1.png": png(), other.format(1): "0"}
    mode = "w:gz" if name == "a.tgz" else "w"
    ImageDataset(write_tar(tmp_path / name, contents, mode))
    data = ImageDataset(tmp_path / name)
    write_tar(tmp_path / "new", contents, mode).replace(tmp_path / name)
    with pytest.raises(DataError, match="has changed since"):
        data.get_batch()


def test_numbered_shards_are_no_groups(folder, tmp_path):
    samples, names = samples_in(folder)
    for shards in (
        write_webdataset(tmp_path / "tars", samples, 12),
        write_parquet(tmp_path / "parquet", dataset_of(samples, names), 12),
    ):
        assert ImageDataset(shards).group_codes is None
