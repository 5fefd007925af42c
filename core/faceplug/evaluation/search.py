"""Search over parameters and components, on dev alone."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from faceplug.components import Protocol
from faceplug.errors import FaceplugError, counted, note, unknown
from faceplug.evaluation.cache import Cache
from faceplug.evaluation.comparison import Comparison, Metric, judge, ranked, run_rows
from faceplug.evaluation.evaluate import Data, as_dataset, name_of
from faceplug.evaluation.experiment import Experiment, make_task
from faceplug.evaluation.grid import Grid
from faceplug.evaluation.runner import Runner
from faceplug.evaluation.task import Task
from faceplug.lazy import optuna
from faceplug.parallel import track
from faceplug.parameters import Parameter
from faceplug.pipeline import Pipeline

MAX_TRIALS = 100_000
_ROUND = 4  # trials that run together, and so share their images and first steps
_FAILED = 2.0  # worse than any error rate


@dataclass(frozen=True)
class Tuning:
    """What a search found."""

    pipeline: Pipeline
    experiment: Experiment
    comparison: Comparison
    """The starting pipeline and the tuned one, on dev and, for the first time, on eval."""
    errors: Mapping[Pipeline, float]
    """The dev error of everything that ran."""


def tune(
    data: Data = None,
    subjects: Iterable[object] | None = None,
    *,
    protocol: str | Protocol | None = None,
    trials: int = 60,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    metric: Metric = "eer",
    journal: str | os.PathLike[str] | None = None,
    seed: int = 0,
    runner: Runner | None = None,
    **grid: Any,
) -> Tuning:
    """Choose among the pipelines of a `Grid`, whose fields are keywords here, and tune them.

    Parameters that declare `search` are searched, unless they were given a value; `ranges` adds
    or changes some, by `STEP.KEY`. A protocol without dev has its people halved. Finished trials
    are kept in the folder `journal`, from which the same call resumes.
    """
    if not 1 <= trials <= MAX_TRIALS:
        raise FaceplugError(f"trials must be from 1 to {MAX_TRIALS:,}, not {trials}.")
    runner, choices = runner or Runner(), Grid(**grid)
    space = _Space(choices.pipelines(runner.registry).values(), choices.pinned(), ranges or {})
    task = make_task(as_dataset(data, subjects), protocol, seed, runner.registry)
    task = task if task.has_dev else replace(task, holdout=True)
    kept = Cache(None if journal is None else Path(journal))
    objective = _Objective(replace(task, only=["dev"]), metric, runner, kept)
    start = space.pipelines[0]
    objective([start])

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, constant_liar=True))
    study.enqueue_trial(space.starting_point())
    # The sampler is seeded, so a resumed search asks the same questions and finds them answered.
    for at in track(rounds := range(0, trials, _ROUND), "Trials", len(rounds)):
        asked = [study.ask() for _ in range(min(_ROUND, trials - at))]
        errors = objective([space.suggest(trial) for trial in asked])
        for trial, error in zip(asked, errors, strict=True):
            study.tell(trial, error)

    errors_by_pipeline = objective.finish()
    best = min(errors_by_pipeline, key=errors_by_pipeline.__getitem__)
    finalists = {name_of(start, runner.registry): start} | (
        {} if best == start else {"tuned": best}
    )
    comparison = ranked([task], run_rows([task], finalists, runner), metric)
    return Tuning(best, Experiment.of(task, best, runner.registry), comparison, errors_by_pipeline)


class _Space:
    """The candidate pipelines, and the parameters of each that may vary."""

    def __init__(
        self,
        candidates: Iterable[Pipeline | FaceplugError],
        pinned: set[str],
        ranges: Mapping[str, tuple[float, float]],
    ) -> None:
        candidates = list(candidates)
        self.pipelines = [own for own in candidates if isinstance(own, Pipeline)]
        if not self.pipelines:
            raise FaceplugError(str(candidates[0]))
        self._pinned = pinned
        self._ranges: dict[str, Any] = {}
        known = {target: p for own in self.pipelines for target, _, p in self._parameters(own)}
        for target, bounds in ranges.items():
            if (
                target not in known
                or known[target].choices
                or known[target].type not in (int, float)
            ):
                numbers = (t for t, p in known.items() if p.type in (int, float) and not p.choices)
                raise unknown("numeric parameter", target, numbers)
            self._ranges[target] = low, high = tuple(map(known[target].parse, bounds))
            if low >= high:
                raise FaceplugError(f"The range of {target} must run from low to high.")
        if len(self.pipelines) == 1 and not any(self._free(self.pipelines[0])):
            raise FaceplugError(
                "There is nothing to search. Give alternatives, a --range, or components whose "
                "parameters declare search=(low, high)."
            )

    def starting_point(self) -> dict[str, Any]:
        """The first pipeline's own values, where they lie within the ranges."""
        return {"pipeline": 0} | {
            name: value
            for name, _, value, p, (low, high) in self._free(self.pipelines[0])
            if p.choices or p.type is bool or (value is not None and low <= value <= high)
        }

    def suggest(self, trial: Any) -> Pipeline | FaceplugError:
        pipeline = self.pipelines[trial.suggest_categorical("pipeline", range(len(self.pipelines)))]
        settings = {}
        for name, target, _, p, (low, high) in self._free(pipeline):
            if p.choices or p.type is bool:
                settings[target] = trial.suggest_categorical(name, p.choices or (False, True))
            elif p.type is int:
                settings[target] = trial.suggest_int(name, int(low), int(high))
            else:
                value = trial.suggest_float(name, low, high, log=0 < 20 * low <= high)
                settings[target] = min(max(float(f"{value:.3g}"), low), high)
        try:
            return pipeline.set(settings)  # type: ignore[no-any-return]
        except FaceplugError as error:
            return error

    def _parameters(self, pipeline: Pipeline) -> Iterator[tuple[str, Any, Parameter]]:
        for label, step in zip(pipeline.labels(), pipeline.steps, strict=True):
            yield from ((f"{label}.{key}", step, p) for key, p in step.parameters().items())

    def _free(self, pipeline: Pipeline) -> Iterator[tuple[str, str, Any, Parameter, Any]]:
        """Each parameter to search: its name for Optuna and for `set`, its value and its range."""
        for target, step, p in self._parameters(pipeline):
            fixed = {name.replace("-", "_") for name in (target, f"{step.name}.{p.name}")}
            search = self._ranges.get(target, not fixed & self._pinned and p.search)
            bounds = (p.low, p.high) if search is True else search
            if bounds and (p.choices or p.type is bool or None not in bounds):
                yield f"{step.kind} {target}", target, getattr(step, p.name), p, bounds


