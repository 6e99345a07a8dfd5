"""Whether the nodata of masks means ignore.

Many inherit a tag of 0 from the image that they were drawn on, and rasterised polygons often lie on nodata.
"""

from collections.abc import Sequence

from unidata.plugin import DataError, JsonObject, Reading, ambiguity, listed
from unidata_change.opening.encodings import BLACK, IGNORE, NO_VALUE, WHITE, Value, key_of, value_of
from unidata_change.opening.masks import Census, StatedEncoding, stated_class

_NAME_BY_CHANGE = {1: "0/1", WHITE: "0/255"}
"""The encoding in which 0 is unchanged and this value is changed."""


def settled(masks: Sequence[Census], stated: StatedEncoding, ignore_value: Value) -> list[Census]:
    """The masks with the tags that hold, and without the counts of their nodata. A doubt is a DataError."""
    marks = {key for mask in masks for key in _marks_in(mask)}
    true_marks = {mark for mark in marks if _means_ignore(mark, masks, stated, ignore_value)}
    result = []
    for mask in masks:
        gaps = _marks_in(mask) & true_marks
        counts = {key: count for key, count in mask.counts.items() if key not in gaps}
        nodata = mask.header.nodata if mask.header.nodata in gaps else None
        result.append(Census(mask.path, mask.header._replace(nodata=nodata), counts))
    return result


def _marks_in(mask: Census) -> set[int]:
    """The keys of a mask that its file calls nodata."""
    return {key for key in mask.counts if key in (NO_VALUE, mask.header.nodata)}


def _means_ignore(mark: int, masks: Sequence[Census], stated: StatedEncoding, ignore_value: Value) -> bool:
    if ignore_value is not None and key_of(ignore_value) == mark:
        return True
    if stated is not None:
        return stated_class(stated, mark) == IGNORE
    others = {key for mask in masks for key in mask.counts} - {mark, NO_VALUE}
    could_be_unchanged = mark == BLACK or (len(others) == 1 and BLACK not in others)
    could_be_change = others == {BLACK} and mark in _NAME_BY_CHANGE
    if could_be_unchanged or could_be_change:
        raise _doubt(mark, sorted(others), masks)
    return True


def _doubt(mark: int, others: list[int], masks: Sequence[Census]) -> DataError:
    in_order = [BLACK, mark] if others == [BLACK] else [mark, *others]
    classes = {value_of(key): class_id for class_id, key in enumerate(in_order)}
    name = _NAME_BY_CHANGE.get(in_order[-1]) if len(in_order) == 2 else None
    as_a_class = name if name and in_order[0] == BLACK else classes

    as_ignore: JsonObject = {} if mark == NO_VALUE else {"ignore_value": mark}
    if len(others) == 1 and others != [BLACK]:  # a lone value would be a doubt of its own
        as_ignore["mask_encoding"] = {value_of(others[0]): 1}
    readings = [
        Reading("changed" if others == [BLACK] else "unchanged", {"mask_encoding": as_a_class}),
        Reading("ignore", as_ignore),
    ]
    example = next(mask for mask in masks if mark in _marks_in(mask))
    nodata = "NaN or masked pixels" if mark == NO_VALUE else f"the nodata tag {mark}"
    facts = f"{example.path!r} has {nodata}, and the masks otherwise hold only [{listed(map(value_of, others), 8)}]."
    return ambiguity(f"{facts} Such a pixel", readings)
