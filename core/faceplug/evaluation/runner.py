"""The one runner: any pipelines on any protocols, on threads or on a Dask cluster."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from faceplug.components import Protocol
from faceplug.data import Dataset, Sample, Split
from faceplug.errors import FaceplugError, blame, counted, note
from faceplug.evaluation.cache import Cache, digest
from faceplug.evaluation.cluster import cluster
from faceplug.evaluation.features import Features, extract
from faceplug.evaluation.scoring import Scorer
from faceplug.evaluation.trials import MAX_TRIALS, Trials
from faceplug.io.eyes import find_eyes
from faceplug.io.scores import Scores
from faceplug.parallel import cores, track, workers
from faceplug.pipeline import Pipeline
from faceplug.registry import Registry


@dataclass(frozen=True, eq=False)
class Task:
    """A protocol on a dataset: everything about a run but the pipeline."""

    data: Dataset
    protocol: Protocol
    seed: int = 0
    only: Sequence[str] | None = None
    """The names of the splits to run, if not all."""

    @cached_property
    def layouts(self) -> list[Trials]:
        """The protocol's splits, checked before any image is read."""
        if not 0 <= self.seed < 2**32:
            raise FaceplugError(f"The seed must be from 0 to {2**32 - 1}, not {self.seed}.")
        layouts, count = [], 0
        with blame(self.protocol.name):
            for split in self.protocol.splits(self.data, self.seed):
                layouts.append(Trials(split))
                if (count := count + len(layouts[-1])) > MAX_TRIALS:
                    raise FaceplugError(
                        f"this is more than the limit of {MAX_TRIALS:,} trials in one run. "
                        "Use fewer people or probes, or list the trials."
                    )
                layouts[-1].check()
            layouts = [t for t in layouts if self.only is None or t.split.name in self.only]
            if not layouts:
                raise FaceplugError("it found nothing to evaluate.")
        return layouts

    @property
    def splits(self) -> list[Split]:
        return [trials.split for trials in self.layouts]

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


@dataclass(frozen=True)
class Runner:
    """Where the work is done. None of this changes a result."""

    jobs: int | None = None
    scheduler: Any = None
    """A Dask scheduler's address, or a `distributed.Client`."""
    cache: str | os.PathLike[str] | None = None
    registry: Registry = field(default_factory=Registry)

    def run(
        self, cells: Sequence[tuple[Task, Pipeline]]
    ) -> Iterator[dict[str, Scores] | FaceplugError]:
        """Each cell's scores by split, in order, or the error that stopped that cell alone."""
        tasks = list(dict.fromkeys(task for task, _ in cells))
        # Tasks on the same files share their features. Other images are known only by their ids.
        family = {task: task.data if _on_files(task) else task for task in tasks}
        features: dict[object, Mapping[Any, Features | FaceplugError]] = {}
        last = {family[task]: place for place, (task, _) in enumerate(cells)}
        cache = Cache(None if self.cache is None else Path(self.cache).absolute())
        with self.workers(pipeline for _, pipeline in cells):
            for place, (task, pipeline) in enumerate(track(cells, "Pipelines", len(cells))):
                if (key := family[task]) not in features:
                    features[key] = _extract([c for c in cells if family[c[0]] is key], cache)
                found = features[key][pipeline.front]
                if last[key] == place:
                    del features[key]
                try:
                    if isinstance(found, FaceplugError):
                        raise found
                    yield Scorer(pipeline, found, task.seed, cache).score_all(task.layouts)
                except FaceplugError as error:
                    yield error

    def workers(self, pipelines: Iterable[Pipeline]) -> AbstractContextManager[None]:
        """The threads or the cluster that `parallel_map` then uses."""
        if self.scheduler is not None:
            steps = (step for pipeline in pipelines for step in pipeline.steps)
            return cluster(self.scheduler, map(self.registry.spec, steps))
        if self.jobs is not None and not 1 <= self.jobs <= 1024:
            raise FaceplugError(f"jobs must be from 1 to 1024, not {self.jobs}.")
        return workers(self.jobs or cores())


def with_eyes(
    samples: Sequence[Sample], pipelines: Iterable[Pipeline], data: Dataset
) -> Sequence[Sample]:
    """The samples with their eye positions, if a step reads them before another finds them."""
    users = ([s for s in pipeline.preprocessors if s.eyes != "follows"] for pipeline in pipelines)
    reader = next((steps[0] for steps in users if steps and steps[0].eyes == "reads"), None)
    if reader is None:
        return samples
    samples = [replace(s, eyes=s.eyes or find_eyes(s, data.eyes)) for s in samples]
    missing = [sample for sample in samples if sample.eyes is None]
    if missing and (len(missing) < len(samples) or data.eyes):
        raise FaceplugError(
            f"{missing[0].origin} has no eye positions, which {reader.name} needs. "
            f"{len(missing):,} of {counted(len(samples), 'image')} lack them."
        )
    if missing:
        note(f"There are no eye positions, so {reader.name} scales each whole image.")
    return samples


def _on_files(task: Task) -> bool:
    return all(isinstance(s.source, Path) and s.eyes is None for s in task.samples())


def _extract(
    cells: Sequence[tuple[Task, Pipeline]], cache: Cache
) -> Mapping[Any, Features | FaceplugError]:
    pipelines = [pipeline for _, pipeline in cells]
    training = any(pipeline.learns or pipeline.norm != "none" for pipeline in pipelines)
    tasks = dict.fromkeys(task for task, _ in cells)
    unique = {s.origin: s for task in tasks for s in task.samples(training=training)}
    samples = with_eyes(list(unique.values()), pipelines, cells[0][0].data)
    found = extract((pipeline.front for pipeline in pipelines), samples, cache)
    for chain, features in found.items():
        if isinstance(features, Features) and features.failures:
            origin, reason = next(iter(features.failures.items()))
            count = counted(len(features.failures), "image")
            message = f"{count} could not be acquired. The first is {origin}: {reason}"
            if features.row:
                note(message)
            else:
                found[chain] = FaceplugError(f"All {message}")
    return found
