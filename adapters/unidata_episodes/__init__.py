"""Meta-learning episodes from any table whose rows belong to tasks."""

from unidata_episodes.dataset import EpisodeBatch, EpisodeDataset

__all__ = ["EpisodeBatch", "EpisodeDataset"]
