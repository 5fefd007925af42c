"""Protocols over faces that are lit from known directions, as in Yale B and in the demo."""

import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from faceplug import FaceplugError, Sample, Split
from faceplug_protocols import partitions

Probes = Literal["mild", "dark", "all"]

SUBSETS = ("S1", "S2", "S3", "S4", "S5")
_PROBES = {"mild": SUBSETS[1:3], "dark": SUBSETS[3:], "all": SUBSETS[1:]}
_WIDEST_ANGLES = (12, 25, 50, 77)


def lighting(azimuth: int, elevation: int) -> dict[str, str]:
    """A sample's conditions, for a light at these angles in degrees."""
    subset = SUBSETS[bisect.bisect_left(_WIDEST_ANGLES, max(abs(azimuth), abs(elevation)))]
    return {"subset": subset, "azimuth": str(azimuth), "elevation": str(elevation)}


def within(samples: Sequence[Sample], *subsets: str) -> list[Sample]:
    return [sample for sample in samples if sample.conditions["subset"] in subsets]


def common_subsets(samples: Sequence[Sample]) -> Iterator[tuple[str, list[Sample]]]:
    """Each subset's samples, without the lights that some person lacks."""
    people, seen = len(partitions.people_of(samples)), Counter(map(_light, samples))
    common = [sample for sample in samples if seen[_light(sample)] == people]
    return ((name, own) for name in SUBSETS if (own := within(common, name)))


def single(samples: Sequence[Sample]) -> list[Split]:
    """Enroll the frontal light alone, and test each subset."""
    enroll = [sample for sample in samples if _light(sample) == ("0", "0")]
    for own in partitions.people_of(samples):
        if not any(_light(sample) == ("0", "0") for sample in own):
            raise FaceplugError(f"{own[0].subject} lacks the frontal light, A+000E+00.")
    rest = [sample for sample in samples if _light(sample) != ("0", "0")]
    return [partitions.closed_set(s, enroll, own) for s in SUBSETS if (own := within(rest, s))]


def verify(samples: Sequence[Sample], probes: Probes) -> list[Split]:
    """Enroll S1, and test under other lights, with separate people for training, dev and eval."""
    return partitions.verification(
        samples, lambda own: (within(own, "S1"), within(own, *_PROBES[probes]))
    )


def _light(sample: Sample) -> tuple[str, str]:
    return sample.conditions["azimuth"], sample.conditions["elevation"]
