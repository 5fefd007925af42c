"""Finds plugins, keeps the broken ones from the rest, and builds components by name."""

import importlib.metadata
import importlib.util
import inspect
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pluggy

from faceplug import hookspecs
from faceplug.components import Component, FeatureExtractor, Preprocessor, Protocol, Verifier
from faceplug.errors import FaceplugError, unknown
from faceplug.pipeline import MisfitError, Norm, Pipeline, fits
from faceplug.recipes import Recipe, Study
from faceplug.spec import build, format_spec, parse_spec

C = TypeVar("C", bound=Component)

DEFAULT_RECIPE = "faceplug/robust"


@dataclass(frozen=True)
class Entry:
    """A component class, recipe or study, with the package that provides it."""

    item: Any
    plugin: str

    @property
    def kind(self) -> str:
        return str(self.item.kind)

    @property
    def name(self) -> str:
        return str(self.item.name)

    @property
    def description(self) -> str:
        return (
            self.item.summary
            if isinstance(self.item, Recipe | Study)
            else str(self.item.description())
        )

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]


@dataclass(frozen=True)
class Plugin:
    """One entry point, file or object, with what it provides or why it could not be loaded."""

    name: str
    package: str
    version: str
    entries: Sequence[Entry] = ()
    error: str | None = None


