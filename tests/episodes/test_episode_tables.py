import numpy as np
import pandas as pd
import pytest

import unidata
from helpers import metaheac_frame
from unidata import EpisodeDataset
from unidata_episodes.opening import chunks

FRAME = pd.DataFrame(
    {
        "shop": ["007", "b", "007", "b"],
        "sold": [1, 0, 0, 1],
        "user": [2**40 + 1, 5, 6, 7],
        "price": [1.5, 2.25, 1000.5, 4],
        "town": ["Zürich", "NA", "Aix", "Aix"],
        "tags": [[3, 4], [], [5], [1, 2, 9]],
        "words": [["to be", "or"], ["or"], [], ["not"]],
        "pair": [[0.5, 1], [2, 3], [4, 5], [6, 7]],
    }
)
FEATURES = {"ids": ["user", "town", "tags", "words"], "floats": ["price", "pair"]}
IDS = [
    [2**40 + 1, 3, 3, 4, 0, 2, 3, 2, 2],
    [6, 1, 5, 0, 0, 1, 0, 0, 0],
    [5, 2, 0, 0, 0, 0, 2, 0, 1],
    [7, 1, 1, 2, 9, 3, 1, 0, 1],
]


def every_row(source, features=FEATURES, **options):
    """Each group's rows, by task and then in the table's order."""
    data = EpisodeDataset(source, "shop", "sold", features, second_stage=source, **options)
    return data, [batch.query_x for batch in data.data_loader]


