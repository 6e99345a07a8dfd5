"""Files that nothing reads, although they are images or speak of them. Their content decides, and not their name."""

import os
import re
from itertools import chain, islice
from pathlib import Path

from unidata.plugin import DataError, Location, files, listed, quoted, split_named, splits_in, table_files
from unidata_images.opening.listing import Listing
from unidata_images.opening.tree import Tree

_SAYS_NOTHING_OF_SAMPLES = re.compile(
    r".*(licen[cs]e|readme|credit|attribution|copyright|checksum|md5|sha\d|submi).*"
    r"|.*\.(py|ipynb|sh|m|r|log|md|rst|html?|pdf|zip|tar|tar\.gz|tgz|7z|rar|pth?|ckpt|onnx|safetensors|db|cache)",
    re.IGNORECASE,
)
_MOST_FILES_IN_A_FOLDER = 40  # more are one for each image
_MOST_FILES = 200  # more are one for each class or video, so that some of them stand for the rest
_FILES_TRIED = 16
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")
_BYTES_OF_A_SIGNATURE = 4
_BYTES_READ = 1 << 16
_FEWEST_MENTIONS = 5  # fewer may be examples in a note, or alike by chance
_WORD = re.compile(r"[^\W_]+")
_FRACTION = re.compile(r"(?<![\w.])\d+\.\d+(?![\w.])")
_ID = re.compile(r"\d{4,}|(?=.*\d)(?=.*\D).{2,}")  # a shorter number may as well be a size or a count
_NAME = re.compile(r"[^\s,;|\"'/\\<>:=\[\]{}]+")
_FIELD_BORDER = re.compile(r"[\s,;|\N{REPLACEMENT CHARACTER}]")  # the last stands for bytes that are no text


def require_none_unread(listing: Listing, tree: Tree, needs_labels: bool) -> None:
    """Refuse the unused files that may hold the labels or the splits that the images are still open to.

    Args:
        needs_labels: whether the images have no labels, or only those of folders that nothing confirms. If
            not, they lack only splits.
    """
    texts = {path: _ends(tree.root / path) for path in _unused(tree)}
    classes = {label for label in listing.labels if isinstance(label, str)}

    def may_matter(path: str, text: str) -> bool:
        is_of_one_class = not classes.isdisjoint(path.split("/")[:-1])  # so that it cannot tell classes apart
        return (needs_labels and not is_of_one_class and not _is_bare_list(text)) or _names_splits(path, text)

    terms = {path: _terms(text) for path, text in texts.items() if may_matter(path, text)}
    terms = {path: own for path, own in terms.items() if len(own) >= _FEWEST_MENTIONS}
    if not terms:
        return
    known = _terms_of_images(listing, among=set().union(*terms.values()))
    # A list of the classes explains the folders, and gives no others.
    known -= _terms(" ".join(classes))
    if speaking := [path for path, own in terms.items() if len(own & known) >= _FEWEST_MENTIONS]:
        example = min(terms[speaking[0]] & known)
        raise DataError(
            f"{listed(speaking)} in {tree.root} may hold labels or splits in a form that is not read: "
            f"{quoted(example)} is there and in an image's path. Leave such files out with exclude=. To use what "
            "they hold, load them yourself, and give labels= as a function of the path, or call set_split().",
            tree.excluding(speaking),
        )


def require_no_images_without_a_suffix(tree: Tree) -> None:
    """Some datasets call their images `subject01.happy`. A file of each unknown ending shows whether they do."""
    path_by_ending = {
        os.path.splitext(name)[1]: prefix + name
        for prefix, names in tree.other_files.items()
        for name in names[:_FILES_TRIED]
        if not table_files.format_of(Path(name)) and not _SAYS_NOTHING_OF_SAMPLES.fullmatch(name)
    }
    tried = islice(path_by_ending.values(), _FILES_TRIED)
    if images := [path for path in tried if _is_image(tree.root / path)]:
        raise DataError(
            f"{tree.root} has images without an image's suffix, such as {listed(images, 3)}. Rename them, give a "
            "list of all the files as the source, or leave them out with exclude=."
        )


def _is_image(path: Location) -> bool:
    try:
        with files.open_binary(path) as file:
            return file.read(_BYTES_OF_A_SIGNATURE).startswith(_SIGNATURES)
    except (DataError, OSError):
        return False


def _unused(tree: Tree) -> list[str]:
    paths = []
    for prefix, names in tree.other_files.items():
        if len(names) <= _MOST_FILES_IN_A_FOLDER:
            paths += [prefix + name for name in names if not _SAYS_NOTHING_OF_SAMPLES.fullmatch(name)]
    paths = [path for path in paths if path not in tree.accounted_for]
    return sorted(paths, key=lambda path: path.count("/"))[:_MOST_FILES]


def _ends(path: Location) -> str:
    """Both ends as text. A pickle or an array holds names as they are, so other bytes are only skipped."""
    try:
        if table_files.format_of(Path(path.name)) in ("Excel", "Parquet", "Feather"):
            from unidata.plugin import tables  # which loads Arrow

            rows = tables.peek(path).columns.to_pylist()
            return "\n".join(",".join(map(str, row.values())) for row in rows)
        with table_files.unpacked(path) as content:
            ends = content.read(_BYTES_READ)
            if len(ends) == _BYTES_READ and not table_files.is_compressed(path):
                content.seek(files.size(path) - _BYTES_READ)
                ends += content.read()
        return ends.replace(b"\0", b"").decode(errors="replace")
    except (DataError, OSError):  # it stays in the record of what was left out
        return ""


def _names_splits(path: str, text: str) -> bool:
    name = os.path.basename(path)
    splits_in_text = set(filter(None, map(split_named, set(_WORD.findall(text)))))
    return bool(splits_in(name)) or "fold" in name.lower() or len(splits_in_text) > 1


def _is_bare_list(text: str) -> bool:
    """One name in each line gives no labels."""
    return not any(_FIELD_BORDER.search(line.strip()) for line in text.splitlines())


def _terms(text: str) -> set[str]:
    """What could be an image's name, or an id in its path."""
    text = _FRACTION.sub("", text).casefold()
    names = (name for name in _NAME.findall(text) if not name.isalnum())
    return {*filter(_ID.fullmatch, set(_WORD.findall(text))), *names}


def _terms_of_images(listing: Listing, among: set[str]) -> set[str]:
    paths = "/".join(listing.path_list(full=False)).casefold()
    names = paths.split("/")
    stems = (name.rpartition(".")[0] for name in names)
    return among.intersection(chain(_WORD.findall(paths), names, stems))
