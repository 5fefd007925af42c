"""The plain data that protocols are made of: a dataset, its samples, and splits of them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceplug.errors import FaceplugError, counted, note

T = TypeVar("T")
K = TypeVar("K")

Array = NDArray[Any]

Eyes = tuple[float, float, float, float]
"""x and y of the person's right eye, which is on the image's left, then of the left eye."""

SYNTHETIC_MARK = ".synthetic"
"""An empty file in a folder of rendered faces, so that results on them are labelled."""

_NUMBER = re.compile(r"(\d{1,30})")
_IMAGE = re.compile(
    r"\.(avif|bmp|gif|hei[cf]|jfif|jp2|jpe?g?|p[bgnp]m|png|tiff?|webp)$", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Sample:
    """One image of one person."""

    id: str
    """Tells the image from all others in a run: for a file, its path within the data folder."""
    subject: str
    source: Path | Array | Callable[[], Array]
    """A file, pixels from 0 to 255, or a picklable function that gives them."""
    template: str | None = None
    """Samples that share it make one model or one probe. By default enrollment images are
    grouped by person, and each probe stands alone."""
    eyes: Eyes | None = None
    conditions: Mapping[str, str] = field(default_factory=dict)
    """What results can be broken down by. `azimuth` and `elevation` are the light's, in degrees."""

    @cached_property
    def origin(self) -> str:
        """The file, or else the id: what is the same wherever the same image is listed."""
        return str(self.source) if isinstance(self.source, Path) else self.id


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    """Who is enrolled, who is tested, and what may be trained on.

    Splits that share a name are folds: each is run by itself, and their scores are pooled.
    The split named `dev` sets the threshold for the others.
    """

    name: str = "all"
    train: Sequence[Sample] = ()
    enroll: Sequence[Sample]
    probes: Sequence[Sample]
    trials: Sequence[tuple[str, str]] | None = None
    """The pairs of model and probe to score, by template or its default. None scores all."""
    leave_one_out: bool = False
    """Probes are also in `train` and `enroll`, and each is taken out of both for its own trials.
    Otherwise an image in both roles is an error."""
    two_way: bool = False
    """Also report the HTER of `dev` at this split's threshold, and the mean of both ways."""
    cohort_models: Sequence[Sample] | None = None
    """Enrollment for T normalisation. None draws it from `train`."""
    cohort_probes: Sequence[Sample] | None = None
    """Probes for Z normalisation. None draws them from `train`."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """What the user brought: a folder, images in memory, or nothing."""

    path: Path | None = None
    given: Sequence[Sample] | None = None
    eyes: Path | None = None
    """A tree of eye positions, parallel to the images, for those with none beside them."""

    @classmethod
    def from_arrays(
        cls,
        images: Iterable[ArrayLike | os.PathLike[str]],
        subjects: Iterable[object],
        eyes: Iterable[Eyes] | None = None,
    ) -> Self:
        """Grey or RGB images from 0 to 255, or their files, with the person in each."""
        arrays = [Path(i) if isinstance(i, str | os.PathLike) else np.asarray(i) for i in images]
        names = [str(subject) for subject in subjects]
        points: Sequence[Eyes | None] = (
            [None] * len(arrays) if eyes is None else [_floats(own) for own in eyes]
        )
        for what, values in (("subject", names), ("eye position", points)):
            if len(values) != len(arrays):
                raise FaceplugError(
                    f"{counted(len(arrays), 'image')} came with {counted(len(values), what)}."
                )
        rows = enumerate(zip(names, arrays, points, strict=True))
        return cls(given=[Sample(f"{s}/{n}", s, image, eyes=at) for n, (s, image, at) in rows])

    @property
    def root(self) -> Path:
        """The data folder, for a protocol that cannot do without one."""
        if self.path is None:
            raise FaceplugError("This protocol reads a data folder. Name one.")
        if not self.path.is_dir():
            problem = "is not a folder" if self.path.exists() else "does not exist"
            raise FaceplugError(f"The data folder {self.path} {problem}.")
        return self.path.absolute()

    @property
    def synthetic(self) -> bool:
        """Whether the folder is marked as holding rendered faces."""
        return self.path is not None and (self.path / SYNTHETIC_MARK).is_file()

    def files(self) -> list[str]:
        """The path of every file in the folder that is not hidden, in natural order."""
        return list(_walk(str(self.root), "", ()))

    def samples(self, pattern: str | None = None) -> list[Sample]:
        """The images in memory, or else those at `<person>/<image>` or matching `pattern`.

        In a pattern such as `{subject}_{light}.*`, any further field becomes a condition.
        """
        if self.given is not None:
            return list(self.given)
        root, layout = self.root, _compile(pattern or "{subject}/**")
        found, others = [], []
        for name in self.files():
            match = layout.fullmatch(name) or layout.fullmatch(name.rpartition("/")[2])
            if match and (is_image(name) or (pattern and not name.endswith((".pos", ".json")))):
                fields = match.groupdict()
                found.append(Sample(name, fields.pop("subject"), root / name, conditions=fields))
            elif pattern and is_image(name):
                raise FaceplugError(f"{root / name} does not match the pattern '{pattern}'.")
            else:
                others.append(name)
        if not found:
            raise FaceplugError(
                f"No images found as {root / (pattern or '<person>/<image>')}. If the file names "
                "tell the people, give a pattern: folder-loo:pattern={subject}.* as the protocol, "
                "or --pattern to a gallery."
            )
        if not pattern:
            _check_depth(found)
        if strays := list(filter(is_image, others)):
            note(f"Passed over {counted(len(strays), 'image')} in no person's folder: {strays[0]}")
        note_passed_over([name for name in others if not is_image(name)])
        return found


def is_image(name: str) -> bool:
    """Whether a file name ends as an image's does."""
    return _IMAGE.search(name) is not None


