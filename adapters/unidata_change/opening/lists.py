"""Reading a list file: of names, as BIT and OSCD have them, or of paths, as PaddleRS has."""

import csv
import os
import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from unidata.plugin import DataError, Location, files, listed, quoted, rasters, split_named, text
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_MAP_ROLES, LABEL_ROLES, Files, Found, stem
from unidata_change.opening.words import DATE_MARK, MASK_MARK, in_order

_IMAGE = "|".join(map(re.escape, rasters.SUFFIXES))
_PATH = re.compile(rf'[\s,;"]*(.+?(?:{_IMAGE}))(?=[\s,;"]|$)', re.IGNORECASE)
_SEPARATORS = "\t;,"
_NAME_COLUMNS = ("name", "filename", "file", "image", "imageid", "pair", "id")  # the likeliest first
_TITLE_WORD = re.compile(rf"\b(?:{'|'.join(_NAME_COLUMNS)})s?\b", re.IGNORECASE)
_PATHS_IN_A_LINE = (2, 3, 5)
_MOST_TITLE_LINES = 20
_TITLES = "titles and comments in lists"


class Listed(NamedTuple):
    """A pair that a list names."""

    name: str
    split: str | None
    file: Location


class _Row(NamedTuple):
    number: int
    line: str
    cells: list[str]
    paths: list[str]

    @classmethod
    def of(cls, number: int, line: str) -> "_Row":
        """Spaces part the cells only where no separator parts the paths, since names may hold either."""
        paths = _PATH.findall(line)
        separator = next((mark for mark in _SEPARATORS if mark in line), None)
        if separator:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
            paths_in_cells = [cell for cell in cells if _PATH.findall(cell) == [cell]]
            if len(paths_in_cells) == len(paths):
                return cls(number, line, cells, paths_in_cells)
        return cls(number, line, line.split(), paths)

    @property
    def is_comment(self) -> bool:
        return self.line.startswith("#")

    @property
    def has_separator(self) -> bool:
        return any(separator in self.line for separator in _SEPARATORS)

    def split(self) -> str | None:
        """The split that a cell beside the name or the paths names."""
        is_one_name = not self.paths and not (self.has_separator and len(self.cells) > 1)
        if is_one_name:
            return None
        beside_the_paths = [
            cell for cell in self.cells if not any(cell in path.split() for path in self.paths)
        ]
        return next(filter(None, map(split_named, beside_the_paths)), None)


class ListFile(NamedTuple):
    """A list, and the split that it stands for, if any."""

    path: Location
    split: str | None
    encoding: str | None = None

    def is_empty(self) -> bool:
        """Whether it has nothing but blank lines and comments."""
        return all(row.is_comment for row in self._rows())

    def has_paths(self) -> bool:
        """Whether its lines name both dates, rather than one name for them."""
        for row in self._rows():
            if row.paths and not row.is_comment:
                return len(set(row.paths)) > 1
            if row.number > _MOST_TITLE_LINES:
                break
        return False

    def lists_pairs(self) -> bool:
        """Whether it is ours unasked. A table with two columns of images is so only if they are named as dates."""
        with suppress(ValueError):  # a file in another encoding shows nothing
            rows = islice(self._rows(), _MOST_TITLE_LINES)
            names_dates = (set(IMAGE_ROLES) <= set(_roles_named(row.cells)) for row in rows)
            return self.has_paths() and (self.path.suffix.lower() == ".txt" or any(names_dates))
        return False

    def names(self, found: Found, known: Container[str]) -> list[Listed]:
        """The pair of each line, or those of a single line that commas part. `known` are the folders' names."""
        rows = self._without_comments(found)
        if len(rows) == 1 and not rows[0].paths and not rows[0].split() and "," in rows[0].line:
            return [Listed(name, self.split, self.path) for name in rows[0].cells if name]
        titles = _titles(rows, known)
        self._leave_out(found, _TITLES, titles)
        rows = rows[len(titles) :]
        column = _name_column(titles[-1]) if titles else 0
        named: dict[Listed, _Row] = {}
        repeats = []
        for row, split in zip(rows, self._splits(rows), strict=True):
            if named.setdefault(Listed(_name_in(row, column, known), split, self.path), row) is not row:
                repeats.append(row)
        self._leave_out(found, "lines that repeat a name", repeats)
        return list(named)

    def add_pairs(self, found: Found) -> None:
        """Add the pair of each line of `before after`, with a mask, and perhaps the two label maps."""
        rows = self._without_comments(found)
        start = next(place for place, row in enumerate(rows) if row.paths)
        titles, rows = rows[:start], rows[start:]
        self._leave_out(found, _TITLES, titles)
        for row in rows:
            if len(row.paths) != len(rows[0].paths) or len(row.paths) not in _PATHS_IN_A_LINE:
                raise DataError(
                    f"{self.path}, line {row.number} has {len(row.paths)} image paths. Each line needs the same "
                    "of: before and after; those and a mask; or those three and the two label maps."
                )
        roles = self._roles(titles, rows[0])
        folder = self._folder_of(rows[0].paths[0])
        storage = files.Storage()
        for row, split in zip(rows, self._splits(rows), strict=True):
            path_of = dict(zip(roles, row.paths, strict=True))
            wanted: dict[str, Files | str] = {}
            for role, path in path_of.items():
                full = files.resolved(path, folder, storage)
                wanted[role] = (
                    (full,) if files.is_file(full) else f"{full} (line {row.number} of {self.path.name})"
                )
            found.add(_pair_name(path_of["before"], path_of["after"]), split, wanted)

    def _rows(self) -> Iterator[_Row]:
        for number, line in enumerate(text.lines(self.path, self.encoding), 1):
            line = line.removeprefix("\ufeff").strip(" \r\n").replace("\\", "/")
            if line.strip(',;"\t '):
                try:
                    yield _Row.of(number, line)
                except csv.Error as error:
                    raise DataError(f"{self.path}, line {number}: {error}. Check its quotes.") from None

    def _without_comments(self, found: Found) -> list[_Row]:
        rows = list(self._rows())
        self._leave_out(found, _TITLES, [row for row in rows if row.is_comment])
        return [row for row in rows if not row.is_comment]

    def _leave_out(self, found: Found, why: str, rows: Sequence[_Row]) -> None:
        found.inferences.leave_out(why, [f"{self.path.name}, line {row.number}: {row.line}" for row in rows])

    def _splits(self, rows: Sequence[_Row]) -> list[str | None]:
        """Each row's split: that of a column of splits, or else the list's own."""
        splits = [row.split() for row in rows]
        if not any(splits):
            return [self.split] * len(rows)
        if lacking := [row.number for row, split in zip(rows, splits, strict=True) if split is None]:
            raise DataError(f"{self.path} has a column of splits, and the lines {listed(lacking)} name none.")
        return splits

    def _folder_of(self, first_path: str) -> Location:
        """Paths start at the list's folder, or at the one above if the lists have a folder of their own."""
        own, above = self.path.parent, self.path.parent.parent
        is_above = not files.is_file(own / first_path) and files.is_file(above / first_path)
        return above if is_above else own

    def _roles(self, titles: Sequence[_Row], first: _Row) -> Sequence[str]:
        """The role of each path in a line: as the header says, or else in the usual order."""
        usual = (IMAGE_ROLES + LABEL_ROLES)[: len(first.paths)]
        in_header = _roles_named(_headings_of_paths(titles[-1], first) if titles else [])
        unnamed = [role for role in usual if role not in in_header]
        if in_header and len(unnamed) == in_header.count(None) <= 1:  # one role follows from the others
            return [role or unnamed[0] for role in in_header]
        for said in (in_header, _roles_named(_without_shared_words(first.paths))):
            for path, role, date in zip(first.paths, said, IMAGE_ROLES, strict=False):
                if role not in (None, date):
                    raise DataError(
                        f"{self.path}, line {first.number}: {quoted(path)} seems to be the {role}, but stands in "
                        f"the place of {date}. List both dates, under a header such as 'before,after,mask'."
                    )
        return usual


