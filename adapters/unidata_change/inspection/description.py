"""What `info` shows of pairs."""

from collections.abc import Iterable, Iterator

from unidata.plugin import Inferences, JsonObject, listed
from unidata_change.opening.images import Image
from unidata_change.opening.index import Index
from unidata_change.opening.pairs import IMAGE_ROLES
from unidata_change.opening.sources import Decoding, Source


def describe(index: Index) -> JsonObject:
    """How the pairs are read. Where the parts of a concatenation differ, it has each way."""
    sources = [part.source for part in index.parts]
    first = index.parts[0].decoding
    strides = _distinct(source.stride for source in sources)
    return {
        "pairs": len(index.pairs),
        "bands": first.bands.describe(),
        "dtype": first.bands.dtype,
        "tile size": index.tile_size,
        "stride": strides[0] if len(strides) == 1 else strides,
        **{role: _encodings(index, role) for role in first.encodings},
        "unlabelled pairs": int((~index.labelled_pairs()).sum()),
        "scenes": len(set(index.pair_scenes())),
    }


def inferences(index: Index) -> Inferences:
    """What opening chose and left out, with the bands and the encodings that are in use now."""
    records = []
    for source, decoding in index.parts:
        record = Inferences({"bands": decoding.bands.describe(), "scenes": source.scenes.describe()})
        for role, encoding in decoding.encodings.items():
            record.choose(f"{role} encoding", encoding.name)
        _record_the_ground(record, source, decoding)
        record.leave_out("incomplete pairs", [f"{name}: {why}" for name, why in source.skipped.items()])
        if decoding.bands.has_alpha and decoding.bands.in_files not in decoding.bands.chosen:
            record.leave_out("bands", ["alpha"])
        records += [source.inferences, record]
    return Inferences.merged(records)


def _record_the_ground(record: Inferences, source: Source, decoding: Decoding) -> None:
    """The coordinate systems, the files that are warped, and what marks missing pixels."""
    if systems := sorted({frame.grid.crs or "unnamed" for frame in source.frames if frame.grid}):
        record.choose("coordinate systems", listed(systems))
    by_role = {role: source.images_of(role) for role in source.images}
    if placed := [role for role, images in by_role.items() if any(any(image.placements) for image in images)]:
        record.choose("brought onto the common grid", placed)
    for role, images in by_role.items():
        stated = decoding.nodata if role in IMAGE_ROLES else None
        if stated is False:
            continue
        marks = {mark for image in images for mark in _marks_of_gaps(image, stated)}
        if marks:
            record.choose(f"{role} nodata", ", ".join(sorted(marks)))


def _marks_of_gaps(image: Image, stated: float | None) -> Iterator[str]:
    for header, mask_file in zip(image.headers, image.mask_files, strict=True):
        value = header.nodata if stated is None else stated
        if value is not None:
            yield f"{value:g}"
        if header.has_mask_band or mask_file:
            yield "a mask band"
        if header.alpha and not image.keys:
            yield "alpha"


def skipped(index: Index) -> dict[str, str]:
    """Why each incomplete pair was left out, by its name. A name that two sources have gets its folder."""
    reasons: dict[str, str] = {}
    for source, _ in index.parts:
        for name, reason in source.skipped.items():
            is_taken = reasons.get(name, reason) != reason
            reasons[f"{source.root}/{name}" if is_taken else name] = reason
    return reasons


def encoding_name(index: Index) -> str:
    """The name of the masks' encoding, or else that of the label maps'. It is empty without labels."""
    role = next(iter(index.parts[0].decoding.encodings), None)
    return "" if role is None else str(_encodings(index, role)["encoding"])


def _encodings(index: Index, role: str) -> JsonObject:
    each = _distinct(part.decoding.encodings[role].describe() for part in index.parts)
    if len(each) == 1:
        return each[0]
    names = _distinct(one["encoding"] for one in each)
    return {"encoding": " + ".join(names), "classes": [one["classes"] for one in each]}


def _distinct[Item](items: Iterable[Item]) -> list[Item]:
    found: list[Item] = []
    for item in items:
        if item not in found:
            found.append(item)
    return found


def tile_name(index: Index, sample: int) -> str:
    """Its pair's name, and its corner there."""
    top, left = index.tiles.corners[sample]
    return f"{index.names[index.tiles.pairs[sample]]} at {top}, {left}"
