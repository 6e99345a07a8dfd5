import numpy as np
import pytest
from PIL import Image

from helpers import noise, pixels, write_images
from unidata import ImageDataset, concat, testing, vision

PETS = [f"{name}/{number}.png" for name in ("cat", "dog") for number in range(6)]
ARRAY = np.stack([noise(seed=100 + seed) // 2 for seed in range(8)])
ARRAY_NAMES = ["dog", "ant"] * 4
ITEMS = [(noise(seed=200 + seed) // 3, name) for seed, name in enumerate(["bee", "cat", "bee"] * 2)]


@pytest.fixture
def pets(tmp_path):
    return write_images(tmp_path / "pets", PETS)


def names(data):
    labels = np.concatenate([batch.labels for batch in data.data_loader])
    assert np.array_equal(labels, data.labels)
    return [data.class_names[label] if label >= 0 else None for label in labels]


def in_memory(labels, count=None, **options):
    return ImageDataset(ARRAY[: count or len(labels)], labels, **options)


def nested(pets):
    """A selection of a concatenation of a concatenation, and the images and names that it must hold."""
    images = np.concatenate(
        [[Image.open(pets / name) for name in PETS], ARRAY, [image for image, _ in ITEMS]]
    )
    all_names = np.array([name[:3] for name in PETS] + ARRAY_NAMES + [name for _, name in ITEMS])
    inner = concat([ImageDataset(pets).select(range(1, 12)), in_memory(ARRAY_NAMES)])
    chosen = np.random.default_rng(0).permutation(25)[:22]
    return (
        concat([inner, ImageDataset(ITEMS)]).select(chosen),
        images[1:][chosen],
        all_names[1:][chosen].tolist(),
    )


def test_a_nested_mix_of_sources_holds_the_right_images_and_classes(pets):
    data, images, expected = nested(pets)
    assert np.array_equal(pixels(data.preprocess(batch_size=5, dtype="uint8")), images)
    assert data.class_names == ["cat", "dog", "ant", "bee"] and names(data) == expected
    assert data.info["classes"] == {name: expected.count(name) for name in data.class_names}
    assert (
        data.paths is None and data.info["folder"] is None and " + array" in data.info["inferred"]["layout"]
    )


def test_statistics_and_weights_come_from_the_train_of_the_whole(pets):
    data, images, expected = nested(pets)
    data.set_split(range(16), range(16, 22)).preprocess(normalize="fit")
    assert data.mean == pytest.approx(images[:16].mean(axis=(0, 1, 2)) / 255)
    counts = {name: expected[:16].count(name) for name in data.class_names}
    assert data.class_counts("train") == counts
    assert data.class_weights == pytest.approx([4 / count for count in counts.values()])
    assert data.sample_weights == pytest.approx([4 / counts[name] for name in expected])


def test_a_nested_mix_keeps_the_promises(pets):
    data, _, _ = nested(pets)
    testing.check_dataset(data.preprocess(8, 4, ["random_resized_crop", "hflip"], normalize="fit"), ["numpy"])


def test_show_names_each_image_by_the_merged_classes(pets):
    data, images, expected = nested(pets)
    name_of = {image.tobytes(): name for image, name in zip(images, expected, strict=True)}
    figure = data.preprocess(dtype="uint8").show(count=8)
    shown = [np.rint(axes.images[0].get_array() * 255).astype(np.uint8).tobytes() for axes in figure.axes]
    assert len(shown) == 8 and [axes.get_title() for axes in figure.axes] == [
        name_of[image] for image in shown
    ]


def test_a_nested_mix_saves_and_loads(pets, tmp_path):
    path = tmp_path / "state.json"
    data = nested(pets)[0].shuffle_split(seed=3).preprocess(8, add_aug="hflip", normalize="fit")
    data.save_state(path)
    assert np.array_equal(pixels(nested(pets)[0].load_state(path), "train"), pixels(data, "train"))
    assert in_memory(["bee", "dog"]).load_state(path, split=False).labels.tolist() == [3, 1]
    reopened = nested(pets)[0]
    Image.fromarray(noise(20, 20)).save(pets / PETS[3])
    with pytest.raises(ValueError, match="file sizes"):
        reopened.load_state(path)


def test_a_concatenation_under_a_loaded_class_map_is_still_the_same_data(tmp_path):
    def opened():
        return concat([in_memory(["a", "b"]), in_memory(["c"])])

    path = tmp_path / "state.json"
    in_memory(["a", "b", "c"], classes="cba").save_state(path)
    opened().load_state(path, split=False).set_split([0, 2], [1]).save_state(path)
    assert opened().load_state(path).labels.tolist() == [2, 1, 0]


def test_nothing_is_decoded_again(pets, tmp_path, cache_folder, monkeypatch):
    parts = [ImageDataset(root).preprocess(8) for root in (pets, write_images(tmp_path / "more", PETS[:2]))]
    expected = np.concatenate([pixels(part) for part in parts])
    entries = set(cache_folder.iterdir())
    monkeypatch.setattr(vision, "read_rgb", lambda *arguments: pytest.fail("a file was decoded"))
    assert np.array_equal(pixels(parts[0].select([7, 2])), expected[[7, 2]])
    assert np.array_equal(pixels(concat(parts).select([13, 0, 12])), expected[[13, 0, 12]])
    assert set(cache_folder.iterdir()) == entries


def test_paths_follow_the_samples(pets, tmp_path):
    more = write_images(tmp_path / "more", ["ant/0.png"])
    whole = concat([ImageDataset(pets), ImageDataset(more), in_memory(["ant"])])
    assert list(whole.select([12, 7]).paths) == [str(more / "ant/0.png"), str(pets / PETS[7])]
    assert list(whole.select([12, 7]).select([1]).paths) == [str(pets / PETS[7])]


def test_select_keeps_the_class_map_and_leaves_the_parent_alone(pets):
    data = ImageDataset(pets)
    dogs = data.select(data.labels == 1)
    assert dogs.class_counts() == {"cat": 0, "dog": 6} and dogs.get_batch().labels.tolist() == [1] * 6
    concat([data, in_memory(["ant"])])
    assert data.class_counts() == {"cat": 6, "dog": 6} and len(data.paths) == 12 and data.dataset_dir == pets


def test_selecting_from_a_wrapped_dataset_reads_only_what_is_selected():
    class Spy(list):
        def __getitem__(self, index):
            read.append(index)
            return super().__getitem__(index)

    read = []
    data = ImageDataset(Spy((image, number) for number, image in enumerate(ARRAY))).select([6, 2])
    assert data.get_batch().labels.tolist() == read == [6, 2]
    assert data.labels.tolist() == [6, 2] and len(data.class_names) == 8


def test_bare_ids_merge_with_ids_and_not_with_names():
    assert concat([in_memory([1, 0]), in_memory([3, 1])]).labels.tolist() == [1, 0, 3, 1]
    for parts in ([[0, 1], ["a", "b"]], [["a", "b"], [0, 1]]):
        with pytest.raises(ValueError, match=r"bare class ids.*classes="):
            concat([in_memory(labels) for labels in parts])
    with pytest.raises(ValueError, match="bare class ids"):
        concat([concat([in_memory([0]), in_memory([1])]), in_memory(["a"])])
    assert names(concat([in_memory(["a", "b"]), in_memory([0, 1], classes="ca")])) == ["a", "b", "c", "a"]


def test_single_label_beside_multi_label_becomes_multi_label():
    data = concat([in_memory(["c", "b"]), in_memory([["a", "c"], []])])
    assert data.class_names == ["b", "c", "a"]
    assert data.get_batch().labels.tolist() == [[0, 1, 0], [1, 0, 0], [0, 1, 1], [0, 0, 0]]


@pytest.mark.parametrize(("labels", "no_label"), [(["a", "b"], -1), ([["a", "b"], []], [0, 0])])
def test_an_unlabelled_part_must_be_test(labels, no_label):
    train = in_memory(labels).set_split([0, 1])
    data = concat([in_memory(None, 1).set_split(test=[0]), train])
    assert data.get_batch("test").labels.tolist() == [no_label] and len(data.get_batch("train").labels) == 2
    with pytest.raises(ValueError, match="validation has images with no label: 2"):
        concat([train, in_memory(None, 1).set_split(validation=[0])])
    with pytest.raises(ValueError, match="train has images with no label: 2"):
        concat([in_memory(labels), in_memory(None, 1)]).set_split([0, 1, 2]).get_batch("train")


def test_a_file_in_two_parts_stays_in_one_split(pets, tmp_path):
    (tmp_path / "link").symlink_to(pets)
    listed = ImageDataset([tmp_path / "link" / PETS[7]], ["dog"])
    data = concat([concat([ImageDataset(pets), in_memory(ARRAY_NAMES)]), listed])
    for seed in range(8):
        train = data.shuffle_split(0.5, 0.5, seed=seed).train_indices
        assert (7 in train) == (20 in train)
    with pytest.raises(ValueError, match="leak"):
        concat([ImageDataset(pets).set_split(range(12)), listed.set_split(test=[0])])


def test_different_images_at_the_same_place_or_name_are_not_taken_for_one(pets, tmp_path):
    def part(root):
        (root / "list.csv").write_text("path,label\ncat/0.png,cat\ncat/0.png,cat\n")
        return concat([ImageDataset(root / "list.csv"), in_memory(["cat"])])

    other = write_images(tmp_path / "other", PETS[:1])
    data = concat([part(pets).set_split(range(3)), part(other).set_split(test=range(3))])
    assert data.split_sizes == {"train": 3, "test": 3}


def test_groups_follow_a_selection(pets):
    (pets / "list.csv").write_text("path,label,group\n" + "".join(f"{name},x,g{name[4]}\n" for name in PETS))
    data = ImageDataset(pets / "list.csv").select([0, 1, 2, 3, 6, 7, 8, 9])
    for seed in range(4):
        train = set(data.shuffle_split(0.5, 0.5, seed=seed).train_indices.tolist())
        assert train == {index % 4 + half for index in train for half in (0, 4)}


def test_check_names_files_and_indices_of_the_whole(pets):
    copy = ImageDataset(np.array(Image.open(pets / PETS[2]))[None], ["dog"]).set_split(test=[0])
    data = concat([ImageDataset(pets).set_split(range(12)), copy]).select([12, 2, 8, 9])
    (pets / PETS[9]).write_bytes(b"broken")
    items = {finding.code: finding.items for finding in data.check()}
    assert items["leak"] == items["conflict"] == [[0, str(pets / PETS[2])]]
    assert [name for name, _ in items["unreadable"]] == [str(pets / PETS[9])]
