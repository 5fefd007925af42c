"""The four kinds of component. Each is a frozen, keyword-only dataclass."""

import dataclasses
import inspect
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

import numpy as np

from faceplug.data import Array, Dataset, Split
from faceplug.errors import blame
from faceplug.parameters import Parameter, parameters_of

Form = Literal["maps", "vectors", "blocks"]
"""The shape of a float32 batch. Maps, images among them, are (count, height, width); vectors are
(count, length); blocks are (count, strips, blocks in a strip, coefficients)."""

IMPORTED_AT = time.time()
"""A source file that changed after this may differ from the components in memory."""

State = Mapping[str, Array]
"""What `fit` learned: named arrays of numbers."""


@dataclass(frozen=True, kw_only=True)
class Component(ABC):
    """Something that a spec can name. Its fields are its parameters."""

    kind: ClassVar[str]
    name: ClassVar[str]
    citation: ClassVar[str] = ""

    def __post_init__(self) -> None:
        with blame(self.name):
            for key, parameter in self.parameters().items():
                object.__setattr__(self, key, parameter.parse(getattr(self, key)))
            self.check()

    def check(self) -> None:  # noqa: B027
        """Raise FaceplugError if parameters that are each within bounds do not go together."""

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        """The parameters with their types, defaults, help and bounds."""
        return parameters_of(cls)

    @classmethod
    def description(cls) -> str:
        """The docstring. Its first line is the summary."""
        return inspect.cleandoc(cls.__doc__ or "")


@dataclass(frozen=True, kw_only=True)
class Preprocessor(Component):
    """Maps grey images to grey images. Loaded images span 0 to 255; other steps' need not."""

    kind = "preprocessor"
    takes: ClassVar[Form] = "maps"
    gives: ClassVar[Form] = "maps"
    eyes: ClassVar[Literal["follows", "reads", "finds"]] = "follows"
    """Whether the step needs annotated eye positions, or finds them itself."""

    @abstractmethod
    def transform(self, images: Array) -> Array:
        """Transform each image by itself. Raise AcquisitionError if one cannot be used."""

    def transform_faces(self, images: Array, eyes: Array) -> tuple[Array, Array]:
        """`transform`, for a step that reads or moves the eyes: (count, 2, 2), NaN if unknown.

        The right eye comes first, as x and y. By default the eyes stretch with the image.
        """
        result = self.transform(images)
        stretch = np.divide(np.shape(result)[:-3:-1], images.shape[:-3:-1])
        return result, (eyes + 0.5) * stretch - 0.5


@dataclass(frozen=True, kw_only=True)
class Trainable(Component):
    """A component that may learn from the training set. It does so if it overrides `fit`."""

    takes: ClassVar[Form]
    state: State = field(default_factory=dict, repr=False, compare=False)

    def fit(self, features: Array, subjects: Array, seed: int) -> State:
        """Learn from a batch, given each row's person as a number from 0 up.

        The runner hands the result back as `self.state`.
        """
        return {}

    @property
    def learns(self) -> bool:
        return type(self).fit is not Trainable.fit

    def with_state(self, state: State) -> Self:
        """A fitted copy."""
        return dataclasses.replace(self, state=state)


@dataclass(frozen=True, kw_only=True)
class FeatureExtractor(Trainable):
    """Maps a batch to maps, vectors or blocks. If it takes vectors, maps are flattened for it."""

    kind = "extractor"
    takes: ClassVar[Form] = "maps"
    gives: ClassVar[Form] = "vectors"

    @abstractmethod
    def transform(self, batch: Array) -> Array:
        """Transform each row by itself."""


@dataclass(frozen=True, kw_only=True)
class Verifier(Trainable):
    """Makes a model of each person and scores probes against it. Higher means "same person"."""

    kind = "verifier"
    takes: ClassVar[Form] = "vectors"
    least_spread: ClassVar[float] = 0
    """A floor under T normalisation's deviation, as a share of the cohort's mean score. It suits
    scores on which 0 means no likeness, and keeps noise and small cohorts from being magnified."""

    def enroll(self, features: Array) -> Array:
        """One person's model, from a batch of their features. By default, the batch itself."""
        return features

    @abstractmethod
    def score(self, models: Sequence[Array], probes: Array) -> Array:
        """The (models, probes) matrix. A score depends on its own model and probe alone.

        The runner cuts a large or sparse list of trials into small dense tiles.
        """


@dataclass(frozen=True, kw_only=True)
class Protocol(Component):
    """Turns a dataset into named splits. It lists samples and computes nothing."""

    kind = "protocol"
    synthetic: ClassVar[bool] = False
    """The faces are rendered, and results are labelled so."""

    @abstractmethod
    def splits(self, data: Dataset, seed: int) -> Iterable[Split]:
        """The splits, the same for the same seed."""

    def recognises(self, data: Dataset) -> bool:
        """Whether `data` looks like this protocol's database. Studies choose their tables by it."""
        return True


Transformer = Preprocessor | FeatureExtractor
Step = Preprocessor | FeatureExtractor | Verifier
