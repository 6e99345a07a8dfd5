"""Meta-learning episodes: from any table whose rows belong to tasks, and N-way K-shot from any labelled dataset."""

from unidata_episodes.batch import EpisodeBatch
from unidata_episodes.dataset import EpisodeDataset
from unidata_episodes.few_shot.dataset import FewShotDataset

__all__ = ["EpisodeBatch", "EpisodeDataset", "FewShotDataset"]
