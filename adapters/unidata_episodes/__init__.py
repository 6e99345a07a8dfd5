"""Meta-learning episodes from any table whose rows belong to tasks."""

from unidata_episodes.dataset import EpisodeDataset
from unidata_episodes.reading.episodes import EpisodeBatch

__all__ = ["EpisodeBatch", "EpisodeDataset"]
