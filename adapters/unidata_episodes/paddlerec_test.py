"""PaddleRec's MetaHeac reader for testing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import paddle

from unidata.plugin import PathLike
from unidata_episodes import EpisodeDataset
from unidata_episodes.paddlerec import own_share


class RecDataset(paddle.io.IterableDataset):  # type: ignore[type-arg]
    """Yields `[array([ad]), support_x, support_y, query_x, query_y]` once for each ad of two files."""

    def __init__(self, file_list: Sequence[PathLike], config: Mapping[str, Any]) -> None:
        self.data = EpisodeDataset(list(file_list), second_stage=True).preprocess(layout="nested")
        self.data.get_batch()  # Paddle's loader would hang on an error later

    def __iter__(self) -> Iterator[Any]:
        tasks = self.data.tasks
        for *fields, ids in own_share(self.data.loader(with_ids=True)):
            yield [tasks[ids], *(field[0] for field in fields)]
