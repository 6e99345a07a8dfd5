"""From a request, and perhaps a saved schema, to the columns that are read and the schema that they give."""

from typing import NamedTuple

from unidata.plugin import DataError, listed, tables
from unidata_episodes.opening import presets, recognising
from unidata_episodes.opening.chunks import Wanted
from unidata_episodes.opening.request import Request
from unidata_episodes.opening.schema import LENGTH_SUFFIX, Column, Group, Schema
from unidata_episodes.opening.surveys import Survey, dtypes_of


class Inferred(NamedTuple):
    """The schema, and the narrower dtypes in which records hold it."""

    schema: Schema
    stored_dtypes: list[str]
    stored_label_dtype: str


class Inference:
    """Says which columns to read. Once its `surveys` have observed them all, `finish` gives the schema."""

    def __init__(self, request: Request, saved: Schema | None, header: tables.Table) -> None:
        self.request = _completed(request, header)
        self.task = str(self.request.task)
        self.label = str(self.request.label)
        self._saved = saved
        # A list's length is counted, unless the table has a column of that name.
        self._counted = {
            name: name.removesuffix(LENGTH_SUFFIX)
            for name in self.request.features
            if name.endswith(LENGTH_SUFFIX) and not header.find(name)
        }
        features = [self._counted.get(name, name) for name in self.request.features]
        names = list(dict.fromkeys([self.task, self.label, *features]))
        self._stated_widths = dict(request.list_widths)
        strays = sorted({*request.categorical, *self._stated_widths} - set(names))
        if strays:
            raise ValueError(
                f"categorical= or list_widths= names {listed(strays)}, which features= lacks. Correct it."
            )

        saved_columns = [] if saved is None else saved.columns.values()
        self._stated_widths |= {} if saved is None else saved.stated_widths
        text = {*request.categorical, *(column.name for column in saved_columns if column.kind == "text")}
        lists = {*self._stated_widths, *(column.name for column in saved_columns if column.is_list)}
        self.wanted = Wanted(names, self.task, self.label, text, lists)
        self.surveys = {name: Survey(name, name in text, self._stated_widths.get(name)) for name in names}

    def finish(self) -> Inferred:
        """The schema of what was observed. With a saved one it is that, but for its embedding sizes."""
        label = self.surveys[self.label]
        if label.kind == "text" or label.is_list:
            found = "a list" if label.is_list else listed(sorted(label.words), 3)
            raise DataError(
                f"The label {self.label!r} must be one number a row, not {found}. "
                "Convert it, or name another with label=."
            )
        saved = self._saved
        if saved is None:
            members = {name: self._columns_of(names) for name, names in self.request.groups.items()}
            saved_dtypes = {}
        else:
            self._conform_to(saved)
            members = {group.name: group.columns for group in saved.groups}
            saved_dtypes = {group.name: group.dtype for group in saved.groups}

        groups = []
        stored_dtypes = []
        embedding_sizes = {}
        for name, columns in members.items():
            surveys = [self._survey_of(column) for column in columns]
            dtypes = dtypes_of(f"features {name!r}", surveys, saved_dtypes.get(name))
            groups.append(Group(name, dtypes.delivered, columns))
            stored_dtypes.append(dtypes.stored)
            for survey in surveys:
                if survey.kind == "whole number" and survey.low >= 0:
                    embedding_sizes[survey.name] = int(survey.high) + 1
        label_dtypes = dtypes_of("The label", [label], None if saved is None else saved.label_dtype)
        schema = Schema(tuple(groups), label_dtypes.delivered, self._stated_widths, embedding_sizes)
        return Inferred(schema, stored_dtypes, label_dtypes.stored)

    def _conform_to(self, saved: Schema) -> None:
        saved_label = Column(self.label, "whole number" if saved.label_dtype == "int64" else "float")
        for column in (saved_label, *saved.columns.values()):
            if column.source not in self.surveys:
                raise DataError(
                    f"The saved data had the column {column.source!r}. Add it to the table and to features=."
                )
            if column.length_of is None:
                self.surveys[column.name].conform_to(column)

    def _columns_of(self, names: tuple[str, ...]) -> tuple[Column, ...]:
        """A group's columns. Ragged lists are followed by their lengths, unless those are placed elsewhere."""
        columns = []
        for name in names:
            if name in self._counted:
                columns.append(Column(name, "whole number", length_of=self._counted[name]))
                continue
            survey = self.surveys[name]
            columns.append(Column(name, survey.kind, survey.width, survey.is_list))
            if survey.needs_lengths and name + LENGTH_SUFFIX not in self.request.features:
                columns.append(Column(name + LENGTH_SUFFIX, "whole number", length_of=name))
        return tuple(columns)

    def _survey_of(self, column: Column) -> Survey:
        survey = self.surveys[column.source]
        return survey if column.length_of is None else Survey(column.name, high=survey.width)


def _completed(request: Request, header: tables.Table) -> Request:
    request = presets.completed(request, header.names)
    roles = {"task=": request.task, "label=": request.label, "features=": request.groups}
    absent = [option for option, value in roles.items() if not value]
    if absent:
        raise DataError(
            f"{header.source} fits no preset, so pass {' and '.join(absent)}; {header.listed_names()}. "
            "If each file or each column is a task, first make one long table with a column that names it.",
            recognising.likely_roles(request, header),
        )
    if header.require(str(request.label), "label") in map(header.find, request.features):
        raise ValueError(f"features holds the label {request.label!r}, which would leak it. Leave it out.")
    return request