class _Objective:
    """Dev errors. Its task holds no other split, so no eval image is ever opened here."""

    def __init__(self, dev: Task, metric: Metric, runner: Runner, journal: Cache) -> None:
        self._dev, self._metric, self._runner, self._journal = dev, metric, runner, journal
        self._errors: dict[Pipeline, float] = {}
        self._failures: list[FaceplugError] = []

    def __call__(self, candidates: Sequence[Pipeline | FaceplugError]) -> list[float]:
        self._failures += [own for own in candidates if isinstance(own, FaceplugError)]
        pipelines = [own for own in candidates if isinstance(own, Pipeline)]
        entries = {p: self._entry(p) for p in pipelines if p not in self._errors}
        for pipeline, entry in entries.items():
            if kept := self._journal.read(entry):
                self._errors[pipeline] = float(kept["error"])
        fresh = [pipeline for pipeline in entries if pipeline not in self._errors]
        outcomes = self._runner.run([(self._dev, pipeline) for pipeline in fresh])
        for pipeline, scores in zip(fresh, outcomes, strict=True):
            if isinstance(scores, FaceplugError):
                self._failures.append(scores)
            else:
                self._errors[pipeline] = error = judge(scores, self._metric)[0].error
                self._journal.write(entries[pipeline], {"error": np.array(error)})
        # In the order asked, so that ties fall the same way whatever the journal already held.
        self._errors |= {p: self._errors.pop(p) for p in entries if p in self._errors}
        return [
            self._errors.get(p, _FAILED) if isinstance(p, Pipeline) else _FAILED for p in candidates
        ]

    def finish(self) -> dict[Pipeline, float]:
        """The error of each pipeline that ran."""
        if not self._errors:
            raise self._failures[0]
        if self._failures:
            note(f"{counted(len(self._failures), 'trial')} failed. The first: {self._failures[0]}")
        return self._errors

    def _entry(self, pipeline: Pipeline) -> Path | None:
        dev = self._dev
        data = self._journal.folder and (dev.fingerprint, dev.protocol, dev.seed, dev.holdout)
        return self._journal.entry(data, self._metric, pipeline.steps, pipeline.norm)
