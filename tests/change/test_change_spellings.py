"""Random trees in many spellings give the clean result or an error, and never another value."""

import os
import random

from change_trees import pairs_in, write_others, write_pair

import unidata

TREES = 15 * int(os.environ.get("UNIDATA_TRIALS", 8))
DATES = ["A B", "t1 t2", "time1 time2", "Image1 Image2", "before after", "pre post", "old new", "2009 2011"]
UNKNOWN_DATES = ["summer autumn", "then now"]
MASKS = ["label", "labels", "mask", "gt", "OUT", "ref", "change"]
FORMS = [
    "{split}/{role}/{name}",
    "{role}/{split}/{name}",
    "{split}/{split}/{role}/{name}",
    "{split}/{role}/{name}_{role}",
    "{split}/{name}/{role}",
    "{split}/{name}-{role}",
    "{split}/{role}_{name}",
    "{split}/{name}/{name}_{role}",
]
SPLITS = [
    {"all": ""},
    {"train": "train", "test": "test"},
    {"train": "Training", "validation": "VAL", "test": "Testing"},
    {"train": "cd_train", "validation": "cd_valid"},
]
NAMES = ["p{}", "{:04}", "new york {}", "tile.{}", "Zürich_{}_0", "a_{}_b"]
LEVELS = [(0, 255), (0, 1), (1, 2), (0, 200)]
LITTER = [".DS_Store", "Thumbs.db", "README.txt", "__MACOSX/._x.png", "notes/plan.md", "scene.tfw"]


def write_tree(root, rng):
    """Returns the numbers of each split's pairs, and whether the tree says enough to be opened."""
    dates = rng.choice(DATES * 2 + UNKNOWN_DATES)
    mask = rng.choice(MASKS * 2 + ["truth"])
    spell = rng.choice([str, str.upper, str.lower, str.title])
    roles = [spell(word) for word in (*dates.split(), mask)]
    suffixes = [rng.choice([".png", ".PNG", ".tif", ".bmp"]) for _ in roles]
    form, splits, name_form, levels = (rng.choice(options) for options in (FORMS, SPLITS, NAMES, LEVELS))
    listing = None if "all" in splits else rng.choice([None, None, "paths", "names"])
    if listing == "names":
        form = FORMS[0]
    root /= rng.choice(["", "download", "archive (1)/My Data"])

    expected = {}
    for place, (split, folder) in enumerate(splits.items()):
        expected[split] = list(range(10 * place, 10 * place + rng.randint(1, 3)))
        rows = []
        for number in expected[split]:
            name = name_form.format(number)
            parts = {"split": "" if listing else folder, "name": name}
            stems = [os.path.normpath("./" + form.format(role=role, **parts)) for role in roles]
            paths = [stem + suffix for stem, suffix in zip(stems, suffixes, strict=True)]
            write_pair(root, number, *paths, levels=levels)
            rows.append(paths if listing == "paths" else [name + rng.choice(["", ".png"])])
        if listing:
            write_list(root / f"{folder}.txt", rows, rng)
    for name in rng.sample(LITTER, 2):
        path = rng.choice([root, *sorted(path for path in root.iterdir() if path.is_dir())]) / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("litter")
    has_a_stray = rng.random() < 0.15
    if has_a_stray:
        write_others(root, rng.choice(["preview.png", "vis/p0.png"]))
    return expected, dates in DATES and mask in MASKS and not has_a_stray


def write_list(path, rows, rng):
    separator = rng.choice([" ", "\t", ",", ";"])
    header = ["name"] if len(rows[0]) == 1 else ["before", "after", "mask"]
    lines = [separator.join(row) for row in rng.choice([rows, [header, *rows]])]
    content = rng.choice(["\n", "\r\n"]).join(lines).replace("/", rng.choice("/\\"))
    path.write_bytes(content.encode(rng.choice(["utf-8", "utf-8-sig"])))


def test_random_trees(tmp_path):
    for seed in range(TREES):
        root = tmp_path / str(seed)
        expected, is_clear = write_tree(root, random.Random(seed))
        try:
            data = unidata.ChangeDataset(root, cache=False)
        except unidata.DataError:
            assert not is_clear, seed
            continue
        assert pairs_in(data) == expected, seed
