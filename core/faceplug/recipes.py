"""Named pipelines, and the papers' tables that are made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from faceplug.pipeline import Pipeline


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A pipeline with a name."""

    kind: ClassVar[str] = "recipe"
    name: str
    summary: str
    pipeline: Pipeline
    citation: str = ""


@dataclass(frozen=True, kw_only=True)
class StudyTable:
    """One table of a paper: pipelines down, splits across."""

    title: str
    metric: str
    """A key of a split's metrics, such as `rank1` or `hter`."""
    rows: Mapping[str, Pipeline]
    columns: Mapping[str, tuple[str, str]]
    """For each heading, a protocol's spec and the name of one of its splits."""
    published: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The paper's figures in percent, by row."""
    remark: str = ""


@dataclass(frozen=True, kw_only=True)
class Study:
    """A paper's tables. Those whose protocols recognise the data are run."""

    kind: ClassVar[str] = "study"
    name: str
    summary: str
    tables: Sequence[StudyTable]
    citation: str = ""
