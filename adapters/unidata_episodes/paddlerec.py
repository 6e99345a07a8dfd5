"""PaddleRec's MetaHeac training reader. `paddlerec_test` has the one for testing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import paddle

from unidata.plugin import Loader, PathLike, derive_key, worker_batches
from unidata_episodes import EpisodeDataset


def own_share(loader: Loader) -> Iterator[Any]:
    """The batches of one pass that fall to this worker of Paddle's loader."""
    worker: Any = paddle.io.get_worker_info()
    if worker is None:
        return worker_batches(loader, 0, 1)
    return worker_batches(loader, worker.id, worker.num_workers)


class RecDataset(paddle.io.IterableDataset):  # type: ignore[type-arg]
    """Yields `[support_x, support_y, query_x, query_y]`, each a list over tasks."""

    def __init__(self, file_list: Sequence[PathLike], config: Mapping[str, Any]) -> None:
        tasks = config.get("hyper_parameters.task_count")
        shots = config.get("hyper_parameters.batch_size")
        if tasks is None or shots is None:
            raise ValueError("The config needs hyper_parameters.task_count and hyper_parameters.batch_size.")
        self.data = EpisodeDataset(
            sorted(file_list, key=str), second_stage=False, seed=config.get("runner.seed") or 0
        )
        episodes = tasks * math.ceil(self.data.task_rows.sum() / shots)
        self.data.preprocess(tasks, shots, episodes_per_epoch=episodes, layout="nested")
        self.data.get_batch()  # Paddle's loader would hang on an error later
        self.passes = 0

    def __iter__(self) -> Iterator[Any]:
        # A new worker starts from the parent's count each time, but Paddle gives every pass a new seed.
        worker: Any = paddle.io.get_worker_info()
        worker_seed = 0 if worker is None else int(worker.seed)
        epoch = derive_key(self.passes, worker_seed, paddle.distributed.get_rank())
        self.passes += 1
        return map(list, own_share(self.data.loader(training=True, epoch=epoch)))
