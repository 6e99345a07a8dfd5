"""`Report`: the findings of `check`, and the repairs that they allow."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol

import numpy as np

from unidata.inspection.findings import SEVERITIES, Finding, SplitData, split_of_each_sample
from unidata.splits.groups import linked
from unidata.support.arguments import whole_number
from unidata.support.types import Array, Indices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_COPIES_SHOWN = 6


class _Checked(SplitData, Protocol):
    def sample_image(self, index: int) -> Array: ...


class Report(list[Finding]):
    """The findings about a dataset, gravest first."""

    def __init__(self, findings: Iterable[Finding], data: _Checked | None = None) -> None:
        super().__init__(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))
        self._data = data

    @property
    def errors(self) -> list[Finding]:
        """The findings that would make results wrong, or stop a run."""
        return [finding for finding in self if finding.severity == "error"]

    @property
    def groups(self) -> Indices:
        """A number for each sample, which copies share. `shuffle_split(groups=)` then keeps them together."""
        sets = (samples for finding in self for samples in finding.copies)
        return linked(len(self._checked), ((first, other) for first, *others in sets for other in others))

    @property
    def sound(self) -> Indices:
        """The samples that `select` should keep: all but those that some finding calls unsound."""
        unsound = [index for finding in self for index in finding.unsound]
        return np.delete(np.arange(len(self._checked)), unsound)

    def show(self, count: int = 6) -> "Figure":
        """A Matplotlib figure of the first `count` sets of copies, a row for each."""
        from unidata.inspection.figures import Picture, figure_of_rows

        data = self._checked
        splits = split_of_each_sample(data)
        is_sound = np.isin(np.arange(len(data)), self.sound)
        names_by_set = {
            tuple(samples): names
            for finding in self
            for samples, names in zip(finding.copies, finding.items, strict=False)
        }
        rows = []
        for samples, names in list(names_by_set.items())[: whole_number("count", count)]:
            name_of = dict(zip(samples, np.ravel(np.array(names, object)), strict=True))
            one_of_each_split = {splits[sample]: sample for sample in reversed(samples)}.values()
            shown = list(dict.fromkeys([*one_of_each_split, *samples]))[:_MOST_COPIES_SHOWN]
            row = []
            for index in sorted(shown):
                image = data.sample_image(index)
                row.append(Picture(image, str(name_of[index]), splits[index], bool(is_sound[index])))
            rows.append(row)
        return figure_of_rows(rows, f"Sets of copies: {len(rows)} of {len(names_by_set)}")

    @property
    def _checked(self) -> _Checked:
        if self._data is None:
            raise ValueError("This report belongs to no dataset. Take the one that data.check() returns.")
        return self._data

    def __repr__(self) -> str:
        warnings = [finding for finding in self if finding.severity == "warning"]
        return "\n".join([*map(str, self), f"errors: {len(self.errors)}, warnings: {len(warnings)}"])
