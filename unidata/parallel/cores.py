"""How many ranks and machines a job has, and how many threads are this process's fair share."""

import math
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

_MOST_THREADS = 16

# Where launchers say how many ranks run on this machine. Slurm comes last, as it may start another launcher.
_LOCAL_SIZE_VARIABLES = (
    "LOCAL_WORLD_SIZE",  # torchrun and Accelerate
    "PADDLE_LOCAL_SIZE",
    "LOCAL_SIZE",  # DeepSpeed
    "OMPI_COMM_WORLD_LOCAL_SIZE",  # Open MPI
    "MPI_LOCALNRANKS",  # MPICH and Intel MPI
    "MV2_COMM_WORLD_LOCAL_SIZE",  # MVAPICH
    "SLURM_STEP_TASKS_PER_NODE",  # such as "4(x2)"
)
_WORLD_SIZE_VARIABLES = (
    "WORLD_SIZE",
    "PADDLE_TRAINERS_NUM",
    "OMPI_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "SLURM_STEP_NUM_TASKS",
)
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # cgroups v2, then v1


def default_threads() -> int:
    """This process's share of the cores, up to 16."""
    own_cores = _cores_of(os.getpid())
    ranks = ranks_on_this_machine()
    # A launcher that pins each rank has divided the cores already. Its own cores are those of the whole job.
    job_cores = max(own_cores, _cores_of(os.getppid())) if ranks > 1 else own_cores
    share = math.ceil(min(job_cores, _quota()) / ranks)
    return min(share, own_cores, _MOST_THREADS)


def _cores_of(process: int) -> int:
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    try:
        return len(os.sched_getaffinity(process))
    except OSError:  # the parent is gone
        return 1


def machines() -> int:
    """How many machines this job has, as far as its launcher says."""
    everywhere = max(map(_number_in, _WORLD_SIZE_VARIABLES))
    return max(everywhere // ranks_on_this_machine(), 1)


def ranks_on_this_machine() -> int:
    """As far as the launcher says."""
    for variable in _LOCAL_SIZE_VARIABLES:
        if (count := _number_in(variable)) > 1:
            return count
    if "LOCAL_RANK" not in os.environ or _number_in("LOCAL_WORLD_SIZE"):
        return 1
    # Lightning's own launcher names only the ranks of all machines. It starts one for each GPU.
    everywhere = max(_number_in("WORLD_SIZE"), 1)
    return min(everywhere, _gpu_count() or everywhere)


def _number_in(variable: str) -> int:
    """The number that an environment variable starts with, or 0."""
    digits = re.match(r"\d+", os.environ.get(variable, ""))
    return int(digits[0]) if digits else 0


def _gpu_count() -> int:
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return len(visible.split(","))
    return len(list(Path("/dev").glob("nvidia[0-9]*")))


@cache
def _quota(root: Path = Path("/sys/fs/cgroup")) -> float:
    """How many cores' worth of time a container may use."""
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or "max"
            words = " ".join((root / name).read_text() for name in names).split()
            quota, period = map(int, words)
            return quota / period if quota > 0 else math.inf
    return math.inf
