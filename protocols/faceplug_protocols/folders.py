"""Protocols for any folder of people, and for images in memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from faceplug import Dataset, FaceplugError, Protocol, Sample, Split, param
from faceplug_protocols import partitions


@dataclass(frozen=True, kw_only=True)
class _Folder(Protocol):
    pattern: str | None = param(None, "How file names give the person, such as {subject}.*")

    def people(self, data: Dataset, enrolled: int, seed: int | None = None) -> list[list[Sample]]:
        """Each person's images: in natural order or, given a seed, shuffled."""
        people = partitions.people_of(data.samples(self.pattern))
        partitions.require_spare(people, enrolled)
        rng = np.random.default_rng(seed)
        return people if seed is None else [partitions.shuffled(own, rng) for own in people]


@dataclass(frozen=True, kw_only=True)
class FolderLoo(_Folder):
    """Test each image against all the others."""

    name = "folder-loo"

    def splits(self, data: Dataset, seed: int) -> Iterator[Split]:
        yield partitions.leave_one_out("all", [s for own in self.people(data, 1) for s in own])


@dataclass(frozen=True, kw_only=True)
class FolderSplit(_Folder):
    """Enroll each person's first images, and test the rest."""

    name = "folder-split"
    enroll: int = param(1, "Images to enroll, for each person.", low=1, high=100_000)
    shuffle: bool = param(False, "Draw them by the seed, in place of taking the first.")

    def splits(self, data: Dataset, seed: int) -> Iterator[Split]:
        people = self.people(data, self.enroll, seed if self.shuffle else None)
        enroll = [sample for own in people for sample in own[: self.enroll]]
        probes = [sample for own in people for sample in own[self.enroll :]]
        yield partitions.closed_set("all", enroll, probes)


@dataclass(frozen=True, kw_only=True)
class FolderKfold(_Folder):
    """Deal each person's images into seeded folds, and test each fold against the others."""

    name = "folder-kfold"
    folds: int = param(5, "Number of folds.", low=2, high=1000)

    def splits(self, data: Dataset, seed: int) -> Iterator[Split]:
        dealt = [sample for own in self.people(data, 1, seed) for sample in own]
        if len(dealt) < self.folds:
            raise FaceplugError(f"{len(dealt)} images cannot fill {self.folds} folds.")
        for fold in range(self.folds):
            rest = [sample for place, sample in enumerate(dealt) if place % self.folds != fold]
            yield partitions.closed_set("all", rest, dealt[fold :: self.folds])


@dataclass(frozen=True, kw_only=True)
class FolderVerify(_Folder):
    """Send people in turn to training, dev and eval. Dev sets the threshold for eval."""

    name = "folder-verify"
    enroll: int = param(1, "First images to enroll, for each person.", low=1, high=100_000)

    def splits(self, data: Dataset, seed: int) -> list[Split]:
        samples = [sample for own in self.people(data, self.enroll) for sample in own]
        return partitions.verification(
            samples, lambda own: (own[: self.enroll], own[self.enroll :])
        )
