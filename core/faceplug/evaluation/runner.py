"""The one runner: any pipelines on any protocols, on threads or on a Dask cluster."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from faceplug.data import Dataset, Sample
from faceplug.errors import FaceplugError, counted, note
from faceplug.evaluation.cache import Cache
from faceplug.evaluation.cluster import cluster
from faceplug.evaluation.features import Features, extract
from faceplug.evaluation.photographs import note_if_uncropped
from faceplug.evaluation.scoring import Scorer
from faceplug.evaluation.task import Task
from faceplug.io.eyes import find_eyes
from faceplug.io.scores import Scores
from faceplug.parallel import cores, track, workers
from faceplug.pipeline import Pipeline
from faceplug.registry import Registry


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
                    related = [cell for cell in cells if family[cell[0]] is key]
                    features[key] = _extract(related, cache, self.registry)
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
    cells: Sequence[tuple[Task, Pipeline]], cache: Cache, registry: Registry
) -> Mapping[Any, Features | FaceplugError]:
    pipelines = [pipeline for _, pipeline in cells]
    training = any(pipeline.learns or pipeline.norm != "none" for pipeline in pipelines)
    tasks = dict.fromkeys(task for task, _ in cells)
    unique = {s.origin: s for task in tasks for s in task.samples(training=training)}
    samples = with_eyes(list(unique.values()), pipelines, cells[0][0].data)
    for pipeline in {frozenset(s.eyes for s in p.preprocessors): p for p in pipelines}.values():
        note_if_uncropped(samples, pipeline, registry)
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
