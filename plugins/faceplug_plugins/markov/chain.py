"""Sums over the paths of a left-right chain, which starts in its first state and ends in its last.

No state is skipped. So of T strips, state s of S can emit only those from s to s + T - S.
A lattice holds just these: (..., state, delay), where the strip is state + delay. A path runs from
one corner to the other, and each move adds one to the state or to the delay.
"""

import numpy as np

from faceplug import Array
from faceplug.lazy import kernel


def log_likelihood(emissions: Array, stay: Array) -> Array:
    """Equation 10 for each lattice of log emissions, given each state's chance of repeating."""
    # A state repeats once less than it emits, and all but the last are left once.
    leaving = np.log(1 / stay[:-1] - 1).sum()
    total: Array = _forward(emissions + np.log(stay)[:, None])[..., -1, -1] + leaving
    return total


def posteriors(emissions: Array, stay: Array) -> Array:
    """The chance that the path goes through each cell of each lattice."""
    cells = emissions + np.log(stay)[:, None]
    before, after = _forward(cells), _forward(cells[..., ::-1, ::-1])[..., ::-1, ::-1]
    chances: Array = np.exp(before + after - cells - before[..., -1:, -1:])
    return chances


def uniform_path(states: int, strips: int) -> Array:
    """The lattice of the one path that shares the strips evenly among the states."""
    path = np.zeros((states, strips - states + 1))
    state = (2 * np.arange(strips) + 1) * states // (2 * strips)
    path[state, np.arange(strips) - state] = 1
    return path


def _forward(cells: Array) -> Array:
    sums = np.array(cells, order="C")
    _accumulate(sums.reshape(-1, *sums.shape[-2:]))
    return sums


@kernel()
def _accumulate(lattices: Array) -> None:
    _, states, delays = lattices.shape
    for cells in lattices:
        for state in range(states):
            for delay in range(0 if state else 1, delays):
                moved = cells[state - 1, delay] if state else -np.inf
                stayed = cells[state, delay - 1] if delay else -np.inf
                best, gap = max(moved, stayed), abs(moved - stayed)
                # Beyond this gap, the lesser term is lost in rounding.
                cells[state, delay] += best + np.log1p(np.exp(-gap)) if gap < 37 else best
