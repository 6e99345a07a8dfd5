"""Published tables that need no options. There is one: that of MetaHeac."""

from collections.abc import Sequence
from dataclasses import replace

from unidata_episodes.opening.request import Request
from unidata_episodes.opening.schema import LENGTH_SUFFIX

_DYNAMIC = ("interest1", "interest2", "interest3", "kw1", "kw2", "topic1", "topic2")
METAHEAC = Request(
    task=("aid",),
    label="label",
    groups={
        "static": ("carrier", "consumptionAbility", "LBS", "age", "education", "gender", "house"),
        "dynamic": _DYNAMIC,
        "lengths": tuple(name + LENGTH_SUFFIX for name in _DYNAMIC),
        "ad": ("advertiserId", "campaignId", "creativeSize", "adCategoryId", "productId", "productType"),
    },
    preset="MetaHeac",
)


def fits_metaheac(names: Sequence[str]) -> bool:
    """Whether a table has most of its columns. That is enough, so that an error names the missing ones."""
    own = {name.lower() for name in names}
    present = [name for name in METAHEAC.features if name.lower() in own]
    return own.issuperset(METAHEAC.task) and len(present) > len(METAHEAC.features) / 2


def completed(request: Request, names: Sequence[str]) -> Request:
    """The request, with whatever it leaves out taken from a preset that a table of these columns matches."""
    is_complete = request.task and request.label and request.groups
    if is_complete or not fits_metaheac(names):
        return request
    return replace(
        request,
        task=request.task or METAHEAC.task,
        label=request.label or METAHEAC.label,
        groups=request.groups or METAHEAC.groups,
        preset=METAHEAC.preset,
    )
