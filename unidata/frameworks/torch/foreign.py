"""The state of passes that a foreign loader drives through our parts, as Accelerate's does."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from torch.utils import data as stock

from unidata.loading.loader import Plan
from unidata.loading.lookahead import Lookahead
from unidata.sampling.schedule import Step

_MOST_STARTS_OF_AN_EPOCH = 3  # a look at a few batches and a resume are usual; more are a loop


class Key(int):
    """An item that knows its place. `turn` counts the batches of its pass."""

    position: int
    epoch: int
    turn: int


class _Turn(NamedTuple):
    epoch: int
    number: int


class ForeignPasses:
    """What our sampler and our dataset share while another loader runs them."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._lookahead: Lookahead | None = None
        self._last_turn: _Turn | None = None
        self._asked_epoch: int | None = None
        self._early_ends: Counter[int] = Counter()  # by epoch, since the last pass that ran to its end
        self._first_epoch = 0  # what the trainer's epoch 0 stands for

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_lookahead": None}

    def set_epoch(self, epoch: int) -> None:
        self._plan.tracker.set_epoch(self._first_epoch + epoch)
        self._asked_epoch = epoch

    def batches_of_keys(self) -> Iterator[list[Key]]:
        """One pass. How far the foreign loader has handed it over is unknown until it ends."""
        plan, tracker = self._plan, self._plan.tracker
        if tracker.restored is not None and self._asked_epoch == 0:
            # Accelerate counts from 0 in every run, so its epoch 0 is wherever the checkpoint goes on.
            tracker.go_on_from(tracker.restored)
            self._first_epoch = tracker.next_start().epoch
        self._asked_epoch = self._last_turn = None
        self._require_progress(tracker.next_start().epoch)
        current = tracker.begin()
        lookahead = self._lookahead = Lookahead(plan.reader.read, plan.schedule.order, plan.prefetch.threads)
        try:
            for turn, step in enumerate(plan.schedule.steps(current.start)):
                yield _keys_of(step, turn)
                tracker.confirm(current)
            current.position = plan.schedule.end_position
            tracker.confirm(current)
        finally:  # also after a break, which drops this generator
            if self._lookahead is lookahead:
                self._lookahead = None
            if current.is_confirmed and current.position == plan.schedule.end_position:
                self._early_ends.clear()
            elif current.is_confirmed:
                self._early_ends[current.start.epoch] += 1
            lookahead.close()
            tracker.end(current)

    def read(self, step: Step, turn: int) -> object:
        worker = stock.get_worker_info()
        if self._plan.schedule.shard.world_size > 1:
            self._require_no_second_sharding(_Turn(step.epoch, turn), worker.num_workers if worker else 1)
        if self._lookahead is None or worker is not None:
            return self._plan.reader.read(step)
        return self._lookahead.read(step)

    def _require_progress(self, epoch: int) -> None:
        """Accelerate counts an epoch only if its loader runs to the end, so a loop with a `break` never moves on."""
        if epoch not in self._early_ends:
            self._early_ends.clear()
        if self._early_ends[epoch] >= _MOST_STARTS_OF_AN_EPOCH and self._plan.schedule.varies_by_epoch:
            self._early_ends.clear()
            raise RuntimeError(
                f"Epoch {epoch} is begun again and again, so training would see the same batches each time. Accelerate "
                "does not count an epoch that you leave early: call loader.set_epoch(epoch) before each."
            )

    def _require_no_second_sharding(self, turn: _Turn, workers: int) -> None:
        """Each of the stock loader's workers sees every `workers`-th turn. Wider gaps mean lost batches."""
        last, self._last_turn = self._last_turn, turn
        if last is not None and last.epoch == turn.epoch and turn.number - last.number >= 2 * workers:
            raise ValueError(
                "This loader has a rank and world_size, and something shards it again, which would lose "
                "data. Accelerate does so: give prepare() a loader without them."
            )


def _keys_of(step: Step, turn: int) -> list[Key]:
    keys = list(map(Key, step.items.tolist()))
    for key, position in zip(keys, step.positions.tolist(), strict=True):
        key.position = position
        key.epoch = step.epoch
        key.turn = turn
    return keys
