"""What datasets of pairs must agree in to be concatenated, and the index and schema of the whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from unidata.plugin import listed
from unidata_change.opening.encodings import IGNORE, Encoding, value_of
from unidata_change.opening.index import Index, Part
from unidata_change.opening.restoring import keys_held
from unidata_change.opening.schema import Schema
from unidata_change.opening.sources import Decoding

_LEGEND_REMEDY = (
    "Give each a mask_encoding= dict that maps its values to the same classes, or read one as the other is "
    "read, with load_state(path, split=False)."
)


@dataclass(frozen=True)
class Member:
    """One of the datasets that are concatenated."""

    name: str
    index: Index
    schema: Schema


def joined(members: Sequence[Member]) -> tuple[Index, Schema]:
    """The whole's index and schema. The bands are in the order of the first member that has names for them."""
    leader = next((member for member in members if member.schema.bands.names), members[0])
    for member in members:
        if member is not leader:
            _require_alike(leader, member)
    for first, second in combinations(members, 2):
        _require_same_bands(first, second)
    indexes = [_with_bands_in_order(member, leader.schema.bands.names) for member in members]
    index = Index.concatenated(indexes, [member.name for member in members])
    for role in index.parts[0].decoding.encodings:
        _require_matching_legends(index, role)

    encodings: dict[str, tuple[Encoding, ...]] = {}
    for member in members:
        for role, own in member.schema.encodings.items():
            known = encodings.get(role, ())
            encodings[role] = known + tuple(encoding for encoding in own if encoding not in known)
    return index, replace(leader.schema, encodings=encodings)


def _difference(what: str, first: Member, of_first: object, second: Member, of_second: object) -> str:
    return (
        f"The datasets differ in {what}: {first.name!r} has {of_first}, and {second.name!r} has {of_second}."
    )


def _require_alike(first: Member, second: Member) -> None:
    if first.schema.bands.dtype != second.schema.bands.dtype:
        difference = _difference("dtype", first, first.schema.bands.dtype, second, second.schema.bands.dtype)
        raise ValueError(f"{difference} Convert the images of one.")
    if first.index.tile_size != second.index.tile_size:
        difference = _difference("tile size", first, first.index.tile_size, second, second.index.tile_size)
        raise ValueError(f"{difference} Open them with the same tile_size.")
    if _kind_of_labels(first) != _kind_of_labels(second):
        difference = _difference(
            "their labels", first, _kind_of_labels(first), second, _kind_of_labels(second)
        )
        raise ValueError(
            f"{difference} Open the same kind with folders=, or read one as the other is read, with "
            "load_state(path, split=False)."
        )


def _kind_of_labels(member: Member) -> str:
    decoding = member.index.parts[0].decoding
    kinds = []
    if "mask" in decoding.encodings:
        kinds.append("masks")
    if "label_before" in decoding.encodings:
        kinds.append(
            "label maps of the change" if decoding.marks_only_change else "label maps of all the land"
        )
    return " and ".join(kinds) or "no labels"


# Bands


def _require_same_bands(first: Member, second: Member) -> None:
    if not _have_same_bands(first, second):
        difference = _difference(
            "their bands", first, _bands_in_words(first), second, _bands_in_words(second)
        )
        raise ValueError(f"{difference} Pick the same ones of each with bands=.")


def _have_same_bands(first: Member, second: Member) -> bool:
    one, other = first.schema.bands, second.schema.bands
    if one.names and other.names:
        return sorted(one.names) == sorted(other.names)
    if len(one.positions) != len(other.positions):
        return False
    if one == other:
        return True
    # Without names, only `bands=` can say that other positions in other files are the same bands.
    unnamed = [member for member in (first, second) if member.schema.bands.names is None]
    is_stated = any(part.decoding.bands.are_stated for member in unnamed for part in member.index.parts)
    return is_stated and _date_files(first).isdisjoint(_date_files(second))


def _date_files(member: Member) -> set[tuple[str, ...]]:
    sources = [part.source for part in member.index.parts]
    return {source.date_files(row) for source in sources for row in range(len(source.names))}


def _bands_in_words(member: Member) -> str:
    bands = member.schema.bands
    if bands.names:
        return str(list(bands.names))
    return f"{list(bands.positions)} of {bands.in_files or 'its'} bands"


def _with_bands_in_order(member: Member, names: Sequence[str] | None) -> Index:
    own_names = member.schema.bands.names
    if names is None or own_names is None or own_names == names:
        return member.index
    places = [own_names.index(name) for name in names]

    def reordered(part: Part, rows: list[int]) -> Decoding:
        bands = part.decoding.bands
        return replace(part.decoding, bands=replace(bands, chosen=tuple(bands.chosen[at] for at in places)))

    return member.index.decoded_by(reordered)


# Masks


class _Legend(NamedTuple):
    folder: str
    encoding: Encoding
    classes: dict[int, int]
    """The class of each key that the masks hold, other than ignore."""


def _require_matching_legends(index: Index, role: str) -> None:
    legends = []
    for number, (source, decoding) in enumerate(index.parts):
        encoding = decoding.encodings[role]
        held = keys_held(source.labels_encoded_as(role, index.rows_of(number)), encoding)
        classes = {key: encoding.table[key] for key in held if encoding.table[key] != IGNORE}
        legends.append(_Legend(str(source.root), encoding, classes))
    if all(legend.encoding.num_classes == 2 for legend in legends):  # unchanged and changed, however stored
        return
    for first, second in combinations(legends, 2):
        if mismatch := _mismatch(first, second):
            raise ValueError(
                f"The class legends of {first.folder} ({first.encoding.name!r}) and {second.folder} "
                f"({second.encoding.name!r}) cannot be matched: {mismatch}. {_LEGEND_REMEDY}"
            )


def _mismatch(first: _Legend, second: _Legend) -> str | None:
    """Inferred classes have no names, so only their values can show that they are the same ones."""
    names = {first.encoding.name, second.encoding.name}
    if names == {"stated"} or first.encoding == second.encoding:
        return None
    for key, class_id in first.classes.items():
        if second.classes.get(key, class_id) != class_id:
            return f"{value_of(key)} is class {class_id} in one and class {second.classes[key]} in the other"
    if "stated" in names:
        return None
    for class_id in sorted(set(first.classes.values()) & set(second.classes.values())):
        own, theirs = (_values_of(class_id, legend) for legend in (first, second))
        if own != theirs:
            return f"class {class_id} is {own} in one and {theirs} in the other"
    return None


def _values_of(class_id: int, legend: _Legend) -> str:
    return listed(value_of(key) for key in sorted(legend.classes) if legend.classes[key] == class_id)
