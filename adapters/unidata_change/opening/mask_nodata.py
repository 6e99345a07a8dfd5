"""Whether the nodata tag of masks means ignore. Many inherit a tag of 0 from the image that they were drawn on."""

from collections.abc import Sequence

from unidata.plugin import DataError, Reading, ambiguity, listed
from unidata_change.opening.encodings import IGNORE, Value, key_of, value_of
from unidata_change.opening.masks import BINARY_TABLES, Census, StatedEncoding, encoding_of, stated_class


def settled(masks: Sequence[Census], stated: StatedEncoding, ignore_value: Value | None) -> list[Census]:
    """The masks with the tags that hold, and without the counts of those values. A doubt is a DataError."""
    tags = {key for mask in masks for key in mask.counts if key == mask.header.nodata}
    true_tags = {tag for tag in tags if _holds(tag, masks, stated, ignore_value)}
    result = []
    for mask in masks:
        if mask.header.nodata in true_tags:
            counts = {key: count for key, count in mask.counts.items() if key != mask.header.nodata}
            result.append(mask._replace(counts=counts))
        elif mask.header.nodata is None:
            result.append(mask)
        else:
            result.append(mask._replace(header=mask.header._replace(nodata=None)))
    return result


def _holds(tag: int, masks: Sequence[Census], stated: StatedEncoding, ignore_value: Value | None) -> bool:
    if ignore_value is not None and key_of(ignore_value) == tag:
        return True
    if stated is not None:
        return stated_class(stated, tag) == IGNORE
    others = {key for mask in masks for key in mask.counts} - {tag}
    could_be_change = len(others) < 2 and tag in (1, 255)
    if tag == 0 or could_be_change:
        raise _doubt(tag, others, masks, ignore_value)
    return True


def _doubt(tag: int, others: set[int], masks: Sequence[Census], ignore_value: Value | None) -> DataError:
    example = next(mask for mask in masks if mask.header.nodata == tag and tag in mask.counts)
    try:
        without_tag = encoding_of(masks, None, ignore_value)
        as_a_class = without_tag.name if without_tag.name in BINARY_TABLES else None
    except DataError:
        as_a_class = None
    by_rank = {value_of(key): rank for rank, key in enumerate(sorted({tag, *others}))}
    readings = [
        Reading("a class, and the tag is false", {"mask_encoding": as_a_class or by_rank}),
        Reading("ignore", {"ignore_value": tag, **({"mask_encoding": "0/1"} if others == {1} else {})}),
    ]
    values = listed(by_rank, 8)
    return ambiguity(
        f"The masks hold {values}, and {example.path!r} has the nodata tag {tag}. That value", readings
    )
