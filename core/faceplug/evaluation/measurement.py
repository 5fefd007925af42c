"""The figures of any system's scores: the Python side of `faceplug metrics`."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from faceplug.errors import FaceplugError, note, unknown
from faceplug.evaluation.experiment import is_experiment
from faceplug.evaluation.metrics import TARGET_FMRS, Metrics, measure
from faceplug.evaluation.result import Result
from faceplug.io.cells import keyword
from faceplug.io.score_files import read_pair, read_scores
from faceplug.io.scores import Scores

File = str | os.PathLike[str]
Source = File | tuple[File, File] | Scores
"""A score file, a pair of files with genuine and with impostor scores, or scores in memory."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Measurement(Result):
    """A result with its own choice of thresholds.

    Distances are held negated, as are the thresholds in `metrics`, so that higher always means
    "same person". `figures` has the thresholds as the user knows them.
    """

    tuning: str = "dev"
    threshold: float | None = None
    target_fmrs: Sequence[float] = TARGET_FMRS
    distances: bool = False

    @cached_property
    def metrics(self) -> dict[str, Metrics]:
        return measure(
            self.scores,
            threshold=self.threshold,
            target_fmrs=self.target_fmrs,
            two_way=self.two_way if self.threshold is None else (),
            tuning=self.tuning,
        )

    def figures(self, by: Iterable[str] = ()) -> dict[str, Any]:
        """What `faceplug metrics --json` prints."""
        splits = {split: dict(sheet) for split, sheet in self.metrics.items()}
        for split, condition in self.breakdowns(by):
            threshold = self[split]["threshold"] if "hter" in self[split] else None
            parts = self.scores[split].by(condition)
            sheets = measure(parts, threshold=threshold, target_fmrs=(), tuning=None)
            splits[split].setdefault("by", {})[condition] = sheets
        about = self.to_dict() if self.pipeline else {"name": self.name}
        if self.distances:
            return about | {"distances": True, "splits": _negated(splits)}
        return about | {"splits": splits}

    def breakdowns(self, conditions: Iterable[str]) -> list[tuple[str, str]]:
        """The splits that have each condition, with the name that it has there."""
        known = [(split, name) for split, own in self.scores.items() for name in own.conditions]
        found = []
        for wanted in conditions:
            exact = [pair for pair in known if pair[1] == wanted]
            alike = [pair for pair in known if keyword(pair[1]) == keyword(wanted)]
            if not alike:
                raise unknown("condition", wanted, (name for _, name in known))
            found += exact or alike
        return found


def measure_scores(
    dev: Source,
    eval: Source | None = None,
    *,
    threshold: float | None = None,
    target_fmrs: Sequence[float] = TARGET_FMRS,
    distances: bool | None = None,
    name: str | None = None,
) -> Measurement:
    """Measure scores, or a saved run again. Without `eval`, `dev` is the one split, `all`.

    `distances` says whether lower means "same person"; `threshold` is then a distance too. If it
    is not said, scores that look like distances are refused.
    """
    if threshold is not None and not math.isfinite(threshold):
        raise FaceplugError(f"The threshold must be a finite number, not {threshold}.")
    for target in target_fmrs:
        if not 1e-18 <= target < 1:
            raise FaceplugError(
                f"A target FMR is a fraction between 0 and 1, such as 0.01 for 1%, not {target:g}."
            )
    choices: dict[str, Any] = {
        "threshold": -threshold if threshold and distances else threshold,
        "target_fmrs": list(dict.fromkeys(target_fmrs)),
        "distances": bool(distances),
    }
    if run := next(filter(None, map(_saved_run, (dev, eval))), None):
        if eval is not None or distances:
            raise FaceplugError(
                f"{run} is a saved run, which goes alone, and holds no distances. "
                "To set runs side by side, use faceplug report."
            )
        saved = Result.load(run)
        tuning = "all" if not saved.pipeline and "all" in saved.scores else "dev"
        choices |= {"name": name or saved.name, "tuning": tuning}
        return Measurement(**vars(saved) | choices)
    sources = {"all": dev} if eval is None else {"dev": dev, "eval": eval}
    result = Measurement(
        name=name or _name(dev),
        protocol="score files",
        pipeline={},
        scores={split: _read(source, bool(distances)) for split, source in sources.items()},
        tuning=next(iter(sources)),
        **choices,
    )
    for split, source in sources.items():
        _check(result[split], _name(source, whole=True), distances)
    return result


def _saved_run(source: Source | None) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    if (path := Path(source)).is_dir() and not is_experiment(path):
        raise FaceplugError(f"{path} is a folder, but no saved run. Name a score file in it.")
    return path if is_experiment(path) else None


def _read(source: Source, distances: bool) -> Scores:
    if not isinstance(source, Scores):
        source = read_pair(*source) if isinstance(source, tuple) else read_scores(source)
    return replace(source, values=-source.values) if distances else source


def _name(source: Source, whole: bool = False) -> str:
    if isinstance(source, Scores):
        return "scores"
    paths = map(Path, source if isinstance(source, tuple) else [source])
    return " and ".join(str(path) if whole else path.name for path in paths)


def _check(sheet: Metrics, source: str, distances: bool | None) -> None:
    """Refuse scores that give no error rate, or that seem to run the wrong way."""
    genuine, impostor = sheet["genuine"], sheet["impostor"]
    if not (genuine and impostor):
        raise FaceplugError(
            f"{source} holds {genuine:,} genuine and {impostor:,} impostor scores, and "
            f"{sheet['failed']:,} failed. Error rates need scores of both kinds."
        )
    chance = math.sqrt((genuine + impostor + 1) / (12 * genuine * impostor))  # Mann and Whitney
    if sheet["auc"] < 0.5 - min(max(3 * chance, 0.05), 0.4) and distances is None:
        raise FaceplugError(
            f"In {source} the genuine scores are the lower ones (AUC {sheet['auc']:.3f}). If they "
            "are distances, say so with --distances. To measure them as they are, use "
            "--similarities."
        )
    if sheet["auc"] < 0.5:
        reading = "distances" if distances else "similarities"
        note(f"Read as {reading}, the scores in {source} are worse than chance.")


def _negated(value: Any, key: str = "") -> Any:
    """Figures, with the sign of each threshold turned back."""
    if isinstance(value, dict):
        return {name: _negated(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_negated, value))
    return 0.0 - value if key.endswith("threshold") else value
