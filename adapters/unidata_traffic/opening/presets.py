"""The published benchmarks, and finding their files."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from unidata.plugin import DataError, Location, PathLike, Reading, ambiguity, files, listed, table_files, text

ARRAY_SUFFIXES = (".npz", ".h5", ".hdf5", ".hdf", ".npy")


type PublishedBy = Literal["DCRNN", "LargeST", "Informer"]
"""The paper whose code `protocol="published"` follows."""


class Shares(NamedTuple):
    """The shares of the windows that each split gets."""

    train: float
    validation: float
    test: float


class Dates(NamedTuple):
    """Where the held-out splits begin and end."""

    val_start: str
    test_start: str
    test_end: str


@dataclass(frozen=True)
class Preset:
    """A published benchmark: how it is recognised, and what its files do not say."""

    name: str
    spellings: str
    """A pattern for names and file stems, in lower case and without dashes or underscores."""
    start: str | None
    split: Shares | Dates
    published_at: str
    sensor_counts: tuple[int, ...]
    steps: int | None
    feature_count: int = 1
    """Any further features were added by the user, so the missing value is not theirs."""
    step_minutes: int = 5
    missing_value: float | None = 0.0
    protocol: PublishedBy = "DCRNN"
    column_wise: bool = False
    suffixes: tuple[str, ...] = ARRAY_SUFFIXES
    """Those of its series' file. Beside the traffic benchmarks, a CSV of their name is their graph."""

    def fits(self, file: object, steps: int, sensor_count: int, has_timestamps: bool) -> bool:
        """Whether a file with this preset's name holds its series. A part of it does if it has its own times."""
        if isinstance(self.split, Dates) and has_timestamps and steps == self.steps:
            return True  # some of its columns may be left out, or be covariates
        if sensor_count not in self.sensor_counts:
            return False
        if has_timestamps or self.steps in (None, steps):
            return True
        raise ambiguity(
            f"{file}, which has the name and the sensors of {self.name} but {steps} steps instead of {self.steps},",
            [
                Reading(f"the beginning of that series, from {self.start}", {"preset": self.name}),
                Reading("a series with no times and no missing value", {"preset": False}),
            ],
        )


_STSGCN = "https://github.com/Davidham3/STSGCN"
_DCRNN = "https://github.com/liyaguang/DCRNN"
_LARGEST = "https://github.com/liuxu77/LargeST"
_LARGEST_NAMES = r"largest(\d{4})?|(ca|gla|gba|sd)his(raw)?\d{4}"
_ETT = "https://github.com/zhouhaoyi/ETDataset"
_ETT_DATES = Dates("2017-06-26", "2017-10-24", "2018-02-21")  # after 12, 16 and 20 months of 30 days
_6_2_2 = Shares(0.6, 0.2, 0.2)
_7_1_2 = Shares(0.7, 0.1, 0.2)


def _ett(name: str, steps: int, step_minutes: int) -> Preset:
    return Preset(
        name,
        name.lower(),
        "2016-07-01",
        _ETT_DATES,
        _ETT,
        (7,),
        steps,
        step_minutes=step_minutes,
        missing_value=None,
        protocol="Informer",
        column_wise=True,
        suffixes=(".csv",),
    )


PRESETS = (
    Preset("PEMS03", "pems[0d]3", "2018-09-01", _6_2_2, _STSGCN, (358,), 26208),
    Preset("PEMS04", "pems[0d]4", "2018-01-01", _6_2_2, _STSGCN, (307,), 16992, feature_count=3),
    Preset("PEMS07", "pems[0d]7", "2017-05-01", _6_2_2, _STSGCN, (883,), 28224),
    Preset("PEMS08", "pems[0d]8", "2016-07-01", _6_2_2, _STSGCN, (170,), 17856, feature_count=3),
    Preset("METR-LA", "metrla", "2012-03-01", _7_1_2, _DCRNN, (207,), 34272),
    Preset("PEMS-BAY", "pemsbay|metrbay", "2017-01-01", _7_1_2, _DCRNN, (325,), 52116),
    Preset(
        "LargeST", _LARGEST_NAMES, None, _6_2_2, _LARGEST, (8600, 3834, 2352, 716), None, protocol="LargeST"
    ),
    _ett("ETTh1", 17420, 60),
    _ett("ETTh2", 17420, 60),
    _ett("ETTm1", 69680, 15),
    _ett("ETTm2", 69680, 15),
)


def matching(name: str) -> Preset | None:
    """The preset that a name or a file's stem spells. A year in it is the start of one that has none."""
    folded = text.folded(name)
    for preset in PRESETS:
        if not re.fullmatch(preset.spellings, folded):
            continue
        year = re.search(r"\d{4}$", folded)
        if year and not preset.start:
            return replace(preset, start=f"{year[0]}-01-01")
        return preset
    return None


def named(name: str) -> Preset:
    """The preset that `preset=` names. Any other name is a ValueError."""
    preset = matching(str(name))
    if preset is None:
        choices = listed((known.name for known in PRESETS), 20)
        raise ValueError(f"preset={name!r} is not valid: choose from {choices}.")
    return preset


def locate(source: PathLike, root: PathLike | None) -> Location:
    """The file that a path, a preset's folder or a preset's name stands for."""
    path = files.absolute(source, root or "")
    preset = matching(path.stem)
    if files.is_file(path) or (preset is None and not files.is_dir(path)):
        return files.existing(path)
    if preset is None:
        return _table_folder(path)
    folders = _folders_to_search(path)
    for folder in folders:
        found = _files_of(preset, folder, depth=1)
        if len(found) > 1:
            raise DataError(
                f"{preset.name} could be {' or '.join(map(str, found))}. Give the file, or a list."
            )
        if found:
            return files.existing(found[0])
    raise FileNotFoundError(
        f"{preset.name} was looked for in {' and '.join(map(str, folders or [path]))}, and is not there. It is "
        f"published at {preset.published_at}. Download it, and give its file, or its folder as root=."
    )


def _table_folder(folder: Location) -> Location:
    """A folder that is one Parquet table, as Spark writes them."""
    if table_files.is_partitioned(folder) or table_files.format_of(folder) == "Parquet":
        return files.existing(folder)
    subfolders, names = files.children(folder)
    raise DataError(
        f"{folder} is a folder, with {listed([*names, *subfolders]) or 'nothing'}. Give the series' file in it, "
        "or a list of files that follow each other in time. If each file is a series of its own, such as a "
        "patient's, pass independent=True and a dict of the files by their ids: "
        "{path.stem: path for path in paths}."
    )


def _folders_to_search(path: Location) -> list[Location]:
    if files.is_dir(path):
        return [path]
    if path.suffix:  # it names one file, which is absent
        return []
    return [path.parent, path.parent / "data"]


def _files_of(preset: Preset, folder: Location, depth: int) -> list[Location]:
    """The preset's series in `folder`, or in a folder of its name there."""
    if not files.is_dir(folder):
        return []
    subfolders, names = files.children(folder)
    for suffix in preset.suffixes:
        found = [
            folder / name for name in names if name.lower().endswith(suffix) and _is_file_of(preset, name)
        ]
        if found:
            return found
    if depth == 0:
        return []
    for name in subfolders:
        spelled = matching(name)
        if spelled and spelled.name == preset.name:
            found = _files_of(preset, folder / name, depth - 1)
            if found:
                return found
    return []


def _is_file_of(preset: Preset, file_name: str) -> bool:
    """Whether the name spells the preset, and its year if one was asked for."""
    spelled = matching(Path(file_name).stem)
    return spelled is not None and spelled.name == preset.name and preset.start in (None, spelled.start)
