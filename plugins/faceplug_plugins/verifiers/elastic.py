"""Elastic matching of blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from faceplug import Array, FaceplugError, Verifier, param
from faceplug_plugins import warping
from faceplug_plugins.imaging import blur, require_size


@dataclass(frozen=True, kw_only=True)
class Elastic(Verifier):
    """Match blocks of the enrolled images to the probe, under the best smooth field of shifts.

    A block is described by the signs of its derivatives, so brightness and contrast do not count.
    Scores run from 0 to 1. Sizes are in pixels, and the defaults suit faces of about 70x90.
    """

    name = "elastic"
    takes = "maps"
    block: int = param(10, "Side of a block.", low=4, high=256, search=(8, 14))
    shift_x: int = param(11, "Farthest sideways shift.", low=0, high=64, search=(3, 15))
    shift_y: int = param(9, "Farthest vertical shift.", low=0, high=64, search=(3, 13))
    stretch: int = param(
        3, "Most that neighbouring columns' shifts may differ.", low=0, high=16, search=(1, 4)
    )
    stiffness: int = param(
        7,
        "Cost of each pixel between neighbours' shifts, where a perfect block earns 256.",
        low=0,
        high=30_000,
        search=(1, 16),
    )
    blur: float = param(1.3, "Sigma of the coarser scale.", low=0.1, high=50, search=(0.8, 2))
    mirror: float = param(
        0.9, "Weight of a match to the mirror image. 0 halves the work.", low=0, high=1
    )
    power: float = param(
        2.0, "Of the mean over a person's images. High values follow the best.", low=1, high=32
    )

    def enroll(self, features: Array) -> Array:
        """The bits of each image and of its mirror image: (count, 2, rows, columns, words)."""
        rows, columns = self._grid(features)
        both = np.stack([features, features[:, :, ::-1]], axis=1).reshape(-1, *features.shape[1:])
        corners = np.ix_(self.block * np.arange(rows), self.block * np.arange(columns))
        # Negated, so that agreeing bits differ: a flat region matches nothing, not even itself.
        bits = [words.transpose(1, 2, 0)[corners] for words in self._describe(-both, 0, 0)]
        return np.reshape(bits, (len(features), 2, rows, columns, warping.WORDS))

    def score(self, models: Sequence[Array], probes: Array) -> Array:
        rows, columns = self._grid(probes)
        shape = rows, columns, warping.WORDS
        if any(model.shape[1:] != (2, *shape) for model in models):
            raise FaceplugError("the probes differ in size from the enrolled images. Add resize.")
        weights = np.array([1, self.mirror] if self.mirror else [1])
        templates = np.concatenate(models)[:, : len(weights)]
        templates = np.ascontiguousarray(templates, np.uint64).reshape(-1, *shape)
        field = 2 * self.shift_y + 1, 2 * self.shift_x + 1, self.stiffness, self.stretch
        totals = [
            warping.match(templates, probe, self.block, *field)
            for probe in self._describe(probes, self.shift_y, self.shift_x)
        ]
        by_image = (np.reshape(totals, (len(probes), -1, len(weights))) * weights).max(axis=2)
        by_image /= rows * columns * warping.PERFECT
        counts = np.array([len(model) for model in models])
        means = np.add.reduceat(by_image**self.power, counts.cumsum() - counts, axis=1) / counts
        scores: Array = means.T ** (1 / self.power)
        return scores

    def _grid(self, images: Array) -> tuple[int, int]:
        require_size(images, self.block)
        rows, columns = (side // self.block for side in images.shape[1:])
        if max(rows, columns) > warping.MOST_BLOCKS:
            raise FaceplugError(
                f"it takes at most {warping.MOST_BLOCKS} blocks each way, and got "
                f"{columns}x{rows}. Add resize, or raise block."
            )
        return rows, columns

    def _describe(self, images: Array, down: int, across: int) -> Iterator[Array]:
        """Each image's bits, from `down` above and `across` left of its first block."""
        top, left = (side % self.block // 2 for side in images.shape[1:])  # centres the grid
        margins = (0, 0), (down + 1, down + 1), (across + 1, across + 1)
        scales = (
            np.ascontiguousarray(np.pad(scale, margins, "edge")[:, top:, left:], np.float32)
            for scale in (images, blur(images, self.blur))
        )
        for sharp, blurred in zip(*scales, strict=True):
            yield warping.describe(sharp, blurred, self.block)
