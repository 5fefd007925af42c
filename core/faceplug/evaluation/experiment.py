"""An evaluation as plain settings: what a command line, a TOML file and a run's record all hold."""

import dataclasses
import json
import os
import tomllib
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from faceplug.data import Dataset
from faceplug.errors import FaceplugError, blame, unknown
from faceplug.evaluation.runner import Task
from faceplug.io.files import staged
from faceplug.lazy import lazy_import
from faceplug.pipeline import Norm, Pipeline
from faceplug.registry import Registry

tomli_w = lazy_import("tomli_w")

FORMAT = 1
RECORD = "run.json"

_KEYS: dict[str, Any] = {
    **dict.fromkeys(["data", "eyes", "protocol", "recipe", "verifier", "norm"], str),
    **dict.fromkeys(["preprocessors", "extractors"], list),
    "set": dict,
    "seed": int,
}
_WORDS = {str: "text in quotes", list: "a list of specs", dict: "a table", int: "a whole number"}


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """The options of `faceplug eval` that decide its results."""

    data: Path | None = None
    eyes: Path | None = None
    protocol: str | None = None
    recipe: str | None = None
    preprocessors: Sequence[str] = ()
    extractors: Sequence[str] = ()
    verifier: str | None = None
    norm: Norm | None = None
    set: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0

    @classmethod
    def of(cls, task: Task, pipeline: Pipeline, registry: Registry) -> Self:
        """With every step and parameter spelled out, so that no later default changes it."""
        data, eyes = (path and path.absolute() for path in (task.data.path, task.data.eyes))
        protocol = registry.spec(task.protocol)
        steps = registry.describe(pipeline)
        return cls(data=data, eyes=eyes, protocol=protocol, seed=task.seed, **steps)

    def task(self, registry: Registry) -> Task:
        return make_task(Dataset(self.data, eyes=self.eyes), self.protocol, self.seed, registry)

    def pipeline(self, registry: Registry) -> Pipeline:
        return registry.pipeline(
            self.recipe,
            preprocessors=self.preprocessors,
            extractors=self.extractors,
            verifier=self.verifier,
            norm=self.norm,
            settings=self.set,
        )

    def to_dict(self) -> dict[str, Any]:
        """What is set, as plain values."""
        values = dataclasses.asdict(self).items()
        given = {key: value for key, value in values if value or value == 0}
        return {key: _KEYS[key](value) for key, value in given.items()}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any], base: Path) -> Self:
        """Checked settings. Folders are relative to `base`."""
        found: dict[str, Any] = {}
        for written, value in values.items():
            if (key := written.lower()) not in _KEYS or key in found:
                raise unknown("key", written, [key for key in _KEYS if key not in found])
            value = [value] if _KEYS[key] is list and isinstance(value, str) else value
            items = value if isinstance(value, list) else ()
            if type(value) is not _KEYS[key] or not all(isinstance(item, str) for item in items):
                raise FaceplugError(f"{key} must be {_WORDS[_KEYS[key]]}, not {value!r}.")
            found[key] = value
        for key in found.keys() & {"data", "eyes"}:
            found[key] = base / os.path.expanduser(found[key])
        if "norm" in found and (norm := found["norm"]) not in typing.get_args(Norm):
            raise unknown("normalisation", norm, typing.get_args(Norm))
        return cls(**found | {"set": dict(_flat(found.get("set", {})))})

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """From a TOML file, or from a saved run or its record."""
        path = Path(path)
        if path.suffix.lower() != ".toml":
            if "experiment" not in (record := read_record(path)):
                raise FaceplugError(f"{path} does not hold one pipeline to run again.")
            return cls.from_dict(record["experiment"], Path())
        with blame(str(path)):
            try:
                values = tomllib.loads(path.read_text("utf-8-sig"))
            except (OSError, ValueError) as error:
                raise FaceplugError(f"cannot read it as TOML in UTF-8: {error}") from None
            check_format(values.pop("format", FORMAT))
            if not values:
                raise FaceplugError("it sets nothing.")
            return cls.from_dict(values, path.parent)

    def write(self, path: str | os.PathLike[str]) -> None:
        """As a TOML file."""
        with staged(Path(path)) as draft:
            draft.write_text(tomli_w.dumps({"format": FORMAT, **self.to_dict()}), "utf-8")


def make_task(data: Dataset, protocol: Any, seed: int, registry: Registry) -> Task:
    """With no protocol, data is run leave-one-out, and no data means the demo."""
    default = "demo" if data.path is None and data.given is None else "folder-loo"
    return Task(data, registry.protocol(protocol or f"faceplug/{default}"), seed)


def is_experiment(path: Path) -> bool:
    """Whether a path names an experiment file or a saved run, and not a data folder."""
    return (path / RECORD).is_file() if path.is_dir() else path.suffix.lower() in (".toml", ".json")


def read_record(path: Path) -> dict[str, Any]:
    """The record of a saved run, given its folder or the file itself."""
    path = path / RECORD if path.is_dir() else path
    with blame(str(path)):
        try:
            record: dict[str, Any] = json.loads(path.read_bytes())
            check_format(record["format"])
        except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise FaceplugError(f"this is not the record of a saved run ({error}).") from None
    return record


def check_format(version: object) -> None:
    if version not in range(1, FORMAT + 1):
        raise FaceplugError(
            f"it has format {version!r}, and this faceplug reads up to {FORMAT}. Upgrade faceplug."
        )


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads `wbin.scale = 4` as a table within a table."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