def note_passed_over(names: Sequence[str]) -> None:
    """Tell the user which files of the folder are neither samples nor their eye positions."""
    if names := [name for name in names if not name.lower().endswith(".pos")]:
        endings = Counter(Path(name).suffix or Path(name).name for name in names)
        kinds = ", ".join(f"{count} {ending}" for ending, count in endings.most_common(5))
        summary = names[0] if len(names) == 1 else kinds + ", ..." * (len(endings) > 5)
        note(f"Passed over {counted(len(names), 'other file')}: {summary}")


def checked_seed(seed: int) -> int:
    """A seed that NumPy and Optuna both take."""
    if not 0 <= seed < 2**32:
        raise FaceplugError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    return seed


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """The items that share each key, in the order given."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_subject(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    """Each person's samples, in the order given."""
    return grouped(samples, lambda sample: sample.subject)


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most `most` of the items, evenly spaced."""
    count = min(most, len(items))
    return [items[(2 * place + 1) * len(items) // (2 * count)] for place in range(count)]


def natural_key(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts `2.pgm` before `10.pgm`."""
    parts: list[Any] = _NUMBER.split(text.casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts, text


def _check_depth(samples: Sequence[Sample]) -> None:
    nested = [sample for sample in samples if sample.id.count("/") > 1]
    if len(nested) == len(samples):
        raise FaceplugError(
            f"All images lie deeper than <person>/<image>, as {nested[0].id} does. Name the folder "
            "that holds the people, or give a pattern such as {subject}/** or */{subject}/*"
        )
    if nested:
        note(f"Subfolders count as their person's: {nested[0].id} shows {nested[0].subject}.")


def _floats(eyes: ArrayLike) -> Eyes:
    if len(values := np.ravel(eyes).astype(float).tolist()) != 4:
        raise FaceplugError(f"Eye positions are four numbers, and {values} are not.")
    right_x, right_y, left_x, left_y = values
    return right_x, right_y, left_x, left_y


def _walk(folder: str, prefix: str, parents: tuple[str, ...]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in parents:  # a link back up the tree
        return
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith((".", "__MACOSX"))]
    for entry in sorted(visible, key=lambda entry: natural_key(entry.name)):
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", (*parents, real))
        else:
            yield prefix + entry.name


def _compile(pattern: str) -> re.Pattern[str]:
    fields = re.findall(r"\{([A-Za-z_]\w*)\}", pattern)
    if "subject" not in fields or len(set(fields)) < len(fields):
        raise FaceplugError(f"The pattern '{pattern}' needs {{subject}}, and no field twice.")
    wildcards = {"**": ".*", "*": "[^/]*", "?": "[^/]"}
    wildcards |= {f"{{{name}}}": f"(?P<{name}>[^/]+?)" for name in fields}
    pieces = re.split(r"(\{\w+\}|\*\*|\*|\?)", pattern)
    expression = "".join(wildcards.get(piece, re.escape(piece)) for piece in pieces)
    return re.compile(expression, re.IGNORECASE | re.DOTALL)
