"""Ways of dividing samples, which several protocols share."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from faceplug import FaceplugError, Sample, Split, note
from faceplug.data import by_subject
from faceplug.errors import counted


def closed_set(name: str, enroll: Sequence[Sample], probes: Sequence[Sample]) -> Split:
    """A split with nobody set aside for training, which therefore uses the enrollment images."""
    return Split(name=name, train=enroll, enroll=enroll, probes=probes)


def leave_one_out(name: str, samples: Sequence[Sample]) -> Split:
    """Each sample is a probe against all the others."""
    return Split(name=name, train=samples, enroll=samples, probes=samples, leave_one_out=True)


def shuffled(samples: Sequence[Sample], rng: np.random.Generator) -> list[Sample]:
    return [samples[place] for place in rng.permutation(len(samples))]


def people_of(samples: Sequence[Sample], fewest: int = 2) -> list[list[Sample]]:
    """Each person's samples. Fewer people than `fewest` leave nobody to tell apart."""
    people = list(by_subject(samples).values())
    if len(people) < fewest:
        found = counted(len(people), "person", "people")
        names = ", ".join(own[0].subject for own in people)
        raise FaceplugError(f"it needs at least {fewest} people, and found {found}: {names}.")
    return people


def require_spare(people: Sequence[Sequence[Sample]], enrolled: int) -> None:
    """Say so if some people, and refuse if all, have no image beyond those that are enrolled."""
    short = [own[0].subject for own in people if len(own) <= enrolled]
    if len(short) == len(people):
        raise FaceplugError(
            f"nobody has more than {counted(enrolled, 'image')}, so none can be tested."
        )
    if short:
        names = ", ".join(short[:5]) + ", ..." * (len(short) > 5)
        note(f"{counted(len(short), 'person has', 'people have')} too few images to test: {names}")


def verification(
    samples: Sequence[Sample],
    divide: Callable[[list[Sample]], tuple[Sequence[Sample], Sequence[Sample]]],
) -> list[Split]:
    """People go in turn to training, `dev` and `eval`.

    Training uses all its images. `divide` gives the others' enrollment images and probes.
    """
    people = people_of(samples, fewest=6)
    train = [sample for own in people[0::3] for sample in own]
    splits = []
    for name, group in ("dev", people[1::3]), ("eval", people[2::3]):
        enroll, probes = (list(chain(*side)) for side in zip(*map(divide, group), strict=True))
        splits.append(Split(name=name, train=train, enroll=enroll, probes=probes))
    return splits
