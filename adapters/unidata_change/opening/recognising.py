"""How well a path fits this kind, for `load_dataset`."""

from pathlib import Path

from unidata.plugin import Likeness, files
from unidata_change.opening import layouts, lists, oscd
from unidata_change.opening.pairs import IMAGE_ROLES


def score(path: Path) -> Likeness:
    """The answer of `ChangeDataset.recognise`."""
    if files.is_file(path):
        is_list = path.suffix.lower() == ".txt" and (path.parent.name == "list" or lists.has_paths(path))
        return Likeness.SURELY if is_list else Likeness.NOT_AT_ALL
    located = layouts.locate(path)
    if located is None:
        return Likeness.SURELY if oscd.locate(path) or layouts.path_lists(path) else Likeness.NOT_AT_ALL
    if any(len(folders) > len(IMAGE_ROLES) for folders in located.tree.values()):
        return Likeness.SURELY
    # Without masks, A and B could be two classes of images. Beside further folders, they surely are.
    before = next(iter(located.tree.values()))["before"]
    siblings, _ = files.children(before.parent)
    return Likeness.POSSIBLY if len(siblings) == len(IMAGE_ROLES) else Likeness.NOT_AT_ALL
