"""Comparing a table as it was opened with a saved schema. `surveys` compares the values in each column."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from unidata.plugin import DataError, listed
from unidata_episodes.opening.schema import LENGTH_SUFFIX, Column, Group, Schema


def require_same_features(own: Schema, saved: Schema) -> None:
    """Raise ValueError unless both have the same columns in the same groups, in whatever order."""
    lists = {column.source for column in saved.columns.values() if column.is_list or column.length_of}
    own_members = _members(own, lists)
    saved_members = _members(saved, lists)
    if own_members != saved_members:
        differing = sorted({column for _, column in own_members ^ saved_members})
        raise DataError(
            f"The features differ from the saved ones in {listed(differing, 20)}. "
            f"Open the table with features={_as_option(saved)}."
        )


def require_same_widths(list_widths: Mapping[str, int], saved: Schema) -> None:
    """Raise ValueError if the user stated another width than the saved one."""
    columns = saved.columns
    for name, width in list_widths.items():
        saved_width = columns[name].width if name in columns else saved.stated_widths.get(name, width)
        if width != saved_width:
            raise ValueError(
                f"list_widths gives {name!r} the width {width}, but it was saved with {saved_width}. "
                "Give that width, or leave it out."
            )


def _members(schema: Schema, lists: set[str]) -> set[tuple[str, str]]:
    """Pairs of a group and a column. A length goes by the name of its list, as one table may not need it."""
    members = set()
    for group in schema.groups:
        for column in group.columns:
            stem = column.name.removesuffix(LENGTH_SUFFIX)
            members.add((group.name, stem if stem in lists else column.source))
    return members


def _as_option(schema: Schema) -> list[str] | dict[str, list[str]]:
    groups = {group.name: [column.name for column in group.columns] for group in schema.groups}
    return groups.get("", groups)


def reads_alike(own: Schema, saved: Schema) -> bool:
    """Whether records that were converted by one schema also serve the other."""
    if own.groups != saved.groups or own.label_dtype != saved.label_dtype:
        return False
    # A stated width also caps the lengths of a list that is not itself a feature.
    only_counted = {column.source for column in saved.columns.values()} - saved.columns.keys()
    return all(own.stated_widths.get(name) == saved.stated_widths.get(name) for name in only_counted)


def cautions(own: Schema, padded: list[str], saved: Schema) -> Iterator[str]:
    """What a model may trip over in a table that is read with `saved`, though it need not be wrong."""
    for name, size in saved.embedding_sizes.items():
        own_size = own.embedding_sizes.get(name)
        if own_size is None or own_size > size:
            values = "negative values" if own_size is None else f"values up to {own_size - 1}"
            yield (
                f"{name!r} has {values}, but those of the saved data ran from 0 to {size - 1}. They are kept. "
                "If they are ids for an embedding, train with that column in categorical=."
            )
    columns = saved.columns
    for name in padded:
        if name in columns and name + LENGTH_SUFFIX not in columns:
            yield (
                f"Some lists in {name!r} are shorter than the saved ones, which all had "
                f"{columns[name].width} items. They are padded with 0, and no length column tells a model so."
            )


def schema_from_widths(own: Schema, widths: Mapping[str, int]) -> Schema:
    """The schema of a version 1 file, which has only the columns' widths, in order. The rest is as in `own`."""
    own_columns = own.columns
    if list(widths.items()) == [(name, column.width) for name, column in own_columns.items()]:
        return own
    counted = {
        name: name.removesuffix(LENGTH_SUFFIX)
        for name in widths
        if name not in own_columns and name.removesuffix(LENGTH_SUFFIX) in own_columns
    }
    lacking = [name for name in widths if name not in own_columns and name not in counted]
    extra = [name for name, column in own_columns.items() if name not in widths and not column.length_of]
    if lacking or extra:
        raise DataError(
            f"The features differ from the saved ones in {listed(lacking + extra, 20)}. "
            f"Open the table with these columns in features=: {listed(widths, 100)}."
        )

    def saved_columns(group: Group) -> Iterator[Column]:
        members = {column.name: column for column in group.columns}
        for name, width in widths.items():
            if name in members:
                yield replace(members[name], width=width, is_list=members[name].is_list or width > 1)
            elif counted.get(name) in members:
                yield Column(name, "whole number", length_of=counted[name])

    order = list(widths)
    groups = [replace(group, columns=tuple(saved_columns(group))) for group in own.groups]
    groups = [group for group in groups if group.columns]
    groups.sort(key=lambda group: order.index(group.columns[0].name))
    sizes = {name: size for name, size in own.embedding_sizes.items() if name in widths}
    schema = replace(own, groups=tuple(groups), embedding_sizes=sizes)
    for column in schema.columns.values():
        if column.length_of in widths:
            sizes[column.name] = widths[column.source] + 1
    return schema


def with_text_columns(schema: Schema, names: set[str]) -> Schema:
    """The schema in which these columns are text, even if all their values here look like numbers."""
    groups = []
    for group in schema.groups:
        columns = tuple(replace(one, kind="text") if one.name in names else one for one in group.columns)
        has_floats = any(column.kind == "float" for column in columns)
        groups.append(replace(group, columns=columns, dtype=group.dtype if has_floats else "int64"))
    sizes = {name: size for name, size in schema.embedding_sizes.items() if name not in names}
    return replace(schema, groups=tuple(groups), embedding_sizes=sizes)
