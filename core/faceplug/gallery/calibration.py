"""From trials among a few people to thresholds that hold for other people."""

import itertools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from faceplug.data import Array
from faceplug.evaluation.rates import Rates
from faceplug.gallery.trials import Trials

RATES = 10 ** (-np.arange(2, 121) / 10)
"""The false accept rates at which thresholds are kept, from 63% down."""

_MARGIN = 50  # the rate aimed at is a fifth of the one asked with 13 people, and half with 50
_TAIL = 30  # the tail is fitted to this many times the lowest rate that can be counted


@dataclass(frozen=True, eq=False)
class Calibration:
    """The threshold for any false accept rate and size of enrollment. It names nobody."""

    people: int
    """How many took part in the trials."""
    counts: Array
    """The numbers of enrollment images that were tried, in rising order."""
    thresholds: Array
    """(counts, RATES)."""
    rejects: Array
    """The false reject rate at each of `thresholds`, or NaN if there was no image to spare."""

    @classmethod
    def of(cls, trials: Trials) -> Self:
        """Each threshold is the strictest that any kind of model and probe calls for."""
        models, probes = trials.models, trials.probes
        people, counts = len(np.unique(models.person)), np.unique(trials.counts)
        same = models.person[:, None] == probes.person
        thresholds, rejects = [], []
        for count in counts:
            sized = (trials.counts == count)[:, None]
            kinds = itertools.product((models.plain, ~models.plain), (probes.plain, ~probes.plain))
            masks = (sized & np.outer(*kind) & ~same for kind in kinds)
            safe = [_safe_thresholds(trials.scores[mask], people) for mask in masks]
            thresholds.append(np.max(safe, axis=0))
            true = sized & ~probes.plain & same & ~np.isnan(trials.scores)
            genuine = Rates(np.sort(trials.scores[true]), np.empty(0))
            rejects.append(genuine.fnmr(thresholds[-1]) if true.any() else RATES * np.nan)
        return cls(people, counts, np.array(thresholds), np.array(rejects))

    def supports(self, rate: float) -> bool:
        """Whether the trials held enough pairs of people for a rate to be more than a forecast."""
        return self.people >= people_for(rate)

    def threshold(self, rate: float, images: int) -> float:
        """The score that impostors reach at no more than `rate`, on a model of so many images."""
        tried, most = _at(rate, self.thresholds), self.counts[-1]
        if images <= most:
            return float(np.interp(math.log(images), np.log(self.counts), tried))
        # The best of several models accepts at most their rates together. A model that pools its
        # images can grow in another way, so the trend so far is carried on as well.
        shared = _at(rate * most / images, self.thresholds)[-1]
        start = max(len(self.counts) - 3, 0)
        slope = (tried[-1] - tried[start]) / math.log(most / self.counts[start])
        return float(max(shared, tried[-1] + slope * math.log(images / most)))

    def false_rejects(self, rate: float) -> dict[int, float]:
        """The false reject rate at `rate`, by number of enrollment images."""
        found = zip(self.counts.tolist(), _at(rate, self.rejects).tolist(), strict=True)
        return {count: share for count, share in found if not math.isnan(share)}


def people_for(rate: float) -> int:
    """The fewest people among whom one ordered pair is no more than `rate` of all pairs."""
    return math.ceil(0.5 + math.sqrt(0.25 + 1 / rate) - 1e-9)


def _at(rate: float, table: Array) -> Array:
    return np.array([np.interp(-math.log(rate), -np.log(RATES), row) for row in table])


def _safe_thresholds(scores: Array, people: int) -> Array:
    """A threshold for each of RATES, from impostor scores among a few people.

    A few people may happen to lack the look-alikes that others have, so each threshold aims at a
    lower rate. Past what can be counted, the scores go on as an exponential tail. That is heavier
    than a normal one, and so errs towards rejecting.
    """
    margin, pairs = 1 + _MARGIN / people, people * (people - 1)
    aims, countable = RATES / margin, max(1 / (pairs * margin), 2 / len(scores))
    start = np.quantile(scores, 1 - min(_TAIL * countable, 0.5))
    scale = (scores[scores >= start] - start).mean()
    safe = np.quantile(scores, 1 - aims.clip(countable)) + scale * np.log(countable / aims).clip(0)
    return np.asarray(safe + 1e-6 * np.abs(safe) + 1e-12)  # tied scores must fall short of it
