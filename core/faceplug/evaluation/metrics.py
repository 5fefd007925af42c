"""The figures of a run, split by split, with their confidence intervals."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from faceplug.data import Array
from faceplug.evaluation.rates import Ranks, Rates
from faceplug.evaluation.uncertainty import People, interval, rate_interval
from faceplug.io.scores import Scores

Metrics = dict[str, Any]
"""One split's figures, as in the JSON output. Rates are fractions."""

TARGET_FMRS = (0.1, 0.01, 0.001, 0.0001)
_CMC_RANKS = 20


class Measured:
    """The figures of one set of scores. Each is a jackknife array, as `uncertainty` explains."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self.rates = Rates.of(scores)
        self.people = People.of(scores)

    @property
    def verifies(self) -> bool:
        """Whether there are both genuine and impostor scores."""
        return bool(self.rates.genuine.size and self.rates.impostor.size)

    @cached_property
    def ranks(self) -> Ranks | None:
        return Ranks.of(self.scores)

    @cached_property
    def eer_threshold(self) -> float:
        return self.rates.eer_threshold()

    def fmr(self, threshold: float) -> Array:
        values, people = self._impostor
        return people.mean(values >= threshold)

    def fnmr(self, threshold: float) -> Array:
        values, people = self._genuine
        return people.mean(values < threshold)

    def hter(self, threshold: float) -> Array:
        return (self.fmr(threshold) + self.fnmr(threshold)) / 2

    def by_probe(self, outcomes: Array, which: Array) -> Array:
        """The mean outcome of some probes. A probe belongs to its own person alone."""
        assert self.ranks is not None
        real = self.people.real[self.ranks.trial[which]]
        return People(real, real, self.people.count).mean(outcomes)

    def rank1(self) -> Array | None:
        if self.ranks is None or not self.ranks.searched:
            return None
        return self.by_probe(self.ranks.rank[self.ranks.mated] == 1, self.ranks.mated)

    def auc(self) -> Array:
        """The chance that a genuine score beats an impostor's, from DeLong's placements."""
        (genuine, clients), (impostor, strangers) = self._genuine, self._impostor
        first = clients.mean(_share_below(self.rates.impostor, genuine))
        second = strangers.mean(1 - _share_below(self.rates.genuine, impostor))
        return np.asarray(first + second - first[0])

    def d_prime(self) -> Array:
        """The distance between the two means, in pooled standard deviations."""
        means, variances = [], []
        with np.errstate(all="ignore"):
            for values, people in self._genuine, self._impostor:
                centre = values.mean()
                shift = people.mean(centred := values - centre)
                means.append(centre + shift)
                variances.append(people.mean(centred**2) - shift**2)
            return np.asarray((means[0] - means[1]) / np.sqrt((variances[0] + variances[1]) / 2))

    @cached_property
    def _genuine(self) -> tuple[Array, People]:
        return self._side(self.scores.genuine)

    @cached_property
    def _impostor(self) -> tuple[Array, People]:
        return self._side(~self.scores.genuine)

    def _side(self, trials: Array) -> tuple[Array, People]:
        trials = trials & ~np.isnan(self.scores.values)
        return self.scores.values[trials], self.people.take(trials)


def measure(
    splits: Mapping[str, Scores],
    *,
    threshold: float | None = None,
    target_fmrs: Sequence[float] = TARGET_FMRS,
    two_way: Sequence[str] = (),
) -> dict[str, Metrics]:
    """The metrics of each split.

    Thresholds come from the split named `dev`, unless one is given. With neither, a split has
    no FMR, FNMR or HTER, and its other thresholds are its own.
    """
    measured = {name: Measured(scores) for name, scores in splits.items()}
    dev = measured["dev"] if "dev" in measured and measured["dev"].verifies else None
    if threshold is None and dev:
        threshold = dev.eer_threshold
    found = {}
    for name, split in measured.items():
        found[name] = sheet = _sheet(split, dev or split, threshold, target_fmrs)
        if name in two_way and dev and split.verifies:
            _put(sheet, "hter_swapped", dev.hter(split.eer_threshold), _hter_trials(dev.rates))
            sheet["hter_mean"] = (sheet["hter"] + sheet["hter_swapped"]) / 2
        sheet["intervals"] = sheet.pop("intervals", {})
    return found


def _sheet(
    split: Measured, tuner: Measured, fixed: float | None, target_fmrs: Sequence[float]
) -> Metrics:
    rates, ranks = split.rates, split.ranks
    genuine, impostor = len(rates.genuine), len(rates.impostor)
    failed = len(split.scores) - genuine - impostor
    sheet: Metrics = {"probes": len(ranks.rank)} if ranks else {}
    sheet |= {"genuine": genuine, "impostor": impostor, "failed": failed}
    sheet["fta"] = fta = failed / max(1, len(split.scores))
    if ranks and (rank1 := split.rank1()) is not None:
        _put(sheet, "rank1", rank1, ranks.mated.sum())
        sheet["cmc"] = ranks.cmc()[:_CMC_RANKS].tolist()
    if not split.verifies:
        return sheet
    _put(sheet, "eer", split.hter(split.eer_threshold), _hter_trials(rates))
    sheet["eer_threshold"] = split.eer_threshold
    sheet["threshold"] = threshold = split.eer_threshold if fixed is None else fixed
    if fixed is not None:
        _put_errors(sheet, split, fixed)
        sheet |= {"far": sheet["fmr"] * (1 - fta), "frr": fta + sheet["fnmr"] * (1 - fta)}
    sheet["min_hter_threshold"] = lowest = rates.min_cost_threshold()
    _put(sheet, "min_hter", split.hter(lowest), _hter_trials(rates))
    _put(sheet, "auc", split.auc(), 3 * min(genuine, impostor))
    if np.isfinite(d_prime := split.d_prime()).all():
        _put(sheet, "d_prime", d_prime)
    sheet["at_fmr"] = [
        _put_errors({"target": target}, split, tuner.rates.fmr_threshold(target))
        for target in target_fmrs
        if tuner.rates.resolves(target) and rates.resolves(target)
    ]
    if ranks and ranks.searched and not ranks.mated.all():
        hits, alarms = ranks.identified(threshold), ranks.alarmed(threshold)
        _put(sheet, "detection_identification", split.by_probe(hits, ranks.mated), len(hits))
        _put(sheet, "false_alarm", split.by_probe(alarms, ~ranks.mated), len(alarms))
    return sheet


def _put_errors(point: Metrics, split: Measured, threshold: float) -> Metrics:
    """Enter the errors at one threshold."""
    rates, fmr, fnmr = split.rates, split.fmr(threshold), split.fnmr(threshold)
    point["threshold"] = threshold
    _put(point, "fmr", fmr, len(rates.impostor))
    _put(point, "fnmr", fnmr, len(rates.genuine))
    _put(point, "hter", (fmr + fnmr) / 2, _hter_trials(rates))
    point["false_accepts"] = int(rates.false_accepts(threshold))
    point["false_rejects"] = int(rates.false_rejects(threshold))
    return point


def _put(sheet: Metrics, key: str, figure: Array, trials: float | None = None) -> None:
    """Enter a figure and its interval. A rate comes with the number of trials behind it."""
    sheet[key] = float(figure[0])
    if bounds := interval(figure) if trials is None else rate_interval(figure, trials):
        sheet.setdefault("intervals", {})[key] = [float(bound) for bound in bounds]


def _hter_trials(rates: Rates) -> float:
    """How many trials of one kind would make a rate as steady as the mean of two rates."""
    return 4 / (1 / len(rates.genuine) + 1 / len(rates.impostor))


def _share_below(ordered: Array, values: Array) -> Array:
    """The share of `ordered` below each value. Ties count half."""
    below = np.searchsorted(ordered, values)
    tied = ordered.take(below, mode="clip") == values
    below[~tied] *= 2
    below[tied] += np.searchsorted(ordered, values[tied], "right")
    return below / (2 * len(ordered))
