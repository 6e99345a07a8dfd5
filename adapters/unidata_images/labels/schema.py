"""What saved state keeps of the labels, so that new data gives batches of the same meaning."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from unidata.plugin import DataError, JsonObject, listed
from unidata_images.labels.class_map import Labels, spelled_ids


def of(labels: Labels) -> JsonObject:
    """The class names in the order of their ids, whether a sample can have several, and how labels were given."""
    were_ids = labels.numbered or labels.names_given_ids
    return {"classes": list(labels.names), "multi-label": labels.multi, "labels were ids": were_ids}


def from_version_1(schema: JsonObject, identity: JsonObject) -> JsonObject:
    """Version 1 kept only the names. More labels than samples prove multi-label, and otherwise it is unknown."""
    counts = identity.get("classes")
    is_multi = isinstance(counts, dict) and sum(counts.values()) > identity["samples"]
    return {**schema, "multi-label": True if is_multi else None}


def applied(schema: Mapping[str, Any], labels: Labels) -> Labels:
    """`labels` as the saved data had them. It is the same object if they already are."""
    names, multi = schema.get("classes"), schema.get("multi-label")
    are_names = isinstance(names, list) and all(isinstance(name, str) for name in names)
    if not isinstance(names, list) or not are_names or len(set(names)) < len(names):
        raise ValueError(
            "The saved state is damaged: its classes are not a list of distinct names. Save it again."
        )
    if labels.multi and multi is False:
        raise DataError(
            "The saved state is of data with one label for each image, but this data is multi-label. Give each "
            "image one label, or none."
        )
    if names != labels.names:
        labels = _under(names, labels, were_ids=schema.get("labels were ids"))
    return labels.as_multi() if multi else labels


def _under(names: list[str], labels: Labels, were_ids: bool | None) -> Labels:
    """A bare number is a class's id, unless the saved classes had numbers as their names, as folders may.

    Version 1 does not tell how the saved labels were given, so there the numbers themselves must show it.
    """
    if labels.names_are_codes and were_ids is not False:  # a few samples of very many classes look like codes
        labels = replace(labels.with_classes(spelled_ids(int(labels.names[-1]) + 1)), numbered=True)
    if labels.names_given_ids and were_ids is not False and names == spelled_ids(len(names)):
        labels = labels.with_named_ids(spelled_ids(len(labels.names)))  # the saved data had them bare
    if labels.numbered and were_ids is not None:
        if were_ids or not all(name.isdecimal() for name in names):
            _require_known([name for name in labels.used_classes() if int(name) >= len(names)], names)
            return labels.with_named_ids(names)
        labels = replace(labels, numbered=False)
    _require_known(labels.classes_outside(names), names)
    return labels.with_classes(names)


def _require_known(unknown: list[str], names: list[str]) -> None:
    if unknown:
        raise DataError(
            f"This data has the classes {listed(unknown)}, which the saved state lacks; it has "
            f"{listed(names, 20) or 'none'}. Rename those, leave their images out with select(), or open the "
            "images without labels."
        )
