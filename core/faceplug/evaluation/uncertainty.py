"""Intervals and paired tests that treat people, not trials, as the independent units.

A figure is carried as an array: its value, then its value without each person in turn.
Arithmetic on such arrays gives the jackknife of any figure derived from them.
"""

import math
from dataclasses import dataclass

import numpy as np

from faceplug.data import Array
from faceplug.io.scores import Scores
from faceplug.lazy import scipy

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class People:
    """The people in some trials, as numbers. If the trials name nobody, there are none."""

    claimed: Array
    real: Array
    count: int

    @classmethod
    def of(cls, scores: Scores) -> "People":
        if scores.claimed is None or scores.real is None:
            return cls(*[np.zeros(len(scores), np.int8)] * 2, count=0)
        numbers: dict[str, int] = {}
        claimed, real = scores.claimed.codes(numbers), scores.real.codes(numbers)
        present = np.zeros(len(numbers), bool)
        present[claimed] = present[real] = True
        number = (present.cumsum() - 1).astype(np.int32)
        return cls(number[claimed], number[real], int(present.sum()))

    def take(self, trials: Array) -> "People":
        return People(self.claimed[trials], self.real[trials], self.count)

    def mean(self, values: Array) -> Array:
        """The mean of one value a trial: over all, then without each person's trials."""
        total = values.sum(dtype=np.float64)
        whole = total / len(values)
        if not self.count:
            return np.array([whole])
        left = len(values) - self._involved(None)
        without = (total - self._involved(values)) / left.clip(1)
        return np.array([whole, *np.where(left > 0, without, whole)])

    def _involved(self, values: Array | None) -> Array:
        same = self.claimed == self.real
        twice = np.bincount(self.real[same], None if values is None else values[same], self.count)
        sums = (np.bincount(side, values, self.count) for side in (self.claimed, self.real))
        return np.asarray(sum(sums) - twice)


def interval(figure: Array) -> Interval | None:
    """The 95% interval of any figure, if there are people to tell it from."""
    if len(figure) < 3:
        return None
    reach = _student(len(figure) - 2) * math.sqrt(_variance(figure))
    return float(figure[0] - reach), float(figure[0] + reach)


def rate_interval(figure: Array, trials: float) -> Interval:
    """Wilson's 95% interval, at the number of independent trials that would vary as much."""
    rate, variance = float(figure[0]), _variance(figure)
    if variance > 0 and 0 < rate < 1:
        trials = min(trials, rate * (1 - rate) / variance)
    slack = _student(len(figure) - 2 if len(figure) > 2 else math.inf) ** 2 / trials
    centre, reach = rate + slack / 2, math.sqrt(slack * rate * (1 - rate) + slack**2 / 4)
    return max(0, (centre - reach) / (1 + slack)), min(1, (centre + reach) / (1 + slack))


def paired_p(first: Array, second: Array) -> float:
    """The two-sided p-value for the difference between two systems on the same people."""
    difference = first - second
    if difference[0] == 0 or len(difference) < 3:
        return 1.0
    t = abs(difference[0]) / math.sqrt(max(_variance(difference), 1e-30))
    # A sign test is as far as so many people can go, however alike their differences are.
    floor = 2.0 ** (2 - len(difference))
    return max(floor, float(2 * scipy.special.stdtr(len(difference) - 2, -t)))


def _variance(figure: Array) -> float:
    people = len(figure) - 1
    return float((people - 1) * figure[1:].var()) if people > 1 else 0.0


def _student(freedom: float) -> float:
    """Student's 97.5% point, by Fisher's series: importing SciPy would take longer than a run."""
    if freedom <= 2:
        return 12.7062 if freedom == 1 else 4.3027
    return sum(
        c / freedom**k for k, c in enumerate((1.959964, 2.372271, 2.822499, 2.55585, 1.5895))
    )