class Registry:
    """Everything that can be named. It starts with what the installed packages provide."""

    def __init__(self, *, discover: bool = True) -> None:
        self.plugins: list[Plugin] = []
        for point in importlib.metadata.entry_points(group="faceplug") if discover else ():
            about = point.dist.metadata if point.dist else {"Name": point.name, "Version": ""}
            self.plugins.append(_load(point.name, about["Name"], about["Version"], point.load))

    def register(self, plugin: object, name: str | None = None) -> None:
        """Add a Python file, an object with hooks, or a single component class or recipe."""
        load: Callable[[], object] = lambda: plugin  # noqa: E731
        if isinstance(plugin, str | os.PathLike):
            name, load = name or Path(plugin).stem, partial(_import_file, Path(plugin))
        name = name or str(getattr(plugin, "__name__", type(plugin).__name__))
        loaded = _load(name, name, "", load)
        if loaded.error:
            raise FaceplugError(f"Cannot load the plugin {name}: {loaded.error}")
        known = [entry.item for entry in self.entries()]
        if all(entry.item in known for entry in loaded.entries):
            return
        # What is registered again under the same package, as after an edit, replaces itself.
        fresh = {(entry.plugin, entry.kind, entry.name) for entry in loaded.entries}
        self.plugins = [
            replace(
                old, entries=[e for e in old.entries if (e.plugin, e.kind, e.name) not in fresh]
            )
            for old in self.plugins
        ] + [loaded]

    def entries(self, kind: str | None = None) -> list[Entry]:
        """What there is of one kind ("preprocessor", "recipe", ...) or of all, by name."""
        found = (entry for plugin in self.plugins for entry in plugin.entries)
        return sorted((e for e in found if kind in (None, e.kind)), key=lambda e: e.name)

    def find(self, kind: str | None, name: str) -> list[Entry]:
        """The entries called `name` or `package/name`. There is at least one."""
        package, _, bare = name.lower().rpartition("/")
        named = [entry for entry in self.entries() if entry.name == bare]
        named = [entry for entry in named if package in ("", entry.plugin.lower())]
        if found := [entry for entry in named if kind in (None, entry.kind)]:
            return found
        message = str(unknown(kind or "name", name, (e.name for e in self.entries(kind))))
        if named:
            message = f"'{name}' is among the {named[0].kind}s, not the {kind}s."
        elif package and all(plugin.package.lower() != package for plugin in self.plugins):
            message = f"The {kind} '{bare}' comes from the plugin {package}, which is not loaded."
        failures = [f"\n{p.package} failed to load: {p.error}" for p in self.plugins if p.error]
        raise FaceplugError(message + "".join(failures))

    def get(self, kind: str, name: str) -> Any:
        """The one class, recipe or study of that name."""
        first, *rivals = found = self.find(kind, name)
        if rivals:
            choices = " or ".join(f"{entry.plugin}/{entry.name}" for entry in found)
            raise FaceplugError(f"Several plugins provide the {kind} '{name}'. Write {choices}.")
        return first.item

    def spec(self, component: Component) -> str:
        """A component's spec with its package in front, which no later plugin can clash with."""
        owners = [entry.plugin for entry in self.entries() if entry.item is type(component)]
        return "/".join([*owners[:1], format_spec(component)])

    def preprocessor(self, spec: str | Preprocessor) -> Preprocessor:
        return self._build(Preprocessor.kind, spec)

    def extractor(self, spec: str | FeatureExtractor) -> FeatureExtractor:
        return self._build(FeatureExtractor.kind, spec)

    def verifier(self, spec: str | Verifier) -> Verifier:
        return self._build(Verifier.kind, spec)

    def protocol(self, spec: str | Protocol) -> Protocol:
        return self._build(Protocol.kind, spec)

    def pipeline(
        self,
        recipe: str | Pipeline | None = None,
        *,
        preprocessors: Sequence[str | Preprocessor] = (),
        extractors: Sequence[str | FeatureExtractor] = (),
        verifier: str | Verifier | None = None,
        norm: Norm | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Pipeline:
        """A pipeline from a recipe, from steps, or from both.

        Preprocessors go in front of the recipe's, extractors after its own, and a verifier
        replaces its own. With no recipe, extractor or verifier, the default recipe is meant.
        """
        if recipe is None and not extractors and verifier is None:
            recipe = DEFAULT_RECIPE
        base = self.get(Recipe.kind, recipe).pipeline if isinstance(recipe, str) else recipe
        first = [self.preprocessor(spec) for spec in each(preprocessors)]
        then = [self.extractor(spec) for spec in each(extractors)]
        if base is not None:
            first, then = [*first, *base.preprocessors], [*base.extractors, *then]
            verifier, norm = verifier or base.verifier, norm or base.norm
        if verifier is None:
            fitting = self._names(Verifier.kind, lambda item: fits(then[-1].gives, item.takes))
            raise FaceplugError(f"The pipeline needs a verifier. These would fit: {fitting}.")
        try:
            last = self.verifier(verifier)
            chain = Pipeline(
                preprocessors=first, extractors=then, verifier=last, norm=norm or "none"
            )
        except MisfitError as misfit:
            raise FaceplugError(f"{misfit} {self._what_fits(misfit)}") from None
        return chain.set(settings or {})

    def describe(self, pipeline: Pipeline) -> dict[str, Any]:
        """The arguments of `pipeline` that rebuild a pipeline, for storing."""
        return pipeline.describe(self.spec)

    def name_of(self, pipeline: Pipeline) -> str:
        """A short name: a recipe's, with what was put in front or changed, or else the steps."""
        recipes = (entry.item for entry in self.entries(Recipe.kind))
        names = (pipeline.relative_to(recipe.pipeline, recipe.name) for recipe in recipes)
        return min([str(pipeline), *filter(None, names)], key=len)

    def _build(self, kind: str, spec: str | C) -> C:
        if not isinstance(spec, str):
            return spec
        name, settings = parse_spec(spec)
        cls: type[C] = self.get(kind, name)
        return build(cls, settings)

    def _names(self, kind: str, wanted: Callable[[Any], bool]) -> str:
        return ", ".join(entry.name for entry in self.entries(kind) if wanted(entry.item))

    def _what_fits(self, misfit: MisfitError) -> str:
        given, step = misfit.given, misfit.step
        assert step is not None
        bridges = self._names(
            FeatureExtractor.kind, lambda e: fits(given, e.takes) and fits(e.gives, step.takes)
        )
        others = self._names(step.kind, lambda item: fits(given, item.takes))
        advice = [f"Put an extractor in front of it: {bridges}."] if bridges else []
        advice += [f"These {step.kind}s take {given}: {others}."] if others else []
        return " ".join(advice) or f"No {step.kind} takes {given}."


def each(specs: Any) -> Sequence[Any]:
    """Lets one spec or component stand for a list of one."""
    return [specs] if isinstance(specs, str | Component | Pipeline) else list(specs)


def _load(name: str, package: str, version: str, load: Callable[[], object]) -> Plugin:
    try:
        with redirect_stdout(sys.stderr):  # a plugin's chatter must not get into --json
            entries = [Entry(_checked(item), package) for item in _provided(load())]
        names = [(entry.kind, entry.name) for entry in entries]
        for kind, twice in {pair for pair in names if names.count(pair) > 1}:
            raise FaceplugError(f"it provides two {kind}s called '{twice}'.")
        if not entries:
            raise FaceplugError("it provides nothing. Are its hooks marked with @hookimpl?")
    except (Exception, SystemExit) as error:
        cause = "" if isinstance(error, FaceplugError) else f"{type(error).__name__}: "
        return Plugin(name, package, version, error=f"{cause}{error}")
    return Plugin(name, package, version, entries)


def _provided(plugin: object) -> Iterator[Any]:
    if _is_a(plugin, (Component, Recipe, Study)):
        yield plugin
        return
    manager = pluggy.PluginManager("faceplug")  # one each, so that a failure stays its own
    manager.add_hookspecs(hookspecs)
    manager.register(plugin)
    for caller in manager.get_hookcallers(plugin) or ():
        if caller.name not in hookspecs.HOOKS:
            raise unknown("hook", caller.name, hookspecs.HOOKS)
    for hook, base in hookspecs.HOOKS.items():
        results = getattr(manager.hook, hook)()
        if hasattr(plugin, hook) and not results:
            raise FaceplugError(f"{hook} must be marked with @hookimpl and return a list.")
        for item in (item for result in results for item in result):
            if not _is_a(item, (base,)):
                raise FaceplugError(f"{hook} gave {item!r}, which is no {base.__name__}.")
            yield item


def _is_a(item: object, bases: tuple[type, ...]) -> bool:
    """Components are provided as classes, recipes and studies as instances."""
    if inspect.isclass(item):
        return issubclass(item, Component) and issubclass(item, bases)
    return isinstance(item, Recipe | Study) and isinstance(item, bases)


def _checked(item: Any) -> Any:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", str(getattr(item, "name", ""))):
        raise FaceplugError(f"{item!r} needs a name of small letters, digits and hyphens.")
    if not isinstance(item, Recipe | Study):
        if missing := sorted(item.__abstractmethods__):
            raise FaceplugError(f"{item.name} must define {', '.join(missing)}.")
        if inspect.get_annotations(item) and "__dataclass_fields__" not in vars(item):
            raise FaceplugError(f"{item.name} needs @dataclass(frozen=True, kw_only=True).")
        item.parameters()
    return item


def _import_file(path: Path) -> object:
    name = re.sub(r"\W", "_", f"faceplug_file_{path.stem}_{zlib.crc32(bytes(path.resolve()))}")
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None or not path.is_file():
        raise FaceplugError(f"{path} is not a Python file.")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    # Bytecode is matched by the file's second and size, and so can outlive a quick edit.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
