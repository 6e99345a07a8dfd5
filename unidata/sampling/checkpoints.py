"""The format of a loader's checkpoint: a place, and the identity of the schedule that it is a place in."""

from collections.abc import Mapping

from unidata.sampling.schedule import Place
from unidata.support.arguments import whole_number
from unidata.support.types import JsonObject

VERSION = 1
_IDENTITY_KEYS = ("samples", "seed", "shuffle", "weights", "split", "order")  # an absent one counts as None


def write(place: Place, identity: JsonObject) -> JsonObject:
    return {"version": VERSION, "epoch": place.epoch, "position": place.position, **identity}


def read(checkpoint: Mapping[str, object], identity: JsonObject) -> Place:
    """The place in `checkpoint`. Raises ValueError if that belongs to another schedule."""
    if checkpoint.get("version") != VERSION:
        raise ValueError(
            f"This is not a loader checkpoint that this unidata reads: its version is "
            f"{checkpoint.get('version')!r}, not {VERSION}. Pass what state_dict() returned, or upgrade unidata."
        )
    if _order_in(checkpoint) != _order_in(identity) and checkpoint.get("shuffle") == identity["shuffle"]:
        raise ValueError(
            f"The checkpoint is of the {_order_in(checkpoint)} order, and this loader has the {_order_in(identity)} "
            f"one. Make it with order={_order_in(checkpoint)!r}."
        )
    changes = [
        f"{name} was {checkpoint.get(name)!r} and is {identity.get(name)!r}"
        for name in _IDENTITY_KEYS
        if checkpoint.get(name) != identity.get(name)
    ]
    if changes:
        raise ValueError(
            f"The checkpoint belongs to another order of samples: {'; '.join(changes)}. Make the loader "
            "as it was made then; batch size, threads and world size are free to change."
        )
    epoch = whole_number("epoch", checkpoint.get("epoch"), 0)
    position = whole_number("position", checkpoint.get("position"), 0)
    return Place(epoch, min(position, identity["samples"]))


def _order_in(identity: Mapping[str, object]) -> str:
    order = identity.get("order")
    return "local" if isinstance(order, Mapping) and "local" in order else "global"
