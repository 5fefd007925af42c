"""The hooks that a plugin may implement. Each returns what the plugin provides of one kind."""

from collections.abc import Iterable

import pluggy

from faceplug.components import FeatureExtractor, Preprocessor, Protocol, Verifier
from faceplug.recipes import Recipe, Study

hookspec = pluggy.HookspecMarker("faceplug")
hookimpl = pluggy.HookimplMarker("faceplug")


@hookspec
def faceplug_preprocessors() -> Iterable[type[Preprocessor]]:
    """Classes that map images to images."""
    return ()


@hookspec
def faceplug_feature_extractors() -> Iterable[type[FeatureExtractor]]:
    """Classes that map images to features."""
    return ()


@hookspec
def faceplug_verifiers() -> Iterable[type[Verifier]]:
    """Classes that enroll people and score probes."""
    return ()


@hookspec
def faceplug_protocols() -> Iterable[type[Protocol]]:
    """Classes that split a dataset."""
    return ()


@hookspec
def faceplug_recipes() -> Iterable[Recipe]:
    """Named pipelines."""
    return ()


@hookspec
def faceplug_studies() -> Iterable[Study]:
    """Grids of pipelines and protocols, with a paper's figures."""
    return ()


HOOKS: dict[str, type[Preprocessor | FeatureExtractor | Verifier | Protocol | Recipe | Study]] = {
    "faceplug_preprocessors": Preprocessor,
    "faceplug_feature_extractors": FeatureExtractor,
    "faceplug_verifiers": Verifier,
    "faceplug_protocols": Protocol,
    "faceplug_recipes": Recipe,
    "faceplug_studies": Study,
}
