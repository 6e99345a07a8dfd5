"""The eight promises, as named checks that any dataset can be held to.

Each check takes a small dataset and a framework's name, leaves the dataset as it is, and raises
`BrokenPromise`. Call `check_dataset(data)`, or parametrise a test over `CHECKS`.
"""

from collections.abc import Iterable

from unidata.dataset.base import BaseDataset
from unidata.frameworks import installed
from unidata.testing.batches import check_batch_is_the_callers, check_native
from unidata.testing.epochs import check_exact_resume, check_honest_evaluation, check_ranks
from unidata.testing.leaks import check_splits_are_apart, check_statistics_follow_train
from unidata.testing.processes import check_errors_arrive, check_light, check_no_thread_is_left, check_pickles
from unidata.testing.sameness import check_cache_changes_nothing, check_global_random_state, check_same_bytes
from unidata.testing.tools import BrokenPromise

CHECKS = (
    check_same_bytes,
    check_cache_changes_nothing,
    check_global_random_state,
    check_native,
    check_honest_evaluation,
    check_ranks,
    check_splits_are_apart,
    check_statistics_follow_train,
    check_exact_resume,
    check_batch_is_the_callers,
    check_errors_arrive,
    check_no_thread_is_left,
    check_pickles,
    check_light,
)

__all__ = ["CHECKS", "BrokenPromise", "check_dataset"]


def check_dataset(data: BaseDataset, frameworks: Iterable[str] | None = None) -> None:
    """Run every check in each framework (by default those installed), and report all that fail."""
    failures = []
    for framework in frameworks or installed():
        for check in CHECKS:
            try:
                check(data, framework)
            except BrokenPromise as broken:
                failures.append(f"{check.__name__} in {framework}: {broken}")
    if failures:
        raise BrokenPromise("\n".join(failures))
