"""The eight promises, as named checks that any dataset can be held to.

Each check takes a small dataset and a framework's name, leaves the dataset as it is, and raises
`BrokenPromise`. Call `check_dataset(data)`, or parametrise a test over `CHECKS`.
"""

from collections.abc import Iterable

from unidata.dataset.base import BaseDataset
from unidata.frameworks import installed
from unidata.testing.batches import check_batch_is_the_callers, check_native
from unidata.testing.copies import check_saved_state, check_select_and_concat
from unidata.testing.epochs import check_exact_resume, check_honest_evaluation, check_ranks
from unidata.testing.leaks import check_splits_are_apart, check_statistics_follow_train
from unidata.testing.processes import check_errors_arrive, check_light, check_no_thread_is_left, check_pickles
from unidata.testing.sameness import check_cache_changes_nothing, check_global_random_state, check_same_bytes
from unidata.testing.tools import BrokenPromise

CHECKS = (
    check_global_random_state,
    check_same_bytes,
    check_cache_changes_nothing,
    check_select_and_concat,
    check_native,
    check_honest_evaluation,
    check_ranks,
    check_splits_are_apart,
    check_statistics_follow_train,
    check_exact_resume,
    check_saved_state,
    check_batch_is_the_callers,
    check_errors_arrive,
    check_no_thread_is_left,
    check_pickles,
    check_light,
)

__all__ = ["CHECKS", "BrokenPromise", "check_dataset"]


def check_dataset(data: BaseDataset, frameworks: str | Iterable[str] | None = None) -> None:
    """Run every check in each framework (by default those installed), and report each distinct failure."""
    names = [frameworks] if isinstance(frameworks, str) else frameworks or installed()
    first_place_of: dict[str, str] = {}
    for framework in names:
        for check in CHECKS:
            try:
                check(data, framework)
            except BrokenPromise as broken:
                first_place_of.setdefault(str(broken), f"{check.__name__} in {framework}")
    if first_place_of:
        lines = [f"{place}: {message}" for message, place in first_place_of.items()]
        if len(lines) > 1:
            lines.append("Mend the first one first, as the others may follow from it.")
        raise BrokenPromise("\n".join(lines))
