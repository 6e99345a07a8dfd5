"""`Tree`: all that lies under a folder, before any meaning is given to it."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from unidata.plugin import DataError, Inferences, Location, Paths, files, listed, tracked, vision
from unidata_images.reading.contents import is_image_name

UNREAD_IMAGE_SUFFIXES = (
    *(".heic", ".heif", ".jp2", ".j2k", ".jxl", ".exr", ".hdr", ".tga", ".pcx", ".psd", ".pfm"),
    *(".dcm", ".dicom", ".nii", ".nii.gz", ".svs", ".ndpi", ".fits"),
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"),
)
"""Images that no decoder here reads. To leave them out in silence would lose data."""

NO_IMAGES = "files that are no images"
_MOST_EXCLUSIONS = 20  # a longer list is no use as a line to paste


@dataclass(slots=True)
class Folder:
    """A folder that holds images."""

    names: tuple[str, ...]
    """Its path from the root, as the name of each folder on the way."""
    image_count: int
    packed_images: str
    """The images' paths from the root, joined by NULs as `Paths` takes them. A list would be thrice the size."""

    def name_at(self, depth: int) -> str | None:
        """The folder `depth` levels below the root that it lies in, or None if it is not that deep."""
        return self.names[depth] if depth < len(self.names) else None

    def prefix(self, depth: int | None = None) -> str:
        """Its path from the root, such as "a/b/"; with `depth`, only the first so many folders of it."""
        return "".join(f"{name}/" for name in self.names[:depth])

    def images(self) -> list[str]:
        """The images' paths from the root."""
        return self.packed_images.split("\0")


@dataclass
class Tree:
    """The files under `root`, without those that `exclude` names."""

    root: Location
    exclude: Sequence[str] = ()
    folders: list[Folder] = field(default_factory=list)
    other_files: dict[str, list[str]] = field(default_factory=dict)
    """The names of the files that are no images, by the prefix of their folder, such as "a/b/"."""
    excluded: dict[str, list[str]] = field(default_factory=dict)
    """The paths of the files that each entry of `exclude` left out."""
    accounted_for: set[str] = field(default_factory=set)
    """The paths of the other files that were read, whether or not they turned out to add anything."""

    @classmethod
    def of(cls, root: Location, exclude: Sequence[str] = ()) -> "Tree":
        """List the folder. No file is opened."""
        tree = cls(root, exclude)
        for prefix, names in tracked(files.walk(root), "Listing the files", size=lambda found: len(found[1])):
            tree._add(prefix, tree._not_excluded(prefix, names) if exclude else names)
        return tree

    def images(self) -> list[str]:
        """Every image's path from the root."""
        return [path for folder in self.folders for path in folder.images()]

    def other_paths(self) -> list[str]:
        """The paths from the root of the files that are no images."""
        return [prefix + name for prefix, names in self.other_files.items() for name in names]

    def excluded_paths(self) -> list[str]:
        """The paths of all the files that `exclude` left out."""
        return sorted({path for paths in self.excluded.values() for path in paths})

    def handed_over(self) -> Paths:
        """All the images. The folders let go of theirs one by one, so that they are never all held twice."""

        def pieces() -> Iterator[str]:
            for folder in self.folders:
                yield folder.packed_images
                folder.packed_images = ""

        return Paths(self.root, pieces())

    def excluding(self, paths: Sequence[str]) -> list[dict[str, object]]:
        """The `choices` of an error that leaving out these folders or files gets past."""
        return [{"exclude": [*self.exclude, *paths]}] if len(paths) <= _MOST_EXCLUSIONS else []

    def inferences(self, layout: str, used_files: Collection[str] = ()) -> Inferences:
        """The record of a layout that read `used_files` beside the images. Images of other formats are an error."""
        others = self.other_paths()
        if unread := [path for path in others if path.lower().endswith(UNREAD_IMAGE_SUFFIXES)]:
            endings = {
                ending for ending in UNREAD_IMAGE_SUFFIXES for path in unread if path.lower().endswith(ending)
            }
            patterns = sorted(f"*{ending}" for ending in endings)
            raise DataError(
                f"{self.root} has images in a format that is not read: {listed(unread)}. Convert them to JPEG, "
                f"PNG or TIFF, or leave them out with exclude={patterns}.",
                self.excluding(patterns),
            )
        self.accounted_for.update(used_files)
        inferences = Inferences({"layout": layout})
        inferences.leave_out(NO_IMAGES, [path for path in others if path not in used_files])
        inferences.leave_out("files in exclude=", self.excluded_paths())
        return inferences

    def _add(self, prefix: str, names: list[str]) -> None:
        images = _images_among(names)
        if images:
            packed = prefix + f"\0{prefix}".join(images)
            self.folders.append(Folder(tuple(prefix.split("/")[:-1]), len(images), packed))
        if len(images) < len(names):
            self.other_files[prefix] = [name for name in names if not is_image_name(name)]

    def _not_excluded(self, prefix: str, names: list[str]) -> list[str]:
        kept = []
        for name in names:
            entries = [entry for entry in self.exclude if _excludes(entry, prefix + name)]
            for entry in entries:
                self.excluded.setdefault(entry, []).append(prefix + name)
            if not entries:
                kept.append(name)
        return kept


def _excludes(entry: str, path: str) -> bool:
    """An entry is the path of a file or a folder, or a pattern in any letter case."""
    if f"{path}/".startswith(f"{entry.rstrip('/')}/"):
        return True
    return "*" in entry and fnmatchcase(path.lower(), entry.lower())


def _images_among(names: list[str]) -> list[str]:
    if not names:
        return []
    # In most folders all names end alike. Counting that ending in one string saves a step for each file.
    suffix = os.path.splitext(names[0])[1]
    if suffix.lower() in vision.IMAGE_SUFFIXES and "/".join([*names, ""]).count(f"{suffix}/") == len(names):
        return names
    return [name for name in names if name.lower().endswith(vision.IMAGE_SUFFIXES)]
