"""Scores an image against enrolled people, and decides. A claim is a search of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceplug.data import Array, Sample
from faceplug.errors import AcquisitionError
from faceplug.evaluation.matcher import Model
from faceplug.gallery.answers import Decision, Identification
from faceplug.gallery.light import blend, change_of_light
from faceplug.gallery.shortlist import sketch_of
from faceplug.gallery.system import System

_SHORTLIST, _CROWD = 12, 100  # among more than a crowd, the likeliest few are tried first
_CLEAR = 0.005  # one of them who would pass as a claim at this rate ends the search


@dataclass(frozen=True, eq=False)
class Person:
    """An enrolled person, with a row of shading and a sketch for each image."""

    model: Model
    shading: Array
    sketches: Array
    stamp: str
    """Changes whenever the rest does."""


@dataclass(frozen=True, eq=False)
class Roll:
    """The people to search, by name."""

    people: Mapping[str, Person]

    def search(self, system: System, sample: Sample, top: int) -> Identification:
        """The `top` candidates for the face in `sample`. Without a clear match, all are scored."""
        intake = system.take_in([sample])
        if failure := intake.failure(sample):
            raise AcquisitionError(f"{sample.origin}: {failure}")
        probe = system.matcher.project(intake.features, [sample]).of([sample])
        rate = system.far / len(self.people)  # everybody's rates add up to the gallery's
        rounds, shading = [self._everybody], intake.shading([sample])
        if len(self.people) > _CROWD and top <= _SHORTLIST:
            rounds.insert(0, self._likeliest(sketch_of(intake.thumbnail(sample))))
        for people in rounds:
            scores = system.matcher.score([person.model for person in people], probe)[0][:, 0]
            thresholds, clear = _thresholds(system, people, shading, (rate, _CLEAR))
            if (scores >= clear).any():
                break
        reason = intake.fault(sample)
        accepted = (scores >= thresholds) & (reason is None)
        # Thresholds differ, so the best score may be rejected and a lower one accepted.
        candidates = [
            Decision(
                name=people[at].model.subject,
                accepted=bool(accepted[at]),
                score=float(scores[at]),
                threshold=float(thresholds[at]),
                reason=reason,
            )
            for at in np.lexsort((-scores, ~accepted))[:top]
        ]
        name = candidates[0].name if candidates[0] else None
        extrapolated = not system.calibration.supports(rate)
        return Identification(name, candidates, len(people), extrapolated, reason)

    @cached_property
    def _everybody(self) -> list[Person]:
        return list(self.people.values())

    @cached_property
    def _sketches(self) -> tuple[Array, Array]:
        """Those of all images, and where each person's start."""
        counts = np.array([len(person.sketches) for person in self._everybody])
        return np.concatenate([p.sketches for p in self._everybody]), counts.cumsum() - counts

    def _likeliest(self, sketch: Array) -> list[Person]:
        sketches, starts = self._sketches
        likeness = np.maximum.reduceat(np.vecdot(sketches, sketch), starts)
        return [self._everybody[at] for at in np.argpartition(-likeness, _SHORTLIST)[:_SHORTLIST]]


def _thresholds(
    system: System, people: Sequence[Person], shading: Array, rates: Sequence[float]
) -> Array:
    """(rates, people): the score that each must reach, given their images and the probe's light."""
    counts, sizes = np.unique([len(person.shading) for person in people], return_inverse=True)
    tables = np.array([[system.calibration.threshold(rate, n) for n in counts] for rate in rates])
    change = change_of_light([person.shading for person in people], shading)[:, 0]
    return np.asarray(np.vecdot(tables[:, sizes], blend(change)))
