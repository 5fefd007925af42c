"""A protocol on a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from faceplug.components import Protocol
from faceplug.data import Dataset, Sample, Split, checked_seed
from faceplug.errors import FaceplugError, blame
from faceplug.evaluation.cache import digest
from faceplug.evaluation.trials import MAX_TRIALS, Trials
from faceplug.spec import format_spec


@dataclass(frozen=True, eq=False)
class Task:
    """A protocol on a dataset: everything about a run but the pipeline."""

    data: Dataset
    protocol: Protocol
    seed: int = 0
    only: Sequence[str] | None = None
    """The names of the splits to run, if not all. `dev` always runs: it sets the threshold."""
    holdout: bool = False
    """Halve the people into `dev` and `eval`, for a protocol that has no such splits."""

    @cached_property
    def layouts(self) -> list[Trials]:
        """The protocol's splits, checked before any image is read."""
        checked_seed(self.seed)
        layouts, count = [], 0
        with blame(self.protocol.name):
            splits = self.protocol.splits(self.data, self.seed)
            for split in _halved(list(splits)) if self.holdout else splits:
                layouts.append(Trials(split))
                if (count := count + len(layouts[-1])) > MAX_TRIALS:
                    raise FaceplugError(
                        f"this is more than the limit of {MAX_TRIALS:,} trials in one run. "
                        "Use fewer people or probes, or list the trials."
                    )
                layouts[-1].check()
            if self.only is not None:
                layouts = [t for t in layouts if t.split.name in (*self.only, "dev")]
            if not layouts:
                raise FaceplugError("it found nothing to evaluate.")
        return layouts

    @property
    def splits(self) -> list[Split]:
        return [trials.split for trials in self.layouts]

    @property
    def has_dev(self) -> bool:
        return any(split.name == "dev" for split in self.splits)

    @property
    def synthetic(self) -> bool:
        return self.protocol.synthetic or self.data.synthetic

    def __str__(self) -> str:
        return format_spec(self.protocol) + " (people halved)" * self.holdout

    def samples(self, *, training: bool = True) -> list[Sample]:
        """Every image of the run, once."""
        found: dict[str, Sample] = {}
        for split in self.splits:
            learned = [split.train, split.cohort_models or (), split.cohort_probes or ()]
            for samples in [split.enroll, split.probes, *learned * training]:
                found.update((sample.origin, sample) for sample in samples)
        return list(found.values())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the images' content, names and people."""
        return digest([(sample.id, sample.subject, sample) for sample in self.samples()])


def _halved(splits: Sequence[Split]) -> Iterator[Split]:
    """People go in turn to `dev` and `eval`, and neither side sees the other's in any role."""
    people = list(dict.fromkeys(s.subject for own in splits for s in [*own.enroll, *own.probes]))
    if len(people) < 4:
        raise FaceplugError(f"halving takes at least 4 people, and there are {len(people)}.")
    for name, others in ("dev", set(people[1::2])), ("eval", set(people[0::2])):
        for split in splits:
            roles = ("train", "enroll", "probes", "cohort_models", "cohort_probes")
            given = {role: own for role in roles if (own := getattr(split, role))}
            kept = {r: [s for s in own if s.subject not in others] for r, own in given.items()}
            half = Trials(replace(split, name=name, **kept))  # type: ignore[arg-type]
            models, probes = half.models.keys(), set(half.probe_ids)
            trials = split.trials and [t for t in split.trials if t[0] in models and t[1] in probes]
            yield replace(half.split, trials=trials)
