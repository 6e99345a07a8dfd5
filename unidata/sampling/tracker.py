"""Where a loader stands: which epoch its next pass takes, and what its checkpoint says.

A pass that is left after its first batch, as `next(iter(loader))` leaves one, is a peek. Nobody can tell a
peek from a real pass until the second batch is asked for, or the epoch's last is handed over. At that moment
the pass is confirmed.

    a peek                        does this
    while another pass runs       gives a new batch each time, and leaves no trace
    where the place is fixed      leaves the place for the next pass; a run of peeks is an error
    anywhere else                 uses an epoch up, so that a new iterator in each step gives new batches

The place is fixed if a checkpoint or the user has just named it, or if other ranks must start at the same one.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from unidata.sampling import checkpoints, randomness
from unidata.sampling.epochs import UsedEpochs
from unidata.sampling.schedule import Place, Schedule
from unidata.support.arguments import whole_number
from unidata.support.types import JsonObject

_MOST_PEEKS_IN_A_ROW = 4  # a few looks before training are usual; more are a loop


@dataclass(eq=False)
class Pass:
    """One run through the rest of an epoch."""

    start: Place
    position: int
    """Where the epoch goes on after the batches handed over so far."""
    naming: int
    """How often a place had been named when it began."""
    has_taken_its_epoch: bool = False
    is_confirmed: bool = False
    overtaken_at: int | None = None
    """Its position when a later pass was last confirmed."""


class Tracker:
    """The one changing part of a loader.

    Args:
        used: what the dataset's loaders of this series have used, this one included.
        first_epoch: where the loader starts, unless another takes that epoch first.
    """

    def __init__(self, schedule: Schedule, used: UsedEpochs | None = None, first_epoch: int = 0) -> None:
        self.schedule = schedule
        self.restored: Place | None = None
        """The place of a loaded checkpoint, until a pass has surely gone on from there."""
        self._used = used or UsedEpochs()
        self._next = Place(first_epoch)
        self._namings = 0
        self._next_is_named = False
        self._open_passes: list[Pass] = []
        self._last_pass: Pass | None = None
        self._peeks_at_named_place = 0
        self._peeks_in_mid_pass = 0

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_open_passes": [], "_last_pass": self._running_pass() or self._last_pass}

    def on(self, schedule: Schedule) -> "Tracker":
        """A tracker that stands at the same place in `schedule`, which has another shard."""
        other = Tracker(schedule)
        other.restored = self.restored
        other._name(self.next_start())
        return other

    # Naming a place. From then on the loader counts by itself, whatever other loaders do.

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass take `epoch`: from the restored position if that lies in it."""
        place = Place(whole_number("epoch", epoch, 0))
        if self.restored is not None and self.restored.epoch == place.epoch:
            place = self.restored
        self._name(place)
        self.schedule.announce_epoch(place.epoch)

    def load_state_dict(self, checkpoint: Mapping[str, object]) -> None:
        self.restored = checkpoints.read(checkpoint, self.schedule.identity())
        self.go_on_from(self.restored)

    def go_on_from(self, place: Place) -> None:
        """Make the next pass start at `place`, or take the next epoch if that one is finished there."""
        if place.position and self.schedule.is_finished(place):
            place = Place(place.epoch + 1)
        self._name(place)

    def _name(self, place: Place) -> None:
        self._next = place
        self._next_is_named = True
        self._namings += 1
        self._peeks_at_named_place = 0
        self._open_passes = []
        self._last_pass = None

    # Reading the place

    def next_start(self) -> Place:
        """Where a pass would start now."""
        if not self._namings and self._used.has(self._next.epoch):
            return Place(self._used.start_of_a_new_lane())
        return self._next

    def state_dict(self) -> JsonObject:
        """The place of the running pass, or else of the last one, or else of the next."""
        place = self.next_start()
        described = self._running_pass() or self._last_pass
        if described is not None:
            # A finished epoch leads to the one after it, unless that was used up.
            is_finished = described.position == self.schedule.end_position
            if not is_finished or place.epoch == described.start.epoch + 1:
                place = Place(described.start.epoch, described.position)
        return checkpoints.write(place, self.schedule.identity())

    def _running_pass(self) -> Pass | None:
        """The latest open pass that is confirmed, or else the latest open one."""
        confirmed = [one for one in self._open_passes if one.is_confirmed]
        return next(reversed(confirmed or self._open_passes), None)

    # The life of a pass

    def begin(self) -> Pass:
        start = self.next_start()
        is_in_mid_pass = any(one.has_taken_its_epoch for one in self._open_passes)
        if is_in_mid_pass:
            if self._peeks_in_mid_pass:  # any epoch that no run reaches
                start = Place(randomness.derive_key("peek", start.epoch, self._peeks_in_mid_pass) >> 2)
            self._peeks_in_mid_pass += 1
        current = Pass(start, start.position, self._namings)
        if not is_in_mid_pass:
            if self._next_is_named or self._has_ranks:
                self._count_peek()
            else:
                self._take_epoch(current)
        self._open_passes.append(current)
        return current

    def confirm(self, current: Pass) -> None:
        """Note that this is no peek."""
        if current.naming != self._namings:
            return
        if current.position > current.start.position:
            self.restored = None
        if current.is_confirmed:
            return
        if not current.has_taken_its_epoch:
            self._require_no_twin(current)
            self._take_epoch(current)
        current.is_confirmed = True
        if not self._namings:
            self._used.running.add(current.start.epoch)
        self._used.peeks = self._peeks_at_named_place = 0
        self._overtake_others(current)

    def end(self, current: Pass) -> None:
        """Note that the pass was closed, whether it was finished or left."""
        if current.is_confirmed:
            self._used.running.discard(current.start.epoch)
        if current not in self._open_passes:
            return
        self._open_passes.remove(current)
        # One step of the first pass is worth a checkpoint. Any other unconfirmed pass is taken for a peek.
        has_a_place_to_keep = self.restored is not None or self._has_ranks or self._has_had_a_real_pass
        if current.is_confirmed or not has_a_place_to_keep:
            self._last_pass = current

    @property
    def _has_ranks(self) -> bool:
        return self.schedule.shard.world_size > 1

    @property
    def _has_had_a_real_pass(self) -> bool:
        return self._last_pass is not None and self._last_pass.is_confirmed

    def _take_epoch(self, current: Pass) -> None:
        current.has_taken_its_epoch = True
        self._used.add(current.start.epoch)
        self._next = max(self._next, Place(current.start.epoch + 1))
        self._next_is_named = False
        self._peeks_in_mid_pass = 0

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

    def _require_no_twin(self, current: Pass) -> None:
        """Refuse a pass that runs beside another of the same epoch, as under `zip`."""
        epoch = current.start.epoch
        own_epochs = [one.start.epoch for one in self._open_passes if one.is_confirmed]
        has_twin = epoch in own_epochs or (not self._namings and epoch in self._used.running)
        if has_twin and self.schedule.varies_by_epoch:
            raise RuntimeError(
                f"Two passes run side by side through epoch {epoch}, and would repeat each other. Use two "
                "loaders, and give one of them another seed=."
            )

    def _count_peek(self) -> None:
        """Count a pass as a peek until it is confirmed. With ranks, those of new loaders add up too."""
        if self._next_is_named:
            self._peeks_at_named_place += 1
        else:
            self._used.peeks += 1
        peeks = self._peeks_at_named_place if self._next_is_named else self._used.peeks
        if peeks > _MOST_PEEKS_IN_A_ROW and self.schedule.varies_by_epoch:
            self._used.peeks = self._peeks_at_named_place = 0
            raise RuntimeError(
                "next(iter(loader)) gives the same batch each time here, because a loader that has ranks, a "
                "checkpoint or a named epoch keeps its place after a peek. To get new batches, make the iterator "
                "once: batches = iter(loader), and then next(batches). To look at one, use data.get_batch()."
            )
