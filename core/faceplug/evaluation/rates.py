"""Error rates against a threshold, and ranks, by the conventions of `bob.measure`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from faceplug.data import Array
from faceplug.io.scores import Scores


@dataclass(frozen=True, eq=False)
class Rates:
    """Sorted scores without failures. A claim is accepted when score >= threshold."""

    genuine: Array
    impostor: Array

    @classmethod
    def of(cls, scores: Scores) -> "Rates":
        scored = ~np.isnan(scores.values)
        sides = scores.values[scored & scores.genuine], scores.values[scored & ~scores.genuine]
        for side in sides:
            side.sort()
        return cls(*sides)

    def false_accepts(self, threshold: ArrayLike) -> Array:
        return np.asarray(len(self.impostor) - np.searchsorted(self.impostor, threshold))

    def false_rejects(self, threshold: ArrayLike) -> Array:
        return np.asarray(np.searchsorted(self.genuine, threshold))

    def fmr(self, threshold: ArrayLike) -> Array:
        return self.false_accepts(threshold) / len(self.impostor)

    def fnmr(self, threshold: ArrayLike) -> Array:
        return self.false_rejects(threshold) / len(self.genuine)

    @cached_property
    def curve(self) -> tuple[Array, Array, Array]:
        """The candidate thresholds, which are the lowest score and the midpoints; FMR; FNMR."""
        scores = np.concatenate([self.genuine, self.impostor])
        scores.sort(kind="stable")  # merges the two sorted runs
        scores = scores[np.append(True, scores[1:] != scores[:-1])]
        middle = scores[:-1] / 2 + scores[1:] / 2
        # Between neighbouring floats, or above minus infinity, there is no midpoint to take.
        np.copyto(scores[1:], middle, where=middle > scores[:-1])
        return scores, self.fmr(scores), self.fnmr(scores)

    def eer_threshold(self) -> float:
        """The candidate at which FMR and FNMR are closest."""
        _, fmr, fnmr = self.curve
        return self._best(np.abs(fmr - fnmr))

    def min_cost_threshold(self, weight: float = 0.5) -> float:
        """The candidate with the lowest `weight * FMR + (1 - weight) * FNMR`."""
        _, fmr, fnmr = self.curve
        return self._best(weight * fmr + (1 - weight) * fnmr)

    def fmr_threshold(self, target: float) -> float:
        """The lowest impostor score that meets the target, or else just above the highest."""
        allowed = int(target * len(self.impostor) + 1e-9)
        if allowed >= len(self.impostor):
            return float(self.impostor[0])
        refused = self.impostor[-allowed - 1]
        above = self.impostor[np.searchsorted(self.impostor, refused, "right") :]
        return float(above[0] if above.size else np.nextafter(refused, np.inf))

    def resolves(self, target: float) -> bool:
        """Whether there are enough impostor trials for one of them to be within the target."""
        return target * len(self.impostor) >= 1 - 1e-9

    def _best(self, cost: Array) -> float:
        """Of equally good candidates, the highest."""
        return float(self.curve[0][::-1][np.argmin(cost[::-1])])


@dataclass(frozen=True, eq=False)
class Ranks:
    """How each probe fares in a search of the models."""

    trial: Array
    """One of the probe's trials."""
    mated: Array
    """Whether the probe's person is enrolled."""
    rank: Array
    """Of the best genuine score. A tie loses, and a failed probe has an infinite rank."""
    best: Array
    """The best genuine score of a mated probe, or the best score of an unmated one."""
    rivals: Array
    """The number of impostor trials."""

    @classmethod
    def of(cls, scores: Scores) -> "Ranks | None":
        """None where the scores do not tell probes apart."""
        if scores.probe is None:
            return None
        numbers: dict[str, int] = {}
        probe, genuine = scores.probe.codes(numbers), scores.genuine
        trial, mated = np.full(len(numbers), -1), np.zeros(len(numbers), bool)
        trial[probe] = np.arange(len(probe))
        mated[probe[genuine]] = True
        best, counts = np.full(len(numbers), np.nan), genuine | ~mated[probe]
        np.fmax.at(best, probe[counts], scores.values[counts])
        ahead = ~genuine & (scores.values >= best[probe])
        rank = np.where(np.isnan(best), np.inf, 1 + np.bincount(probe[ahead], None, len(best)))
        rivals = np.bincount(probe[~genuine], None, len(best))
        return cls(*(column[trial >= 0] for column in (trial, mated, rank, best, rivals)))

    @property
    def searched(self) -> bool:
        """Whether ranks mean anything: every mated probe also faced somebody else."""
        return bool(self.mated.any() and self.rivals[self.mated].all())

    def cmc(self) -> Array:
        """The share of mated probes within each rank, from 1 to the number of models."""
        ranks = np.sort(self.rank[self.mated])
        return np.searchsorted(
            ranks, np.arange(self.rivals[self.mated].max() + 1) + 1, "right"
        ) / len(ranks)

    def identified(self, threshold: float) -> Array:
        """For each mated probe, whether it is ranked first and accepted."""
        return np.asarray((self.rank == 1) & (self.best >= threshold))[self.mated]

    def alarmed(self, threshold: float) -> Array:
        """For each unmated probe, whether any model accepts it."""
        return self.best[~self.mated] >= threshold
