"""The layouts of published datasets whose labels or splits lie in files of their own.

To add one, declare it here and give it a miniature in the tests. `published` does the reading.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Lookup(NamedTuple):
    """A text file that has a line for each image."""

    file: str
    line: str
    """The pattern of a line. Its group `key` is the image's name, with or without folders and suffix."""
    has_header: bool = False
    meanings: Mapping[str, str] | None = None
    """What each spelling of the group `value` stands for, if not for itself."""
    names_in: "Lookup | None" = None
    """If the keys are ids: the file that gives the image's name for each."""


class Part(NamedTuple):
    """A folder of images, at any depth."""

    folder: str
    split: str | Lookup
    has_class_folders: bool = False
    labels: Lookup | None = None
    group: str | None = None
    """A pattern that finds, in an image's path, what it shares with the others that show the same thing."""


class Layout(NamedTuple):
    """A dataset is recognised by having every one of the files in `marks`."""

    name: str
    marks: tuple[str, ...]
    parts: tuple[Part, ...]


TINY_IMAGENET = Layout(
    "Tiny ImageNet",
    marks=("val/val_annotations.txt",),
    parts=(
        Part("train", "train", has_class_folders=True),
        Part(
            "val", "validation", labels=Lookup("val/val_annotations.txt", r"(?P<key>\S+)\s+(?P<value>\S+).*")
        ),
        Part("test", "test"),
    ),
)

_SOLUTIONS = Lookup("LOC_val_solution.csv", r"(?P<key>[^,]+),(?P<value>n\d+) .*", has_header=True)
IMAGENET_FROM_KAGGLE = Layout(
    "ImageNet, as Kaggle has it",
    marks=("LOC_val_solution.csv",),
    parts=(
        Part("ILSVRC/Data/CLS-LOC/train", "train", has_class_folders=True),
        Part("ILSVRC/Data/CLS-LOC/val", "validation", labels=_SOLUTIONS),
        Part("ILSVRC/Data/CLS-LOC/test", "test"),
    ),
)

_BIRD_SPLITS = Lookup(
    "train_test_split.txt",
    r"(?P<key>\S+) (?P<value>[01])",
    meanings={"1": "train", "0": "test"},
    names_in=Lookup("images.txt", r"(?P<key>\S+) (?P<value>.+)"),
)
CUB_200 = Layout(
    "CUB-200-2011",
    marks=("images.txt", "image_class_labels.txt", "train_test_split.txt"),
    parts=(Part("images", _BIRD_SPLITS, has_class_folders=True),),
)
NABIRDS = CUB_200._replace(name="NABirds", marks=(*CUB_200.marks, "hierarchy.txt"))

# Each real sign was filmed, and its 30 frames are called <track>_<frame>.ppm.
_SIGN_TRACKS = Part("Final_Training/Images", "train", has_class_folders=True, group=r".*_")
_SIGN_MARK = "Final_Training/Images/00000/GT-00000.csv"
_SIGN_CLASSES = Lookup(
    "GT-final_test.csv",
    r"(?P<key>[^;]+);.*;(?P<value>\d+)",
    has_header=True,
    meanings={str(number): f"{number:05}" for number in range(43)},
)
GTSRB = Layout(
    "GTSRB",
    marks=(_SIGN_MARK,),
    parts=(_SIGN_TRACKS, Part("Final_Test", "test")),
)
GTSRB_WITH_TEST_LABELS = Layout(
    "GTSRB",
    marks=(_SIGN_MARK, _SIGN_CLASSES.file),
    parts=(_SIGN_TRACKS, Part("Final_Test", "test", labels=_SIGN_CLASSES)),
)

LAYOUTS = (TINY_IMAGENET, IMAGENET_FROM_KAGGLE, NABIRDS, CUB_200, GTSRB_WITH_TEST_LABELS, GTSRB)
