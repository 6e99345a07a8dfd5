"""From a request, and perhaps a saved schema, to the columns that are read and the schema that they give."""

from collections.abc import Sequence
from typing import NamedTuple

from unidata.plugin import DataError, listed, tables
from unidata_episodes.opening import presets, recognising
from unidata_episodes.opening.chunks import Wanted
from unidata_episodes.opening.database import Database, Keys
from unidata_episodes.opening.gaps import require_a_filling
from unidata_episodes.opening.homes import SideHeader, home_of
from unidata_episodes.opening.request import Request
from unidata_episodes.opening.schema import LENGTH_SUFFIX, Column, Group, Schema
from unidata_episodes.opening.stored import MAIN
from unidata_episodes.opening.surveys import Survey, dtypes_of


class Inferred(NamedTuple):
    """The schema, and the narrower dtypes in which records hold it."""

    schema: Schema
    stored_dtypes: list[str]
    stored_label_dtype: str


class Inference:
    """Says which columns to read. Once its `surveys` have observed them all, `finish` gives the schema."""

    def __init__(
        self,
        request: Request,
        saved: Schema | None,
        header: tables.Table,
        sides: Sequence[SideHeader],
        database: Database,
    ) -> None:
        self.request = request = _completed(request, header)
        self.label = str(request.label)
        self._saved = saved
        headers = [header, *(side.header for side in sides)]
        # A list's length is counted, unless a table has a column of that name.
        self._counted = {
            name: name.removesuffix(LENGTH_SUFFIX)
            for name in request.features
            if name.endswith(LENGTH_SUFFIX) and not any(one.find(name) for one in headers)
        }
        self.features = list(dict.fromkeys(self._counted.get(name, name) for name in request.features))
        self._stated_widths = dict(request.list_widths)
        strays = {*request.categorical, *request.dense, *self._stated_widths}
        strays -= {*request.task, self.label, *self.features}
        if strays:
            raise ValueError(
                f"categorical=, dense= or list_widths= names {listed(sorted(strays))}, which features= lacks. "
                "Correct it."
            )

        saved_columns: list[Column] = []
        if saved is not None:
            saved_columns = list(saved.columns.values())
            self._stated_widths |= saved.stated_widths
        text = {*request.categorical, *(column.name for column in saved_columns if column.kind == "text")}
        lists = {*self._stated_widths, *(column.name for column in saved_columns if column.is_list)}
        self.surveys = {
            name: Survey(
                name,
                keys=Keys(database, composes_accents=True),
                categorical=name in text,
                dense=name in request.dense,
                stated_width=self._stated_widths.get(name),
            )
            for name in (self.label, *self.features)
        }

        self.homes = {name: home_of(name, header, sides) for name in self.features}
        """The table that each feature comes from."""
        keys = [side.key for side in sides]
        own_columns = [*request.task, self.label, *keys]
        names_by_table = [{name: name for name in own_columns}, *({side.key: side.own_key} for side in sides)]
        for name, home in self.homes.items():
            names_by_table[home.table][name] = home.own_name
        self.table_of_times = MAIN
        if request.order_by:
            self.table_of_times, own_name = home_of(request.order_by, header, sides)
            names_by_table[self.table_of_times][request.order_by] = own_name
        self.wanted = [
            Wanted(
                names=names,
                ids=(*request.task, *keys),
                label=self.label if table == MAIN else None,
                time=request.order_by,
                text=text,
                lists=lists,
            )
            for table, names in enumerate(names_by_table)
        ]
        """For the main table, and then for each side table."""
        for side, wanted in zip(sides, self.wanted[1:], strict=True):
            if len(wanted.names) == 1:
                raise ValueError(
                    f"No feature comes from {side.header.source}; {side.header.listed_names()}. Name one in "
                    "features=, or leave the table out of join=."
                )

    def surveys_of(self, table: int) -> list[Survey]:
        """Those of the columns of one table."""
        own = [name for name, home in self.homes.items() if home.table == table]
        return [self.surveys[name] for name in ([self.label, *own] if table == MAIN else own)]

    def finish(self) -> Inferred:
        """The schema of what was observed. With a saved one it is that, but for its embedding sizes."""
        label = self.surveys[self.label]
        if label.kind == "text" or label.is_list:
            found = "a list" if label.is_list else listed(label.words, 3)
            raise DataError(
                f"The label {self.label!r} must be one number a row, not {found}. "
                "Name another with label=, or pass a DataFrame that has it as numbers, such as "
                f"frame.assign(label=frame[{self.label!r}] == ...) for 0 and 1."
            )
        label.require_filled()
        require_a_filling((self.surveys[name] for name in self.features), self.request)
        saved = self._saved
        if saved is None:
            label.require_no_marker()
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
            "If each file or each column is a task, first make one long table with a column that names it. "
            "A log of bare events needs a column of 1s as its label.",
            recognising.likely_roles(request, header),
        )
    if header.require(str(request.label), "label") in map(header.find, request.features):
        raise ValueError(f"features holds the label {request.label!r}, which would leak it. Leave it out.")
    return request
