"""The options of `preprocess`, for tables and for classes."""

from dataclasses import dataclass
from typing import Literal

from unidata.plugin import Options, one_of, whole_number

WEIGHT_POWERS = {"size": 1.0, "sqrt": 0.5, "uniform": 0.0}
"""For each value of `task_weights`, the power of a task's number of rows that is its weight."""
NORMALIZING_METHODS = ("std", "max01", "max11")


@dataclass(frozen=True, kw_only=True)
class _CommonOptions(Options):
    shots: int
    episodes_per_epoch: int | None
    small_tasks: str

    statistics_depend_on = ()  # they follow the split alone

    def __post_init__(self) -> None:
        super().__post_init__()
        self.set_field("shots", whole_number("shots", self.shots, 0))
        if self.episodes_per_epoch is not None:
            self.set_field("episodes_per_epoch", whole_number("episodes_per_epoch", self.episodes_per_epoch))
        one_of("small_tasks", self.small_tasks, ("replace", "drop", "raise"))


@dataclass(frozen=True, kw_only=True)
class EpisodeOptions(_CommonOptions):
    """The checked arguments of `EpisodeDataset.preprocess`, which explains them."""

    queries: int | Literal["all"]
    query_width: int | None
    task_weights: str
    layout: str
    positives: int
    normalize: dict[str, str] | None
    """The method for each column that is normalised."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.set_field("positives", whole_number("positives", self.positives, 0))
        one_of("task_weights", self.task_weights, WEIGHT_POWERS)
        one_of("layout", self.layout, ("stacked", "nested"))
        if self.queries == "all":
            self._check_for_all_queries()
            return
        if isinstance(self.queries, str):
            raise ValueError(f"queries={self.queries!r} is not valid: give a number of rows, or 'all'.")
        self.set_field("queries", whole_number("queries", self.queries))
        if self.query_width is not None:
            raise ValueError("query_width= applies only with queries='all'. Leave it out.")
        if self.positives > min(self.shots, self.queries):
            raise ValueError(f"positives={self.positives} does not fit in shots and queries. Lower it.")

    def _check_for_all_queries(self) -> None:
        if self.positives:
            raise ValueError(
                "positives= chooses the query's rows, and queries='all' takes them all. Leave one out."
            )
        if self.query_width is not None:
            self.set_field("query_width", whole_number("query_width", self.query_width))

    @property
    def rows_needed(self) -> int:
        """The rows that a task must have for an episode in which none repeats."""
        return self.shots + (1 if self.queries == "all" else self.queries)


@dataclass(frozen=True, kw_only=True)
class FewShotOptions(_CommonOptions):
    """The checked arguments of `FewShotDataset.preprocess`, which explains them."""

    queries: int
    eval_episodes: int
    with_classes: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        self.set_field("queries", whole_number("queries", self.queries))
        self.set_field("eval_episodes", whole_number("eval_episodes", self.eval_episodes))
