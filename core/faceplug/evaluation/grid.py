"""Many pipelines from a few choices."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from faceplug.errors import FaceplugError, unknown
from faceplug.evaluation.evaluate import name_of
from faceplug.evaluation.experiment import recipe_or_file
from faceplug.pipeline import Norm, Pipeline
from faceplug.registry import Registry, each
from faceplug.spec import format_spec, parse_spec

MAX_PIPELINES = 10_000


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The recipes, and the cross product of the preprocessors, extractors and verifiers.

    Each entry is one alternative: a spec, a chain such as `pca > lda`, `none`, or `*` for
    every installed one in turn. With no verifiers, the steps are added to each recipe instead.
    """

    recipes: Sequence[str | Pipeline] = ()
    before: Sequence[Any] = ()
    """Preprocessors in front of every cross product or, if there is none, of every recipe."""
    preprocessors: Sequence[Any] = ()
    extractors: Sequence[Any] = ()
    verifiers: Sequence[Any] = ()
    norms: Sequence[Norm] = ()
    sweep: Mapping[str, Any] = field(default_factory=dict)
    """Values to try for each `STEP.KEY`, in the pipelines that have that step."""

    def pipelines(self, registry: Registry) -> dict[str, Pipeline | FaceplugError]:
        """Each pipeline by name, or why its steps do not fit. A bad name or value is an error."""
        found: dict[str, Pipeline | FaceplugError] = {}
        swept: set[str] = set()
        for arguments in self._combinations(registry):
            try:
                pipeline = registry.pipeline(**arguments)
            except FaceplugError as misfit:
                if arguments.get("verifier") is None and arguments["recipe"] is None:
                    raise
                found[_spelled(arguments)] = misfit
                continue
            swept.update(pipeline.labels(), (step.name for step in pipeline.steps))
            for variant in self._variants(pipeline):
                name = name_of(variant, registry)
                while found.setdefault(name, variant) != variant:  # two plugins' namesakes
                    name += "'"
                if len(found) > MAX_PIPELINES:
                    raise FaceplugError(f"The grid has more than {MAX_PIPELINES:,} pipelines.")
        for target in self.sweep if swept else ():
            if (label := _label(target)) not in swept:
                raise unknown("pipeline step", label or target, sorted(swept))
        return found

    def pinned(self) -> set[str]:
        """The `STEP.KEY` of every parameter that was given a value."""
        entries = [self.before, self.preprocessors, self.extractors, self.verifiers]
        texts = (entry for own in entries for entry in each(own) if isinstance(entry, str))
        specs = (parse_spec(spec) for text in texts for spec in _links(text))
        spelled = {f"{name.rpartition('/')[2]}.{key}" for name, given in specs for key in given}
        return {target.lower().replace("-", "_") for target in {*spelled, *self.sweep}}

    def _combinations(self, registry: Registry) -> Iterator[dict[str, Any]]:
        recipes = [registry.pipeline(recipe_or_file(r, registry)) for r in each(self.recipes)]
        before = [s for chain in _chains(self.before, "preprocessor", registry) for s in chain]
        verifiers = _chains(self.verifiers, "verifier", registry)
        if self.verifiers and any(len(chain) != 1 for chain in verifiers):
            raise FaceplugError("A pipeline has exactly one verifier.")
        norms: Sequence[Norm | None] = each(self.norms) or [None]
        bases: Sequence[Pipeline | None] = recipes or [None]
        if self.verifiers:
            yield from ({"recipe": recipe, "norm": n} for recipe in recipes for n in norms)
            bases = [None]
        for base, first, then, last, norm in itertools.product(
            bases,
            _chains(self.preprocessors, "preprocessor", registry),
            _chains(self.extractors, "extractor", registry),
            verifiers,
            norms,
        ):
            steps = {"preprocessors": [*before, *first], "extractors": then}
            yield {"recipe": base, **steps, "verifier": last[0] if last else None, "norm": norm}

    def _variants(self, pipeline: Pipeline) -> Iterator[Pipeline]:
        steps = {*pipeline.labels(), *(step.name for step in pipeline.steps)}
        axes = {
            target: values if isinstance(values, list | tuple | range) else [values]
            for target, values in self.sweep.items()
            if _label(target) in steps
        }
        for values in itertools.product(*axes.values()):
            yield pipeline.set(dict(zip(axes, values, strict=True)))


def _chains(entries: Sequence[Any], kind: str, registry: Registry) -> list[list[Any]]:
    """Each alternative as a list of components. No entries leave one empty alternative."""
    build, chains = getattr(registry, kind), []
    for entry in each(entries):
        links = _links(entry) if isinstance(entry, str) else each(entry)
        options = [_every(kind, registry) if link == "*" else [build(link)] for link in links]
        chains += [list(chain) for chain in itertools.product(*options)]
    return chains or [[]]


def _links(text: str) -> list[str]:
    return [link for link in re.split(r"\s*>\s*", text.strip()) if link.lower() != "none"]


def _every(kind: str, registry: Registry) -> list[Any]:
    """All components of a kind that work as they are, on a face that is already cropped."""
    return [
        entry.item()
        for entry in registry.entries(kind)
        if getattr(entry.item, "eyes", "follows") == "follows"
        and all(p.default is not dataclasses.MISSING for p in entry.item.parameters().values())
    ]


def _label(target: str) -> str:
    return target.lower().rpartition(".")[0]


def _spelled(arguments: Mapping[str, Any]) -> str:
    steps = [*arguments["preprocessors"], arguments["recipe"], *arguments["extractors"]]
    return " > ".join(
        str(step) if isinstance(step, Pipeline) else format_spec(step, short=True)
        for step in filter(None, [*steps, arguments["verifier"]])
    )
