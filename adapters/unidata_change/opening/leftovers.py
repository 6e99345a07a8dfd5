"""Accounting for each file of a source that no pair uses."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from unidata.plugin import DataError, Location, files, listed, splits_named, unread_split_files
from unidata_change.opening import list_choice
from unidata_change.opening.pairs import Found, is_image, stem
from unidata_change.opening.search import Fit
from unidata_change.opening.words import MASK_MARK, two_by_role

NO_IMAGES = "files that are no images"
OTHER_RASTERS = (".npy", ".npz", ".mat", ".img", ".nc", ".h5", ".hdf5")
_MOST_MASK_FOLDERS_OFFERED = 3


class Leftovers(NamedTuple):
    """The files that nothing explains. Their paths are relative to the source."""

    root: str
    data: dict[str, list[str]]
    """The files that look like data, by the topmost folder that has no used file, or else by their own."""
    split_lists: dict[str, str]
    """The lists that are named for a split, by that."""
    no_images: list[str]
    """All those that are in no format of images."""


def record(found: Found, root: str, explained: Collection[str], is_labelled: bool) -> Leftovers:
    """Put each file below `root` that is not `explained` into the record, and return those that matter."""
    holders = {files.parent(path) for path in explained}
    in_use = _with_ancestors(holders)
    leftovers = Leftovers(root, defaultdict(list), {}, [])
    for prefix, names in files.walk(root):
        folder = files.normalized(files.join(root, prefix))
        unused = [name for name in names if files.join(folder, name) not in explained]
        if not unused:
            continue
        images = [prefix + name for name in unused if _is_raster(name)]
        others = [prefix + name for name in unused if not _is_raster(name)]
        found.inferences.leave_out("images of no pair", images)
        found.inferences.leave_out(NO_IMAGES, others)
        leftovers.no_images.extend(name for name in images + others if not is_image(name))
        for name, split in list_choice.splits_of_lists(unused).items():
            leftovers.split_lists[split] = prefix + name

        lies_above_the_pairs = folder in in_use and folder not in holders  # where previews and figures lie
        data = [] if lies_above_the_pairs else images
        if not is_labelled and MASK_MARK.fullmatch(os.path.basename(folder)):
            data = images + others
        elif not is_labelled and lies_above_the_pairs:
            data = [path for path in images if MASK_MARK.search(os.path.basename(path))]
        if data:
            leftovers.data[files.relative(_topmost_unused(folder, root, in_use), root)] += data
    return leftovers


def unused_splits(leftovers: Leftovers) -> Iterator[DataError]:
    """A folder of data that is named for a split is never left out, unless its like are as well."""
    for folder, paths in leftovers.data.items():
        parent, name = os.path.split(folder)
        split_of = splits_named(files.children(files.join(leftovers.root, parent))[0])
        if name in split_of and any(files.join(parent, other) not in leftovers.data for other in split_of):
            yield DataError(
                f"{files.join(leftovers.root, folder)} would be left out, since its files form no pairs as those "
                f"of the other splits do: {listed(paths, 3)}. Complete it, or give a dict of the folders by split."
            )


def unused_data(leftovers: Leftovers, fits: Sequence[Fit]) -> Iterator[DataError]:
    """Other data is left out only if the user names what to use."""
    if not leftovers.data:
        return
    present = tuple(max((fit.patterns for fit in fits), key=len).values())
    could_be_masks = list(dict.fromkeys(_with_each_as_masks(leftovers, fits)))[:_MOST_MASK_FOLDERS_OFFERED]
    paths = [path for own in leftovers.data.values() for path in own]
    message = f"{leftovers.root} has files that look like data and belong to no pair: {listed(paths, 3)}."
    if maps := two_by_role([with_masks[-1] for with_masks in could_be_masks]):
        could_be_masks = [(*could_be_masks[0][:-1], *maps)]
        message += f" Pass folders={could_be_masks[0]} if they are the label maps of the two dates."
    else:
        for with_masks in could_be_masks:
            message += f" Pass folders={with_masks} if {with_masks[-1].partition('|')[0]!r} holds masks."
    message += f" Pass folders={present} to leave them out."
    yield DataError(message, [{"folders": choice} for choice in (*could_be_masks, present)])


def unused_lists(leftovers: Leftovers) -> Iterator[DataError]:
    """Lists of splits in an unusual place would otherwise leave the data without its splits."""
    if leftovers.split_lists:
        lists = {split: files.join(leftovers.root, path) for split, path in leftovers.split_lists.items()}
        has_train = "train" in lists
        remedy = f"Pass lists={lists}" if has_train else f"Add a list for train to lists={lists}"
        yield DataError(
            f"{leftovers.root} has {listed(leftovers.split_lists.values())}, which may list its splits. "
            f"{remedy}, or pass lists=False to leave them out.",
            [{"lists": lists}, {"lists": False}] if has_train else [{"lists": False}],
        )
    elif unread := unread_split_files(leftovers.root, leftovers.no_images):
        yield DataError(
            f"{listed(unread)} in {leftovers.root} may hold its splits, in a form that is not read. Write each "
            "split's names into a text file, and give those as lists=; or pass lists=False to split anew.",
            [{"lists": False}],
        )


def _with_each_as_masks(leftovers: Leftovers, fits: Sequence[Fit]) -> Iterator[tuple[str, ...]]:
    """A value of `folders=` for each folder of images that lies beside dates without labels."""
    unlabelled = {fit.base: fit for fit in fits if not fit.is_labelled}
    masks_elsewhere = dict.fromkeys(fit.patterns["mask"] for fit in fits if "mask" in fit.patterns)
    for folder, paths in leftovers.data.items():
        full = files.normalized(files.join(leftovers.root, folder))
        parent, name = files.parent(full), os.path.basename(full)
        if full in unlabelled:  # the image lies beside the dates' own files
            parent, name = full, stem(os.path.basename(paths[0]))
        if parent in unlabelled and is_image(paths[0]):
            yield (*unlabelled[parent].patterns.values(), "|".join([name, *masks_elsewhere]))


def require_no_other_rasters(root: Location, names: Iterable[str]) -> None:
    """Refuse the arrays and the shards among these files, which no reader of pairs takes."""
    if unread := [name for name in names if name.lower().endswith((*OTHER_RASTERS, ".parquet"))]:
        raise DataError(
            f"{root} has {listed(unread)}, in a format that is not read. Save each date and mask as a TIFF."
        )


def _is_raster(name: str) -> bool:
    return is_image(name) or name.lower().endswith(OTHER_RASTERS)


def _with_ancestors(folders: Collection[str]) -> set[str]:
    found: set[str] = set()
    for folder in folders:
        while folder not in found:
            found.add(folder)
            folder = files.parent(folder)
    return found


def _topmost_unused(folder: str, root: str, in_use: Collection[str]) -> str:
    while folder != root and files.parent(folder) not in in_use:
        folder = files.parent(folder)
    return folder
