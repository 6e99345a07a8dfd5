import os
import threading

import pytest

from unidata.parallel.threads import thread_map


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs Linux's list of threads")
def test_no_thread_is_still_ending_after_a_pass_so_a_fork_is_safe():
    for _ in range(2000):
        used = set(thread_map(lambda _: threading.get_native_id(), range(8), 4))
        assert not used & set(map(int, os.listdir("/proc/self/task")))
