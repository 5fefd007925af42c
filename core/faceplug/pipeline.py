"""A checked chain of components."""

import itertools
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from faceplug.components import (
    FeatureExtractor,
    Form,
    Preprocessor,
    Step,
    Trainable,
    Transformer,
    Verifier,
)
from faceplug.data import Array
from faceplug.errors import FaceplugError, unknown
from faceplug.spec import adjust, format_spec, format_value, values_of

Norm = Literal["none", "z", "t", "s", "auto"]
"""Score normalisation. `auto` is `s` wherever there are training people, and otherwise `none`."""

_DIMENSIONS = {"vectors": 2, "maps": 3, "blocks": 4}


class MisfitError(FaceplugError):
    """A step cannot take the form of data that reaches it."""

    def __init__(self, message: str, given: Form = "maps", step: Step | None = None) -> None:
        super().__init__(message)
        self.given, self.step = given, step


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """Preprocessors, then extractors, then a verifier. A chain that cannot run cannot be built."""

    preprocessors: Sequence[Preprocessor] = ()
    extractors: Sequence[FeatureExtractor] = ()
    verifier: Verifier
    norm: Norm = "none"

    def __post_init__(self) -> None:
        object.__setattr__(self, "preprocessors", tuple(self.preprocessors))
        object.__setattr__(self, "extractors", tuple(self.extractors))
        object.__setattr__(self, "norm", checked_norm(self.norm))
        kinds: list[type] = [Preprocessor] * len(self.preprocessors)
        kinds += [FeatureExtractor] * len(self.extractors) + [Verifier]
        given: Form = "maps"
        for step, kind in zip(self.steps, kinds, strict=True):
            if not isinstance(step, kind):
                raise FaceplugError(f"Expected an instance of {kind.__name__}, not {step!r}.")
            if not fits(given, step.takes):
                message = f"{step.name} takes {step.takes}, but would get {given}."
                raise MisfitError(message, given, step)
            given = getattr(step, "gives", given)

    @property
    def steps(self) -> tuple[Step, ...]:
        return (*self.preprocessors, *self.extractors, self.verifier)

    @property
    def learns(self) -> bool:
        """Whether any step needs a training set."""
        return any(map(_learns, self.steps))

    @property
    def face_finder(self) -> Preprocessor | None:
        """The first step that finds the face by itself."""
        return next((step for step in self.preprocessors if step.eyes == "finds"), None)

    @property
    def eye_reader(self) -> Preprocessor | None:
        """The step that needs annotated eyes, unless one before it finds them."""
        first = next((step for step in self.preprocessors if step.eyes != "follows"), None)
        return first if first and first.eyes == "reads" else None

    @property
    def front(self) -> tuple[Transformer, ...]:
        """The steps before the first that learns. Their output is the same in every split."""
        steps: list[Transformer] = [*self.preprocessors, *self.extractors]
        return tuple(itertools.takewhile(lambda step: not _learns(step), steps))

    @property
    def back(self) -> Sequence[FeatureExtractor]:
        """The extractors after the front."""
        return self.extractors[len(self.front) - len(self.preprocessors) :]

    def with_steps(self, steps: Sequence[Any]) -> Self:
        """A copy with another component in each place."""
        cut = len(self.preprocessors)
        *chain, verifier = steps
        return replace(self, preprocessors=chain[:cut], extractors=chain[cut:], verifier=verifier)

    def labels(self) -> list[str]:
        """What each step is called in a setting: its name, or `name#2` among namesakes."""
        names = [step.name for step in self.steps]
        return [
            name if names.count(name) == 1 else f"{name}#{names[: place + 1].count(name)}"
            for place, name in enumerate(names)
        ]

    def set(self, settings: Mapping[str, Any]) -> Self:
        """A copy with other parameters, as in `pipeline.set({"wbin.scale": 4})`."""
        changes: dict[str, dict[str, Any]] = {label: {} for label in self.labels()}
        for target, value in settings.items():
            label, dot, key = target.lower().rpartition(".")
            if not dot:
                raise FaceplugError(f"Cannot read the setting '{target}'. Write STEP.KEY=VALUE.")
            if f"{label}#2" in changes:
                raise FaceplugError(f"There are several {label} steps. Write {label}#1.{key}.")
            if label not in changes:
                raise unknown("pipeline step", label, changes)
            changes[label][key] = value
        return self.with_steps(list(map(adjust, self.steps, changes.values())))

    def describe(self, spec: Callable[[Step], str] = format_spec) -> dict[str, Any]:
        """The specs of the steps, with every parameter spelled out."""
        return {
            "preprocessors": list(map(spec, self.preprocessors)),
            "extractors": list(map(spec, self.extractors)),
            "verifier": spec(self.verifier),
            "norm": self.norm,
        }

    def relative_to(self, other: "Pipeline", name: str) -> str | None:
        """Such as "heq > NAME (wbin.scale=4)", if this pipeline ends with the steps of `other`."""
        cut = len(self.steps) - len(other.steps)
        if cut < 0 or list(map(type, self.steps[cut:])) != list(map(type, other.steps)):
            return None
        changes = [
            f"{label}.{key}={format_value(value)}"
            for label, step, was in zip(other.labels(), self.steps[cut:], other.steps, strict=True)
            for key, value in values_of(step).items()
            if value != getattr(was, key)
        ] + [f"norm {self.norm}"] * (self.norm != other.norm)
        chain = " > ".join([*(format_spec(step, short=True) for step in self.steps[:cut]), name])
        return f"{chain} ({', '.join(changes)})" if changes else chain

    def __str__(self) -> str:
        chain = " > ".join(format_spec(step, short=True) for step in self.steps)
        return chain if self.norm == "none" else f"{chain} (norm {self.norm})"


def checked_norm(name: str) -> Norm:
    """The normalisation of that name, in any letter case."""
    if (norm := str(name).lower()) not in typing.get_args(Norm):
        raise unknown("normalisation", norm, typing.get_args(Norm))
    return typing.cast(Norm, norm)


def fits(given: Form, taken: Form) -> bool:
    """Whether a step that takes one form can follow a step that gives another."""
    return given == taken or (given, taken) == ("maps", "vectors")


def as_input(step: Step, batch: Array) -> Array:
    """A batch in the form that `step` takes."""
    return batch.reshape(len(batch), -1) if step.takes == "vectors" else batch


def as_output(step: Transformer, result: Array, count: int) -> Array:
    """What `step` gave for `count` images, checked against its contract."""
    result = np.ascontiguousarray(result, np.float32)
    if result.ndim != _DIMENSIONS[step.gives] or len(result) != count or not result.size:
        raise FaceplugError(f"it must give {count} {step.gives}, not the shape {result.shape}.")
    if not np.isfinite(result).all():
        raise FaceplugError("it gave NaN or infinite values.")
    return result


def _learns(step: Step) -> bool:
    return isinstance(step, Trainable) and step.learns
