"""Reading new data with a saved schema, or saying why it cannot be."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from unidata.plugin import DataError, listed
from unidata_change.opening.encodings import IGNORE, MID_GREY, Encoding, value_of
from unidata_change.opening.images import Bands, Image
from unidata_change.opening.index import Index, Part
from unidata_change.opening.masks import BINARY_TABLES
from unidata_change.opening.pairs import IMAGE_ROLES
from unidata_change.opening.request import Nodata
from unidata_change.opening.schema import BandSchema, Schema
from unidata_change.opening.sources import Decoding, Source

_MOST_BANDS_SHOWN = 20


def restored(index: Index, own: Schema, saved: Schema) -> tuple[Index, Schema]:
    """The index as it reads with the saved schema, and the schema that the data has from then on."""
    if saved == own:
        return index, own
    if not saved.encodings:  # the saved data had no labels, so it has no say in these
        saved = replace(own, bands=saved.bands, nodata=saved.nodata)
    if own.nodata is not None:
        saved = replace(saved, nodata=own.nodata)
    return index.decoded_by(partial(_decoding, saved)), saved


def read_otherwise_by_version_1(index: Index) -> Iterator[str]:
    """The keys of a source's identity that a state of version 1 may have other values for."""
    source = index.parts[0].source
    for role in source.images:
        headers = [image.headers[0] for image in source.images_of(role)]
        if role in IMAGE_ROLES:
            if any(header.alpha and header.is_seekable for header in headers):
                yield "bands"
        elif any(header.nodata is not None or header.has_mask_band for header in headers):
            yield role


def keys_held(images: Sequence[Image], encoding: Encoding) -> dict[int, str]:
    """The keys that the masks need in the encoding's table, each with a mask that holds it."""
    held: dict[int, str] = {}
    for image in images:
        for key in encoding.table_keys(image.keys, image.headers[0].palette):
            held.setdefault(key, image.paths[0])
    return held


def _in_order_of(names: Sequence[str], bands: Bands) -> Bands:
    """`bands`, with those of these names chosen. The files must have them."""
    in_files = bands.names_in_files or ()
    return replace(bands, chosen=tuple(in_files.index(name) for name in names))


def _decoding(saved: Schema, part: Part, rows: list[int]) -> Decoding:
    bands = _bands(saved.bands, part.source.decoding.bands)
    encodings = {}
    for role, present in part.decoding.encodings.items():
        if role not in saved.encodings:
            raise DataError(
                f"This data has the labels {role!r}, and the saved data had only {listed(saved.encodings)}. "
                "Leave them out with folders=."
            )
        if role in part.source.stated_roles:
            _require_reconcilable(present, saved.encodings[role])
            encodings[role] = present
            continue
        images = part.source.labels_encoded_as(role, rows)
        candidates = [_ignoring(part.source.ignore_key, one) for one in saved.encodings[role]]
        encodings[role] = present if present in saved.encodings[role] else _fitting(candidates, images)
    has_label_maps = "label_before" in encodings
    return Decoding(bands, encodings, has_label_maps and saved.marks_only_change, _nodata(saved, part.source))


def _nodata(saved: Schema, source: Source) -> Nodata:
    """The saved value holds for new data, unless that was given one or its files have a tag."""
    if source.decoding.nodata is not None:
        return source.decoding.nodata
    is_tagged = all(header.nodata is not None for date in source.dates() for header in date.headers)
    return None if is_tagged and saved.nodata is not False else saved.nodata


# Bands


def _bands(saved: BandSchema, own: Bands) -> Bands:
    if own.are_stated:
        bands = _stated_bands(saved, own)
    elif saved.names is not None:
        bands = _bands_by_name(saved.names, own)
    else:
        bands = _bands_by_position(saved, own)
    if own.dtype != saved.dtype:
        raise DataError(
            f"The saved state is of images with the dtype {saved.dtype}, and these have {own.dtype}, so its "
            "statistics would not suit them. Convert the images."
        )
    return bands


def _stated_bands(saved: BandSchema, own: Bands) -> Bands:
    """`bands=` says which bands of other files stand for the saved ones, unless their names say otherwise."""
    if len(own.chosen) != len(saved.positions):
        raise ValueError(
            f"The saved state has {len(saved.positions)} bands, and bands={own.describe()} picks "
            f"{len(own.chosen)}. Pick as many, or leave bands= out."
        )
    if saved.names is None or own.names is None:
        return own
    if sorted(own.names) == sorted(saved.names):
        return _in_order_of(saved.names, own)
    for saved_name, own_name in zip(saved.names, own.names, strict=True):
        if own_name != saved_name and saved_name in (own.names_in_files or ()):
            raise ValueError(
                f"The saved state has the bands {list(saved.names)}, and bands={own.describe()} puts "
                f"{own_name!r} in the place of {saved_name!r}, which these files have. Pick that, or leave "
                "bands= out."
            )
    return own


