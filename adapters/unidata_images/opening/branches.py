"""The folders of one split, and the names that folders have when they are no class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from unidata_images.opening.tree import Folder

HOLDS_ANY_IMAGES = re.compile(
    r"(all|raw|jpe?g)?[-_ ]?(images?|imgs?|photos|pictures|pics|jpe?gs?|pngs?|data|dataset|files)"
    r"|.+[-_ ](images|imgs|png|jpe?g)",
    re.IGNORECASE,
)
NUMBERED_PART = re.compile(r"(.*[-_ ])?(images?|imgs?|part|batch|shard|chunk|fold)[-_ ]?\d+", re.IGNORECASE)


@dataclass
class Branch:
    """The folders of one split, or all of them if there are no splits."""

    folders: list[Folder]
    depth: int
    """That of its class folders."""
    split: str | None

    def class_names(self) -> set[str | None]:
        return {folder.name_at(self.depth) for folder in self.folders}

    def prefix(self) -> str:
        return self.folders[0].prefix(self.depth)


def loose_images(folders: Sequence[Folder], depth: int) -> list[str]:
    """The images that lie beside the folders at `depth`, not in them."""
    for folder in folders:
        if folder.name_at(depth) is None:
            return folder.images()
    return []
