"""`State`: everything about a dataset that a call can change, as one frozen value."""

import os
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from unidata.dataset.lineage import Lineage
from unidata.dataset.options import Options
from unidata.splits.split import Split
from unidata.support.messages import differences
from unidata.support.types import Indices, JsonObject


class KeptStatistics(NamedTuple):
    """Statistics of other data, which a new split must not replace: a model was trained with them."""

    values: JsonObject
    options: JsonObject
    """The options that they depend on."""
    are_lent: bool = False
    """Whether they are only a parent's, which a selection uses for as long as it has no train of its own."""

    def suit(self, options: Options) -> bool:
        return not differences(self.options, options.for_statistics())


def _new_origin() -> int:
    return int.from_bytes(os.urandom(7), "little")


@dataclass(frozen=True, eq=False)
class State:
    seed: int = 0
    split: Split = field(default_factory=Split)
    options: Options | None = None
    """None until `preprocess` is called."""
    statistics: JsonObject | None = None
    """Those for this split and these options; None until they are needed."""
    kept_statistics: KeptStatistics | None = None
    lineage: Lineage | None = None
    """None unless `select` or `concat` made the dataset."""
    origin: int = field(default_factory=_new_origin)
    """Tells a dataset and its copies from others, so that `concat` notices a sample that it gets twice."""

    def with_split(self, split: Split) -> "State":
        kept = self.kept_statistics
        if kept is not None and kept.are_lent and "train" in split.parts:
            kept = None
        return replace(self, split=split, statistics=None, kept_statistics=kept)

    def with_options(self, options: Options | None) -> "State":
        return replace(self, options=options, statistics=None)

    def lineage_of(self, size: int) -> Lineage:
        """The lineage, also of a dataset that was opened with `size` samples."""
        return self.lineage or Lineage.of_opened(self.origin, size)

    def take(self, indices: Indices, size: int) -> "State":
        """The state of the dataset that holds only the samples at `indices`, of `size` in all."""
        selected = self.with_split(self.split.take(indices, size))
        return replace(selected, lineage=self.lineage_of(size).take(indices))