def _bands_by_name(names: Sequence[str], own: Bands) -> Bands:
    missing = [name for name in names if name not in (own.names_in_files or ())]
    if not missing:
        return _in_order_of(names, own)
    present = f"{own.in_files} bands without names"
    if own.names_in_files:
        present = listed(own.names_in_files, _MOST_BANDS_SHOWN)
    raise DataError(
        f"The saved state has the bands {listed(missing, _MOST_BANDS_SHOWN)}, which these files lack: they have "
        f"{present}. Add them, or say with bands= which {len(names)} stand for {list(names)}."
    )


def _bands_by_position(saved: BandSchema, own: Bands) -> Bands:
    remedy = f"Use files with the same bands, or say with bands= which {len(saved.positions)} stand for them."
    if saved.in_files is None:
        raise DataError(
            f"The saved state has the bands {list(saved.positions)}, and is too old to say how many its files "
            f"had; these have {own.in_files}. Pass bands={list(saved.positions)} if they are the same ones."
        )
    counted_alpha = own.has_alpha and saved.in_files == own.in_files + 1  # as version 1 did in TIFFs
    if own.in_files != saved.in_files and not counted_alpha:
        raise DataError(
            f"The saved state has the bands {list(saved.positions)} of files with {saved.in_files} bands, and "
            f"these files have {own.in_files}. {remedy}"
        )
    if max(saved.positions) >= own.in_files and not own.has_alpha:
        raise DataError(
            f"The saved state has an alpha band among its bands, and these files have none. {remedy}"
        )
    return replace(own, chosen=saved.positions)


# Masks


def _ignoring(ignore_key: int | None, saved: Encoding) -> Encoding:
    """The saved encoding, with the new data's `ignore_value` added."""
    if ignore_key is None:
        return saved
    saved_class = saved.table.get(ignore_key, IGNORE)
    if saved_class != IGNORE and saved.name != "threshold":  # a threshold gives every level a class
        raise ValueError(
            f"ignore_value={value_of(ignore_key)} is class {saved_class} in the saved encoding {saved.name!r}. "
            "Leave ignore_value= out, or correct the masks."
        )
    return replace(saved, table=saved.table | {ignore_key: IGNORE})


def _fitting(candidates: Sequence[Encoding], images: Sequence[Image]) -> Encoding:
    """The saved encoding that has every value of the masks. Several must agree on those values."""
    fitting, reasons = [], []
    for encoding in candidates:
        if reason := _why_unfit(encoding, keys_held(images, encoding)):
            reasons.append(reason)
        else:
            fitting.append(encoding)
    remedy = "or state with mask_encoding= and ignore_value= which of the saved classes their values mean."
    if not fitting:
        raise DataError(f"{' '.join(reasons)} Correct the masks, {remedy}")
    if any(_classes(other, images) != _classes(fitting[0], images) for other in fitting[1:]):
        names = listed(encoding.name for encoding in fitting)
        raise DataError(
            f"The saved encodings {names} all fit these masks, and read them differently. Correct the masks, {remedy}"
        )
    return fitting[0]


def _why_unfit(encoding: Encoding, held: Mapping[int, str]) -> str | None:
    unknown = [key for key in held if key not in encoding.table]
    if unknown:
        return (
            f"The masks hold {listed(map(value_of, unknown))}, which the saved encoding {encoding.name!r} does "
            f"not have; see {held[unknown[0]]!r}."
        )
    highest = max(held, default=0)
    if encoding.name == "threshold" and 0 < highest < MID_GREY:
        return (
            f"The masks hold nothing above {highest}, so the saved encoding 'threshold' would find no change; "
            f"see {held[highest]!r}."
        )
    return None


def _classes(encoding: Encoding, images: Sequence[Image]) -> list[int]:
    """What each value of each mask is decoded to."""
    keys = (key for image in images for key in encoding.table_keys(image.keys, image.headers[0].palette))
    return [encoding.table[key] for key in keys]


def _require_reconcilable(stated: Encoding, saved: Sequence[Encoding]) -> None:
    """A stated encoding stays in use, if it gives only saved classes and contradicts no saved value."""
    saved_classes = max(encoding.num_classes for encoding in saved)
    if stated.num_classes > saved_classes:
        raise ValueError(
            f"mask_encoding= gives {stated.num_classes} classes, and the saved state has {saved_classes}. "
            "Map the values to those classes, or to -100."
        )
    contradictions = [_contradiction(stated, encoding) for encoding in saved]
    if all(contradictions):
        raise ValueError(f"{contradictions[0]} Make them agree, or leave mask_encoding= out.")


def _contradiction(stated: Encoding, saved: Encoding) -> str | None:
    both_mean_change = stated.name in BINARY_TABLES and saved.num_classes == 2 and saved.name != "stated"
    if both_mean_change:
        # "1/2" after "0/1" gives the value 1 another class, and the classes the same meaning.
        return None
    for key, class_id in stated.table.items():
        if saved.table.get(key, class_id) != class_id:
            return (
                f"mask_encoding= reads {value_of(key)} as class {class_id}, and the saved encoding "
                f"{saved.name!r} as class {saved.table[key]}."
            )
    return None