def _headings_of_paths(header: _Row, row: _Row) -> list[str]:
    """The cell above each path. A title that does not line up with the row has none."""
    if len(header.cells) == len(row.paths):
        return header.cells
    if len(header.cells) != len(row.cells):
        return []
    return [heading for heading, cell in zip(header.cells, row.cells, strict=True) if cell in row.paths]


def _roles_named(cells: Sequence[str]) -> list[str | None]:
    """The role that each of these headings or paths names, if any."""
    marks_by_cell = [set(DATE_MARK.findall(cell)) for cell in cells]
    candidates = in_order(sorted(set().union(*marks_by_cell)))
    # Two dates in one path, as in `images_2006/2005.tif`, do not tell the cells apart.
    apart = (dates for dates in candidates if not any(marks.issuperset(dates) for marks in marks_by_cell))
    date_of = dict(zip(next(apart, ()), IMAGE_ROLES, strict=False))
    label_map_of = dict(zip(IMAGE_ROLES, LABEL_MAP_ROLES, strict=True))
    roles: list[str | None] = []
    for cell in cells:
        date = next((date_of[mark] for mark in DATE_MARK.findall(cell) if mark in date_of), None)
        if MASK_MARK.search(cell):
            roles.append(label_map_of[date] if date else "mask")
        else:
            roles.append(date)
    return roles


def _without_shared_words(paths: Sequence[str]) -> list[str]:
    words = [re.findall(r"[^\W_]+", stem(path)) for path in paths]
    shared = set(words[0]).intersection(*words)
    return [" ".join(word for word in own if word not in shared) for own in words]


def _pair_name(before: str, after: str) -> str:
    """Where the dates lie side by side, as in `paris/t1.png paris/t2.png`, the folder is part of the name."""
    lie_together = os.path.dirname(before) == os.path.dirname(after)
    return stem(os.path.normpath(before) if lie_together else os.path.basename(before))


def _titles(rows: Sequence[_Row], known: Container[str]) -> list[_Row]:
    """The first lines, as long as they name no pair and do not look like the name of a missing one."""
    titles = []
    for place, row in enumerate(rows[:_MOST_TITLE_LINES]):
        names_a_pair = row.paths or _name_in(row, 0, known) in known
        reads_as_a_title = _TITLE_WORD.search(row.line.replace("_", " ")) and not re.search(r"\d", row.line)
        only_files_follow = place + 1 < len(rows) and all(later.paths for later in rows[place + 1 :])
        if names_a_pair or not (reads_as_a_title or (only_files_follow and len(row.cells) > 1)):
            break
        titles.append(row)
    return titles


def _name_column(header: _Row) -> int:
    headings = [text.folded(cell) for cell in header.cells]
    return next(
        (headings.index(name) for name in _NAME_COLUMNS if header.has_separator and name in headings), 0
    )


def _name_in(row: _Row, column: int, known: Container[str]) -> str:
    """The first spelling that is known. A name may hold spaces and commas, or follow a split's or date's folder."""
    cell = row.cells[column] if column < len(row.cells) else row.line
    written = stem(row.paths[0]) if row.paths else cell.strip('"')
    spellings = [stem(row.line.strip()), written]
    *folders, last = written.split("/")
    while folders and (folders[0] == "." or DATE_MARK.fullmatch(folders[0]) or split_named(folders[0])):
        del folders[0]
        spellings.append("/".join([*folders, last]))
    return next((name for name in spellings if name in known), written)
