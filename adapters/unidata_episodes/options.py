"""The options of `EpisodeDataset.preprocess`."""

from dataclasses import dataclass

from unidata.plugin import Options, one_of, whole_number

WEIGHT_POWERS = {"size": 1.0, "sqrt": 0.5, "uniform": 0.0}


@dataclass(frozen=True, kw_only=True)
class EpisodeOptions(Options):
    shots: int
    queries: int
    task_weights: str
    episodes_per_epoch: int | None
    layout: str
    small_tasks: str
    positives: int

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in (("shots", 1), ("queries", 1), ("positives", 0), ("episodes_per_epoch", 1)):
            if (value := getattr(self, name)) is not None or name != "episodes_per_epoch":
                self.set_field(name, whole_number(name, value, least))
        one_of("task_weights", self.task_weights, WEIGHT_POWERS)
        one_of("layout", self.layout, ("stacked", "nested"))
        one_of("small_tasks", self.small_tasks, ("replace", "drop", "raise"))
        if self.positives > min(self.shots, self.queries):
            raise ValueError(f"positives={self.positives} does not fit in shots and queries. Lower it.")
