"""The options of `EpisodeDataset.preprocess`."""

from dataclasses import dataclass

from unidata.plugin import Options, one_of, whole_number

WEIGHT_POWERS = {"size": 1.0, "sqrt": 0.5, "uniform": 0.0}
"""For each value of `task_weights`, the power of a task's number of rows that is its weight."""


@dataclass(frozen=True, kw_only=True)
class EpisodeOptions(Options):
    """The checked arguments of `EpisodeDataset.preprocess`, which explains them."""

    shots: int
    queries: int
    task_weights: str
    episodes_per_epoch: int | None
    layout: str
    small_tasks: str
    positives: int

    statistics_depend_on = ()  # the vocabularies follow the split alone

    def __post_init__(self) -> None:
        super().__post_init__()
        self.set_field("shots", whole_number("shots", self.shots))
        self.set_field("queries", whole_number("queries", self.queries))
        self.set_field("positives", whole_number("positives", self.positives, 0))
        if self.episodes_per_epoch is not None:
            self.set_field("episodes_per_epoch", whole_number("episodes_per_epoch", self.episodes_per_epoch))
        one_of("task_weights", self.task_weights, WEIGHT_POWERS)
        one_of("layout", self.layout, ("stacked", "nested"))
        one_of("small_tasks", self.small_tasks, ("replace", "drop", "raise"))
        if self.positives > min(self.shots, self.queries):
            raise ValueError(f"positives={self.positives} does not fit in shots and queries. Lower it.")

    @property
    def rows_in_an_episode(self) -> int:
        """Those of the support and of the query together."""
        return self.shots + self.queries