WRITERS = {
    "a.pkl": FRAME.to_pickle,
    "indexed.pkl": FRAME.set_index("shop").to_pickle,
    "a.parquet": FRAME.astype({"town": "category"}).to_parquet,
    "a.csv": FRAME.to_csv,
    "german.csv": lambda path: path.write_text(
        "Sales\n\n" + FRAME.rename(columns=str.upper).to_csv(sep=";", decimal=",")
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_column_from_every_format(tmp_path, monkeypatch, name):
    monkeypatch.setattr(chunks, "_CHUNK_ROWS", 3)
    WRITERS[name](tmp_path / name)
    data, batches = every_row(tmp_path / name)
    ids, floats = (np.concatenate(group, axis=1)[0] for group in zip(*batches, strict=True))
    assert ids.tolist() == IDS and (ids.dtype, floats.dtype) == (np.int64, np.float32)
    assert floats.tolist() == [[1.5, 0.5, 1], [1000.5, 4, 5], [2.25, 2, 3], [4, 6, 7]]
    assert data.tasks.tolist() == ["007", "b"] and data.columns["tags_length"] == slice(5, 6)
    assert data.vocabulary_sizes == {
        "user": 2**40 + 2,
        "town": 4,
        "tags": 10,
        "tags_length": 4,
        "words": 4,
        "words_length": 3,
    }


def test_ids_keep_their_digits_beside_floats():
    assert every_row(FRAME, ["user", "price"])[1][0][0, 0].tolist() == [2**40 + 1, 1.5]
    with pytest.raises(ValueError, match="group of their own"):
        every_row(FRAME.assign(user=2**60 + 1), ["user", "price"])


def test_lengths_can_be_a_group_and_lists_can_be_cut():
    _, batches = every_row(
        FRAME,
        {"ids": ["tags", "user"], "sizes": "tags_length"},
        list_widths={"tags": 2},
        categorical=["user"],
    )
    assert batches[1].ids.tolist() == [[[0, 0, 2], [1, 2, 4]]] and batches[1].sizes.tolist() == [[[0], [2]]]


def test_composed_and_decomposed_accents_are_one_word():
    data = EpisodeDataset(
        FRAME.assign(town=["Z\u00fcrich"] * 2 + ["Zu\u0308rich"] * 2), "shop", "sold", ["town"]
    )
    batch = data.get_batch()
    assert data.vocabulary_sizes == {"town": 2}
    assert (batch.support_x == 1).all() and (batch.query_x == 1).all()


def test_the_vocabulary_is_trains_and_is_saved(tmp_path):
    data = EpisodeDataset(FRAME, "shop", "sold", ["town"]).set_split([0], [1]).preprocess(shots=1)
    assert data.vocabularies == {"town": ["Aix", "Zürich"]}
    batch = data.get_batch("validation")
    assert {batch.support_x.item(), batch.query_x.item()} == {0, 1}
    data.save_state(tmp_path / "state.json")
    other = EpisodeDataset(FRAME.assign(town="Zürich"), "shop", "sold", ["town"])
    assert (other.load_state(tmp_path / "state.json", split=False).get_batch().query_x == 2).all()


@pytest.mark.parametrize(
    ("frame", "features", "message"),
    [
        (FRAME, None, "pass features=.*'price'"),
        (FRAME, ["price", "age", "sex"], "lacks the columns 'age', 'sex'"),
        (FRAME, ["price", "sold"], "would leak"),
        (FRAME.assign(price=[1, 2, np.nan, 4]), ["price"], "row 2 has no value in 'price'"),
        (FRAME.assign(price=[1, -np.inf, 3, 4]), ["price"], "row 1 has no finite value in 'price'"),
        (FRAME.assign(tags=[[1], [2, 3], [4], [None]]), ["tags"], "row 3 has no value in 'tags'"),
        (FRAME.assign(shop=["a", None, "a", "a"]), ["price"], "row 1 has no value in 'shop'"),
        (FRAME.assign(sold="yes"), ["price"], "must be one number"),
        (FRAME.assign(town=[1, [2], 2, 3]), ["town"], "mixes types"),
        (FRAME[:0], ["price"], "no rows"),
    ],
)
def test_faulty_tables_are_explained(frame, features, message):
    with pytest.raises(ValueError, match=message):
        EpisodeDataset(frame, "shop", "sold", features)


@pytest.fixture
def files(tmp_path):
    metaheac_frame(120).to_pickle(tmp_path / "b.pkl")
    metaheac_frame(80, first=120).to_pickle(tmp_path / "c.pkl")
    return [str(tmp_path / "c.pkl"), str(tmp_path / "b.pkl")]


def test_every_file_is_read_and_converted_once(files, tmp_path, monkeypatch):
    assert unidata.load_dataset(tmp_path).task_rows.tolist() == [50] * 4
    monkeypatch.delattr("unidata_episodes.opening.conversion.convert")
    assert EpisodeDataset(tmp_path).info["preset"] == "MetaHeac"
    with pytest.raises(ValueError, match="twice"):
        EpisodeDataset([files[0], files[0]])


@pytest.mark.parametrize("names", [("train.csv", "test.csv"), ("ads.csv", "ads.tsv")])
def test_a_folder_that_would_leak_is_not_pooled(tmp_path, names):
    for name in names:
        FRAME.to_csv(tmp_path / name)
    with pytest.raises(ValueError, match="would leak"):
        EpisodeDataset(tmp_path, "shop", "sold", ["price"])


CONFIG = {"hyper_parameters.task_count": 3, "hyper_parameters.batch_size": 16}


@pytest.mark.parametrize("options", [{}, {"num_workers": 2}])
def test_paddlerec_gets_each_episode_once_and_fresh_ones_each_pass(paddle, files, options):
    from unidata_episodes import paddlerec

    loader = paddle.io.DataLoader(paddlerec.RecDataset(files, CONFIG), batch_size=None, **options)
    items = [item for _ in range(2) for item in loader]
    assert len(items) == len({tuple(item[0][0][0].numpy()[:, 2]) for item in items}) == 2 * 13
    for field, rows in zip(items[0], "xyxy", strict=True):
        assert len(field) == 3
        assert (
            [part.shape for part in field[0]] == [[16, 7], [16, 50], [16, 7], [16, 6]]
            if rows == "x"
            else field[0].shape == [16]
        )


@pytest.mark.parametrize("workers", [0, 2])
def test_paddlerec_tests_each_ad_once(paddle, files, workers):
    from unidata_episodes import paddlerec_test

    dataset = paddlerec_test.RecDataset(files, CONFIG)
    items = [*(item for item in paddle.io.DataLoader(dataset, batch_size=None, num_workers=workers))]
    assert sorted(item[0].tolist() for item in items) == [[0], [1], [2], [3]]
    for ad, support_x, support_y, query_x, _ in items:
        assert sorted(support_x[0].numpy()[:, 2]) == list(range(ad.item(), 120, 4)) and support_y.shape == [
            30
        ]
        assert query_x[0].numpy()[:, 2].tolist() == list(range(120 + ad.item(), 200, 4))


def test_paddlerec_fails_at_construction(tmp_path):
    from unidata_episodes import paddlerec

    (tmp_path / "cut.pkl").write_bytes(b"\x80\x04\x95")
    with pytest.raises(ValueError, match=r"cut\.pkl"):
        paddlerec.RecDataset([tmp_path / "cut.pkl"], CONFIG)


def test_real_metaheac(real_data):
    data = EpisodeDataset(real_data / "ads/metaheac/train")
    assert dict(zip(data.tasks, data.task_rows, strict=True)) == {2: 71, 9: 143, 10: 42, 17: 251, 21: 79}
    assert [group.shape for group in data.get_batch().support_x] == [
        (5, 32, width) for width in (7, 50, 7, 6)
    ]
    frame = pd.read_pickle(real_data / "ads/metaheac/test/test_stage2.pkl")
    stages = unidata.load_dataset(real_data / "ads/metaheac/test")
    for ad, batch in zip(stages.tasks, stages.data_loader, strict=True):
        rows = frame[frame.aid == ad]
        assert batch.support_x.ad.shape == (1, len(rows), 6)
        assert np.array_equal(batch.query_x.dynamic[0, :, stages.columns["kw1"]], np.stack(rows.kw1))


def test_real_open_bandit(real_data):
    path, texts = real_data / "ads/open_bandit/men.csv", [f"user_feature_{n}" for n in range(4)]
    floats = ["propensity_score", *(f"user-item_affinity_{n}" for n in range(34))]
    data = unidata.load_dataset(
        path, task="item_id", label="click", features={"ids": texts, "floats": floats}
    )
    assert (len(data), data.task_rows.sum(), data.task_positives.sum()) == (34, 10_000, 46)
    assert data.vocabulary_sizes == (pd.read_csv(path)[texts].nunique() + 1).to_dict()
    assert [(x.shape[2], x.dtype) for x in data.get_batch().query_x] == [(4, np.int64), (35, np.float32)]


def test_numbers_parted_by_spaces_are_a_list(tmp_path):
    (tmp_path / "t.csv").write_text("task,y,seen\n0,0,7\n0,1,12 345\n0,0,6 5 4\n0,1,65 4\n")
    batch = EpisodeDataset(tmp_path / "t.csv", "task", "y", ["seen"]).preprocess(shots=2).get_batch()
    rows = sorted([*batch.support_x[0].tolist(), *batch.query_x[0].tolist()])
    assert rows == [[6, 5, 4, 3], [7, 0, 0, 1], [12, 345, 0, 2], [65, 4, 0, 2]]


def test_ids_that_could_be_thousands_are_a_doubt(tmp_path):
    (tmp_path / "t.csv").write_text("shop,sold,seen\n0,0,101 205 307\n0,1,400\n")
    with pytest.raises(unidata.DataError, match=r"a list.*a number with thousands") as caught:
        EpisodeDataset(tmp_path / "t.csv", "shop", "sold", ["seen"])
    found = [
        every_row(tmp_path / "t.csv", ["seen"], **choice)[1][0][0, 0].tolist()
        for choice in caught.value.choices
    ]
    assert found == [[101, 205, 307, 3], [101_205_307]]


def test_a_table_without_a_header_goes_by_the_columns_numbers(tmp_path):
    (tmp_path / "ratings.dat").write_text("1::2::0::978\n1::0::2::979\n7::1::1::980\n7::3::5::981\n")
    data = EpisodeDataset(tmp_path / "ratings.dat", "0", "2", ["1"])
    assert data.task_rows.tolist() == [2, 2] and data.info["inferred"]["header"] is False
    assert data.info["left out"] == {"columns not in features=": {"count": 1, "examples": ["3"]}}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_empty_category_is_the_unknown_word(tmp_path, suffix):
    getattr(FRAME.assign(town=["Aix", None, None, "Bern"]), f"to_{suffix}")(tmp_path / f"t.{suffix}")
    data, batches = every_row(tmp_path / f"t.{suffix}", ["town"])
    assert [batch.ravel().tolist() for batch in batches] == [[1, 0], [0, 2]] and data.vocabulary_sizes == {
        "town": 3
    }


def test_a_partitioned_table_is_converted_again_when_a_part_is_added(tmp_path):
    for expected in (2, 4):
        FRAME.assign(shop=[7, 12] * 2).to_parquet(tmp_path / "t", partition_cols=["shop"])
        data = EpisodeDataset(tmp_path / "t", "shop", "sold", ["price"])
        assert data.tasks.tolist() == [7, 12] and data.task_rows.tolist() == [expected] * 2


def test_one_huge_list_is_refused_before_all_are_padded_to_it():
    frame = pd.DataFrame({"shop": 1, "sold": 0, "seen": [[1] * 9000] + [[2]] * 40_000})
    with pytest.raises(unidata.DataError, match=r"padded to the 9000.*list_widths="):
        EpisodeDataset(frame, "shop", "sold", ["seen"])
    assert (
        EpisodeDataset(frame, "shop", "sold", ["seen"], list_widths={"seen": 2}).get_batch()[0].shape[2] == 3
    )


def test_two_stages_refuse_a_batch_size():
    with pytest.raises(ValueError, match="batch_size=4 does not apply"):
        every_row(FRAME)[0].preprocess(batch_size=4)


def test_a_dict_by_split_of_json_lines_with_labels_in_quotes(tmp_path):
    for split, shop in (("train", "b"), ("test", "007")):
        rows = FRAME[FRAME.shop == shop].astype({"sold": str})
        rows.to_json(tmp_path / f"{split}.jsonl.gz", orient="records", lines=True)
    sources = {split: tmp_path / f"{split}.jsonl.gz" for split in ("train", "test")}
    data = EpisodeDataset(sources, "shop", "sold", ["price"])
    assert data.tasks[data.train_indices].tolist() == ["b"] and data.tasks[data.test_indices].tolist() == [
        "007"
    ]
    assert data.task_positives.tolist() == [1, 1]
    with pytest.raises(unidata.DataError, match="has rows in train and in"):
        EpisodeDataset({"train": FRAME[:2], "test": FRAME[2:]}, "shop", "sold", ["price"])


def test_a_missing_mark_among_numbers_is_the_unknown_id(tmp_path):
    (tmp_path / "views.csv").write_text("session,user,item\n1,NA,3\n1,NA,4\n2,56,3\n2,84,5\n")
    data = EpisodeDataset(
        tmp_path / "views.csv", task="session", label="item", features=["user"], categorical=["user"]
    )
    assert data.vocabularies == {"user": ["56", "84"]} and data.info["empty cells"] == {"user": 2}


def test_tables_without_headers_must_have_as_many_columns(tmp_path):
    (tmp_path / "clicks.csv").write_text("1,7,0.5\n1,8,0.6\n")
    (tmp_path / "users.csv").write_text("1,30,0.5,2\n2,40,0.5,3\n")
    with pytest.raises(unidata.DataError, match=r"clicks\.csv has 3 and .*users\.csv has 4"):
        EpisodeDataset(tmp_path, "0", "1", ["2"])


def test_minus_one_among_half_stars_may_mean_not_rated():
    frame = pd.DataFrame({"user": 1, "item": range(4), "stars": [0.5, -1, 4.5, -1]})
    with pytest.raises(unidata.DataError, match="is -1 in some rows"):
        EpisodeDataset(frame, "user", "stars", ["item"])
    assert len(EpisodeDataset(frame, "user", "stars", ["item"], dense=["stars"])) == 1
    assert len(EpisodeDataset(frame.assign(stars=[0.5, -1, -0.25, 1]), "user", "stars", ["item"])) == 1
