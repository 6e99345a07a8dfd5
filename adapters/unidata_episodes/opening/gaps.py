"""What empty cells become: the unknown id in a column of ids, and train's mean in one of quantities."""

from collections.abc import Iterable

from unidata.plugin import DataError, Reading, ambiguity, listed
from unidata_episodes.opening.request import Request
from unidata_episodes.opening.surveys import Survey


def require_a_filling(features: Iterable[Survey], request: Request) -> None:
    """Raise DataError for the features with gaps that could be either, or that neither suits."""
    with_gaps = [survey for survey in features if survey.first_empty and survey.kind != "text"]
    for survey in with_gaps:
        if survey.is_ragged:  # its padding would count towards the mean
            survey.require_filled()
    in_doubt = [survey for survey in with_gaps if not survey.has_fractions and not survey.dense]
    if in_doubt:
        raise _doubt(in_doubt, request)


def _doubt(surveys: list[Survey], request: Request) -> DataError:
    names = [survey.name for survey in surveys]
    readings = [
        Reading("ids, where a gap is the unknown one", {"categorical": [*request.categorical, *names]}),
        Reading("quantities, where a gap is train's mean", {"dense": [*request.dense, *names]}),
    ]
    facts = f"{surveys[0].first_empty} has no value in {names[0]!r}."
    return ambiguity(
        f"{facts} Each of the columns {listed(names, 20)}, which are flags or whole numbers with gaps,",
        readings,
    )
