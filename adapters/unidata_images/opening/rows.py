"""`Rows`: what a table or a list says, and finding the file of each row."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from unidata.plugin import Array, DataError, Inferences, Reading, ambiguity, files, listed, quoted
from unidata_images.opening.listing import Listing
from unidata_images.opening.locating import Among, FromFolder, Locator
from unidata_images.opening.tree import Tree

_MOST_READINGS = 4


@dataclass
class Rows:
    """The columns of a manifest, as they are written there."""

    locator: Locator
    paths: Sequence[str | None]
    labels: Sequence[object]
    where: Callable[[int], str]
    """Names a row in a message, such as "train.csv, line 7"."""
    inferences: Inferences
    used_options: frozenset[str]
    label_column: str | list[str] | None = None
    splits: Array | None = None
    groups: list[str | None] | None = None
    cells: dict[str, Sequence[object]] = field(default_factory=dict)
    tree: Tree | None = None
    """That of the folder which is being opened, if the table lies in one."""

    def files(self, must_exist: bool) -> list[str]:
        """Each row's absolute path. With `must_exist`, one that is not there is an error."""
        if isinstance(self.locator, FromFolder):
            self.locator.expect(self.paths)
        return [self._file(row, written, must_exist) for row, written in enumerate(self.paths)]

    def listing(self, paths: Sequence[str]) -> Listing:
        """The listing of these rows, given their `files`."""
        return replace(
            Listing.of_files(paths, self.labels),
            label_column=self.label_column,
            splits=self.splits,
            groups=self.groups,
            cells=self.cells,
            where=self.where,
            inferences=self.inferences,
            used_options=self.used_options,
        )

    @cached_property
    def _excluded(self) -> Among | None:
        """The row of an excluded file is no fault. Whoever has the tree leaves it out."""
        return Among(self.tree.root, self.tree.excluded_paths()) if self.tree else None

    def _file(self, row: int, written: str | None, must_exist: bool) -> str:
        if not written or "\0" in written:
            raise DataError(f"{self.where(row)} has no usable path. Fill it in, or remove the row.")
        found = self.locator.find(written)
        if len(found) == 1:
            return found[0]
        if found:
            raise self._doubt(row, found)
        if self._excluded and (found := self._excluded.find(written)):
            return found[0]
        path = FromFolder(self.locator.folder).path(written)
        if must_exist:
            raise FileNotFoundError(
                f"{self.where(row)} names {quoted(written)}, but there is no such file under "
                f"{self.locator.folder}. Correct the row, give the images' folder as root=, or pass "
                "on_error='skip'."
            )
        return path

    def _doubt(self, row: int, found: list[str]) -> DataError:
        folders = [files.parent(path) for path in found]
        if len(set(folders)) < len(folders):
            names = listed(map(os.path.basename, found))
            return DataError(f"{self.where(row)} could name {names}. Write its suffix.")
        common = files.common_folder(folders)
        branches = [files.relative(folder, common).partition("/")[0] for folder in folders]
        roots = [files.normalized(files.join(common, branch)) for branch in branches]
        readings = [
            Reading(quoted(path), self._choosing(root, roots))
            for path, root in zip(found, roots, strict=True)
        ]
        return ambiguity(f"{self.where(row)}: {quoted(self.paths[row])}", readings[:_MOST_READINGS])

    def _choosing(self, root: str, roots: list[str]) -> dict[str, object]:
        """The options that take the images from `root`, and not from the other `roots`."""
        if self.tree is None:
            return {"root": str(root)}
        others = [files.relative(other, self.tree.root) for other in roots if other != root]
        return {"exclude": [*self.tree.exclude, *others]}
