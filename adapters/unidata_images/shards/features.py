"""What Hugging Face's schemas say of their columns, in a Parquet file as in a `Dataset`."""

import json
from collections.abc import Mapping

import pyarrow as pa

from unidata.plugin import DataError, JsonObject, Reading, ambiguity, listed, quoted

CLASS_NAMES_OF = "class names of "
"""With a column's name, the key of a fact."""

_USUAL_IMAGE_COLUMNS = ("image", "img", "jpg", "jpeg", "png", "webp", "image_bytes", "content")


def features_in(schema: pa.Schema) -> JsonObject:
    """The description of each column, if `datasets` wrote the table."""
    try:
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (TypeError, KeyError, ValueError):
        return {}


def image_columns(schema: pa.Schema, features: JsonObject) -> list[str]:
    """The columns that hold encoded images: as a struct of `bytes` and `path`, or as bytes under a usual name."""
    found = []
    for field in schema:
        feature = features.get(field.name)
        declared = feature.get("_type", "Image") if isinstance(feature, Mapping) else "Image"
        is_image_struct = is_struct_with(field.type, "bytes") and declared in ("Image", "Value")
        is_image_bytes = is_bytes(field.type) and field.name.lower() in _USUAL_IMAGE_COLUMNS
        if is_image_struct or is_image_bytes:
            found.append(field.name)
    return found


def is_struct_with(own_type: pa.DataType, name: str) -> bool:
    """Whether it is a struct that has a field of this name."""
    return bool(pa.types.is_struct(own_type) and own_type.get_field_index(name) >= 0)


def is_bytes(own_type: pa.DataType) -> bool:
    return bool(pa.types.is_binary(own_type) or pa.types.is_large_binary(own_type))


def image_column(origin: object, schema: pa.Schema, features: JsonObject, given: str | None) -> str:
    """The user's `path_column`, or the only column of images, or the only one of those with a usual name."""
    found = image_columns(schema, features)
    if given in found or (given in schema.names and is_bytes(schema.field(given).type)):
        return str(given)
    if given or not found:
        wanted = f"images in the column {quoted(given)}" if given else "column of images"
        raise DataError(
            f"{origin} has no {wanted}; it has {listed(schema.names, 30)}. Name it with path_column=."
        )
    usual = [name for name in found if name.lower() in _USUAL_IMAGE_COLUMNS] or found
    if len(usual) > 1:
        readings = [Reading(f"the images in {quoted(name)}", {"path_column": name}) for name in usual]
        raise ambiguity(f"{origin}, which has several columns of images,", readings)
    return usual[0]


def class_names(features: JsonObject) -> JsonObject:
    """The facts that give the names of each column of class ids, or of lists of them."""
    facts = {}
    for column, feature in features.items():
        if isinstance(feature, list) and feature:
            feature = feature[0]
        if isinstance(feature, Mapping):
            feature = feature.get("feature", feature)
        if isinstance(feature, Mapping) and feature.get("_type") == "ClassLabel" and feature.get("names"):
            names = list(map(str, feature["names"]))
            if len(set(names)) < len(names):  # `datasets` itself refuses that
                raise DataError(
                    f"The schema names a class of {quoted(column)} twice. Give each its own name."
                )
            facts[CLASS_NAMES_OF + column] = names
    return facts
