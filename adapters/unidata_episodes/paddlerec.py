"""PaddleRec's MetaHeac training reader. `paddlerec_test` has the one for testing."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import paddle

from unidata.plugin import Loader, PathLike, derive_key, worker_batches
from unidata_episodes import EpisodeDataset


def own_share(loader: Loader) -> Iterator[Any]:
    """The batches of one pass that fall to this worker of Paddle's loader."""
    worker: Any = paddle.io.get_worker_info()
    return worker_batches(loader, worker.id, worker.num_workers) if worker else worker_batches(loader, 0, 1)


class RecDataset(paddle.io.IterableDataset):  # type: ignore[type-arg]
    """Yields `[support_x, support_y, query_x, query_y]`, each a list over tasks."""

    def __init__(self, file_list: Sequence[PathLike], config: Any) -> None:
        tasks, shots = (config.get(f"hyper_parameters.{name}") for name in ("task_count", "batch_size"))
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
        epoch = derive_key(self.passes, int(worker.seed) if worker else 0, paddle.distributed.get_rank())
        self.passes += 1
        return map(list, own_share(self.data.loader(training=True, epoch=epoch)))
