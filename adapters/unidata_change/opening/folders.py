"""The pairs of a dataset's folders, and those of them that its lists name."""

from collections import defaultdict
from collections.abc import Sequence

from unidata.plugin import DataError, Reading, ambiguity, files, listed
from unidata_change.opening import list_choice
from unidata_change.opening.groups import Group
from unidata_change.opening.lists import Listed, ListFile
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_ROLES, Files, Found


def add_all(found: Found, groups: Sequence[Group]) -> None:
    """Add each name of each group. Labels that one folder of a split has are needed in its others too."""
    for group in groups:
        of_same_split = [other for other in groups if other.split == group.split]
        labels = {role for other in of_same_split for role in other.images}
        needed = set() if group.fit.layout.labels_come_apart else labels
        for name in sorted(group.names()):
            _add(found, group, name, group.split, needed)


def add_listed(
    found: Found, groups: Sequence[Group], lists: Sequence[ListFile], were_asked_for: bool
) -> None:
    """Add the names of the lists in their order. Other pairs are a fault, unless the user chose the lists."""
    known = set().union(*(group.names() for group in groups))
    entries = [entry for file in lists for entry in file.names(found, known)]
    for group in groups:
        names = group.names()
        own = [entry for entry in entries if entry.name in names]
        needed = _labels_by_split(group, own)
        for entry in own:
            _add(found, group, entry.name, entry.split, needed[entry.split])
    for entry in entries:
        if entry.name not in known:
            found.problems[entry.name] = f"no files, though {entry.file} lists it"

    unlisted = sorted(known - {entry.name for entry in entries})
    found.inferences.leave_out("pairs that are on no chosen list", unlisted)
    if unlisted and not were_asked_for:
        just_these = list_choice.as_option(lists)
        message = (
            f"{found.root} has pairs that are on no list of a split: {listed(unlisted)}. Add them to one, pass "
            f"lists={just_these['lists']} to leave them out, or pass lists=False for all files without splits."
        )
        found.faults.append(DataError(message, [just_these, {"lists": False}]))


def require_agreement(found: Found, lists: Sequence[ListFile]) -> None:
    """Lists beside the splits' folders must say what those say."""
    known = {pair.name for pair in found.pairs} | found.problems.keys()
    for file in lists:
        of_split = [pair for pair in found.pairs if pair.split == file.split]
        scratch = Found(found.root)
        if file.has_paths():
            file.add_pairs(scratch)
            on_the_list = {pair.files["before"] for pair in scratch.pairs}
            agree = on_the_list == {pair.files["before"] for pair in of_split}
        else:
            names = {entry.name for entry in file.names(scratch, known)}
            agree = names - found.problems.keys() == {pair.name for pair in of_split}
        if not agree:
            readings = [
                Reading("split as its folders are", {"lists": False}),
                Reading("split as its lists say", list_choice.as_option(lists)),
            ]
            raise ambiguity(
                f"{found.root}, where {file.path.name} differs from the folder of {file.split},", readings
            )
    found.inferences.leave_out("lists that repeat the folders", [file.path.name for file in lists])


def _labels_by_split(group: Group, entries: Sequence[Listed]) -> defaultdict[str | None, set[str]]:
    """The roles that the listed pairs of each split need."""
    if not group.fit.layout.labels_come_apart:
        return defaultdict(lambda: set(group.images))
    needed: defaultdict[str | None, set[str]] = defaultdict(set)
    for entry in entries:
        if entry.split:
            needed[entry.split].update(
                role for role, by_name in group.images.items() if entry.name in by_name
            )
    return needed


def _add(found: Found, group: Group, name: str, split: str | None, needed: set[str]) -> None:
    fit = group.fit
    if clash := fit.clashes.get(name) or fit.clashes.get(f"{group.folder}/{name}"):
        found.refuse(name, split, clash)
        return
    wanted: dict[str, Files | str] = {}
    for role in IMAGE_ROLES + LABEL_ROLES:
        if role in group.images and name in group.images[role]:
            wanted[role] = group.images[role][name]
        elif role in IMAGE_ROLES or role in needed:
            wanted[role] = files.join(fit.base, fit.patterns.get(role, ""))
    found.add(name, split, wanted)
