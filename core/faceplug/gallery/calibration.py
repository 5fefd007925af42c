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

_TAIL_PAIRS, _WIDEST_TAIL = 30, 0.2  # the tail is fitted to as many pairs of people as this
_JACKKNIFE_GROUPS = 20
_ERRORS, _SLACK = 1.0, 2.5  # see `_safe_thresholds`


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
        claimed, real = np.meshgrid(models.person, probes.person, indexing="ij")
        thresholds, rejects = [], []
        for count in counts:
            sized = (trials.counts == count)[:, None]
            kinds = itertools.product((models.plain, ~models.plain), (probes.plain, ~probes.plain))
            masks = (sized & np.outer(*kind) & (claimed != real) for kind in kinds)
            safe = [_safe_thresholds(trials.scores[m], claimed[m], real[m], people) for m in masks]
            thresholds.append(np.maximum.accumulate(np.max(safe, axis=0)))
            true = sized & ~probes.plain & (claimed == real) & ~np.isnan(trials.scores)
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


def _safe_thresholds(scores: Array, claimed: Array, real: Array, people: int) -> Array:
    """A threshold for each of RATES, with a margin for the few people behind these scores.

    The margin is the jackknife's standard error over people. A sample that happens to lack
    look-alikes cannot show that, so some slack is added, in units of the tail's own scale.
    """
    order = np.argsort(scores)[::-1]
    groups = min(people, _JACKKNIFE_GROUPS)
    scores, claimed, real = scores[order], claimed[order] % groups, real[order] % groups
    share = min(_WIDEST_TAIL, _TAIL_PAIRS / (people * (people - 1)))
    estimate, scale = _tail(scores, share)
    without = [_tail(scores[(claimed != g) & (real != g)], share)[0] for g in range(groups)]
    error = np.sqrt((groups - 1) * np.var(without, axis=0))
    safe = estimate + _ERRORS * error + _SLACK * scale / math.sqrt(people)
    safe = np.maximum(safe, scores[(RATES * len(scores)).astype(int)])
    return np.asarray(safe + 1e-6 * np.abs(safe) + 1e-12)  # tied scores must fall short of it


def _tail(falling: Array, share: float) -> tuple[Array, float]:
    """The scores at RATES: counted down to `share`, and beyond it on an exponential tail.

    That tail is heavier than a normal one, so it errs towards rejecting. Also gives its scale.
    """
    top = max(int(share * len(falling)), 1)
    scale = float(falling[:top].mean() - falling[top])
    counted = falling[np.maximum((RATES * len(falling)).astype(int), top)]
    return counted + scale * np.log(share / RATES).clip(0), scale
