"""Where a loader stands: which epoch its next pass takes, and what its checkpoint says.

A pass that is left after its first batch, as `next(iter(loader))` leaves one, is a peek. Nobody can tell a
peek from a real pass until the second batch is asked for. At that moment the pass is confirmed.

    a peek                        does this
    while another pass runs       gives a new batch each time, and leaves no trace
    where the place is fixed      leaves the place for the next pass; a run of peeks is an error
    anywhere else                 uses an epoch up, so that a new iterator in each step gives new batches

The place is fixed if a checkpoint or the user named it, or if other ranks must start at the same one.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from unidata.sampling import checkpoints, randomness
from unidata.sampling.epochs import Count
from unidata.sampling.schedule import Place, Schedule
from unidata.support.arguments import whole_number
from unidata.support.types import JsonObject

_MOST_PEEKS_IN_A_ROW = 2


@dataclass(eq=False)
class Pass:
    """One run through the rest of an epoch."""

    start: Place
    position: int
    """Where the epoch goes on after the batches handed over so far."""
    count: Count
    unclaimed_epoch: int | None
    """The epoch to use up if the pass is confirmed, unless that was done at its start."""
    is_confirmed: bool = False
    overtaken_at: int | None = None
    """Its position when a later pass was last confirmed."""


class Tracker:
    """The one changing part of a loader.

    Args:
        shared_count: the count that the dataset's other loaders of this series use too.
        epoch: that of the first pass; by default the first unused one.
    """

    def __init__(
        self, schedule: Schedule, shared_count: Count | None = None, epoch: int | None = None
    ) -> None:
        self.schedule = schedule
        self.restored: Place | None = None
        """The place of a loaded checkpoint, until a pass has surely gone on from there."""
        self._shared_count = shared_count or Count()
        self._count = self._shared_count  # one of its own, once a place has been named
        self._named: Place | None = None
        self._open_passes: list[Pass] = []
        self._last_pass: Pass | None = None
        self._peeks_in_mid_pass = 0
        if epoch is not None:
            self._go_to(Place(whole_number("epoch", epoch, 0)))

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_open_passes": [], "_last_pass": self._described_pass()}

    def on(self, schedule: Schedule) -> "Tracker":
        """A tracker that stands at the same place in `schedule`, which has another shard."""
        other = Tracker(schedule)
        other.restored = self.restored
        other._go_to(self.next_start())
        return other

    # Naming a place

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass take `epoch`: from the restored position if that lies in it."""
        place = Place(whole_number("epoch", epoch, 0))
        if self.restored is not None and self.restored.epoch == place.epoch:
            place = self.restored
        self._go_to(place)
        self.schedule.announce_epoch(place.epoch)

    def load_state_dict(self, checkpoint: Mapping[str, object]) -> None:
        self.restored = checkpoints.read(checkpoint, self.schedule.identity())
        self.go_on_from(self.restored)

    def go_on_from(self, place: Place) -> None:
        """Make the next pass start at `place`, or take the next epoch if that one is finished there."""
        if place.position and self.schedule.is_finished(place):
            place = Place(place.epoch + 1)
        self._go_to(place)

    def _go_to(self, place: Place) -> None:
        self._named = place
        self._count = Count(place.epoch)
        self._open_passes = []
        self._last_pass = None

    # Reading the place

    def next_start(self) -> Place:
        """Where a pass would start now."""
        return self._named or Place(self._count.next_epoch)

    def state_dict(self) -> JsonObject:
        """The place of the running pass, or else of the last one, or else of the next."""
        described = self._described_pass()
        place = Place(described.start.epoch, described.position) if described else self.next_start()
        return checkpoints.write(place, self.schedule.identity())

    def _described_pass(self) -> Pass | None:
        just_begun = self._open_passes[-1] if self._open_passes else None
        return self._running_pass() or just_begun or self._last_pass

    def _running_pass(self) -> Pass | None:
        return next((one for one in reversed(self._open_passes) if one.is_confirmed), None)

    # The life of a pass

    def begin(self) -> Pass:
        start = self.next_start()
        unclaimed_epoch: int | None = start.epoch
        if self._running_pass():
            if self._peeks_in_mid_pass:  # an epoch far from any that training reaches
                start = Place(randomness.derive_key("peek", start.epoch, self._peeks_in_mid_pass) >> 1)
            self._peeks_in_mid_pass += 1
        elif self._named is not None or self._has_ranks:
            self._count_peek()
        else:
            self._use_up(start.epoch)
            unclaimed_epoch = None
        current = Pass(start, start.position, self._count, unclaimed_epoch)
        self._open_passes.append(current)
        return current

    def confirm(self, current: Pass) -> None:
        """Note that a second batch was asked for, so that this is no peek."""
        if current.count is not self._count:  # a place was named since it began
            return
        if current.position > current.start.position:
            self.restored = None
        if current.is_confirmed:
            return
        if current.unclaimed_epoch is not None:
            self._require_unused(current.unclaimed_epoch)
            self._use_up(current.unclaimed_epoch)
        current.is_confirmed = True
        self._named = None
        self._count.peeks = self._peeks_in_mid_pass = 0
        self._overtake_others(current)

    def end(self, current: Pass) -> None:
        """Note that the pass was closed, whether it was finished or left."""
        if current not in self._open_passes:
            return
        self._open_passes.remove(current)
        peek_must_leave_no_trace = self.restored is not None or self._has_ranks
        if current.is_confirmed or not peek_must_leave_no_trace:
            self._last_pass = current

    @property
    def _has_ranks(self) -> bool:
        return self.schedule.shard.world_size > 1

    def _use_up(self, epoch: int) -> None:
        for count in (self._count, self._shared_count):
            count.next_epoch = max(count.next_epoch, epoch + 1)

    def _overtake_others(self, current: Pass) -> None:
        """Forget iterators that were kept but are not used, or checkpoints would describe them for ever.

        A loop that runs a whole pass inside itself has moved on by the time that it does so again.
        """
        moving = [
            other
            for other in self._open_passes
            if other is not current and other.is_confirmed and other.position != other.overtaken_at
        ]
        for other in moving:
            other.overtaken_at = other.position
        self._open_passes = [*moving, current]

    def _require_unused(self, epoch: int) -> None:
        if epoch < self._count.next_epoch and self.schedule.varies_by_epoch:
            raise RuntimeError(
                f"Two passes began epoch {epoch} together, and would repeat each other. Give each a loader "
                "of its own, with another seed=."
            )

    def _count_peek(self) -> None:
        """Count a pass as a peek until it is confirmed."""
        if self._count.peeks < _MOST_PEEKS_IN_A_ROW or not self.schedule.varies_by_epoch:
            self._count.peeks += 1
            return
        self._count.peeks = 0
        raise RuntimeError(
            "next(iter(loader)) gives the same batch each time here, because a loader that has ranks, a "
            "checkpoint or a named epoch keeps its place after a peek. To get new batches, make the iterator "
            "once: batches = iter(loader), and then next(batches). To look at one, use data.get_batch()."
        )
