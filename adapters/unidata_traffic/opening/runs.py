"""Finding the run that a position lies in, more quickly than a search does."""

import numpy as np

from unidata.plugin import Indices

_BLOCKS_IN_A_RUN = 16  # on average. Few blocks then reach into a further run.


class Runs:
    """`starts` has the first position of each run, and then the number of all positions."""

    def __init__(self, starts: Indices) -> None:
        self._starts = starts
        self._stops = starts[1:]
        mean_length = int(starts[-1]) // len(self._stops)
        self._block_bits = (mean_length // _BLOCKS_IN_A_RUN).bit_length()
        self._run_of_block = self._searched(np.arange(0, starts[-1], 1 << self._block_bits))

    def of(self, positions: Indices) -> Indices:
        """The run of each position."""
        runs = self._run_of_block.take(positions >> self._block_bits)
        is_further = positions >= self._stops.take(runs)
        runs[is_further] = self._searched(positions[is_further])
        return runs

    def _searched(self, positions: Indices) -> Indices:
        return self._starts.searchsorted(positions, "right") - 1
