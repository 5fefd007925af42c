"""Elastic matching of blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceplug import Array, FaceplugError, Verifier, param
from faceplug.lazy import cv2
from faceplug_plugins import warping
from faceplug_plugins.imaging import require_size


@dataclass(frozen=True, kw_only=True)
class Elastic(Verifier):
    """Match blocks of the enrolled images to the probe, under the best smooth field of shifts.

    A block is described by the signs of its derivatives, so brightness and contrast do not count.
    An image is matched where it lies, and where a coarse search moves it, and the better counts.
    Scores run from 0 to 1. Sizes are in pixels, and the defaults suit faces of about 70x90.
    """

    name = "elastic"
    takes = "maps"
    least_spread = 0.2
    block: int = param(10, "Side of a block.", low=5, high=256, search=(8, 14))
    shift_x: int = param(10, "Farthest sideways shift to search.", low=0, high=64, search=(2, 14))
    shift_y: int = param(8, "Farthest vertical shift to search.", low=0, high=64, search=(2, 12))
    stiffness: int = param(
        6,
        "Cost of each pixel between neighbours' shifts, where a perfect block earns 256.",
        low=0,
        high=10_000,
        search=(1, 16),
    )
    blur: float = param(1.4, "Sigma of the coarser scale.", low=0.1, high=50, search=(0.8, 2))
    moved: float = param(
        0.85, "Weight of a match that the search had to move.", low=0, high=1, search=(0.6, 1)
    )
    mirror: float = param(
        0.9, "Further weight of a match to the mirror image. 0 saves time.", low=0, high=1
    )
    power: float = param(
        2.0, "Of the mean over a person's images. High values follow the best.", low=1, high=32
    )

    def enroll(self, features: Array) -> Array:
        """The bits of each image and of its mirror image: (count, 2, rows, columns, words).

        The blocks lie in the mesh's order, and `rows` and `columns` record the image's size.
        """
        grid = self._grid(features)
        y, x = warping.mesh(*grid, self.block, 0, 0).corners.T
        # Negated, so that agreeing bits differ: a flat region matches nothing, not even itself.
        views = (view for image in -features for view in (image, image[:, ::-1]))
        bits = [self._describe(view, 0, 0)[y, x] for view in views]
        return np.reshape(bits, (len(features), 2, *grid, warping.WORDS))

    def score(self, models: Sequence[Array], probes: Array) -> Array:
        grid, shifts = self._grid(probes), (self.shift_y, self.shift_x)
        shape, blocks = (2, *grid, warping.WORDS), grid[0] * grid[1]
        if any(model.shape[1:] != shape for model in models):
            raise FaceplugError("the probes differ in size from the enrolled images. Add resize.")
        images = np.ascontiguousarray(np.concatenate(models), np.uint64)
        images = images.reshape(-1, 2, blocks, warping.WORDS)
        mesh = warping.mesh(*grid, self.block, *shifts)
        weights = np.array([1.0, self.mirror] if self.mirror else [1.0])
        totals = [
            warping.match(images, weights, self.moved, bits, mesh, self.stiffness)
            for bits in (self._describe(probe, *shifts) for probe in probes)
        ]
        by_image = np.array(totals) / (blocks * warping.PERFECT)
        counts = np.array([len(model) for model in models])
        means = np.add.reduceat(by_image**self.power, counts.cumsum() - counts, axis=1) / counts
        scores: Array = means.T ** (1 / self.power)
        return scores

    def _grid(self, images: Array) -> tuple[int, int]:
        require_size(images, self.block)
        rows, columns = (side // self.block for side in images.shape[1:])
        if rows * columns > warping.MOST_BLOCKS:
            raise FaceplugError(
                f"it takes at most {warping.MOST_BLOCKS} blocks, and got {columns}x{rows}. "
                "Add resize, or raise block."
            )
        return rows, columns

    def _describe(self, image: Array, down: int, across: int) -> Array:
        """The bits at every position that these shifts, and a pixel more, can reach."""
        top, left = (side % self.block // 2 for side in image.shape)  # centres the grid
        margins = down + 2, down + 2, across + 2, across + 2
        scales = cv2.GaussianBlur(image, (0, 0), self.blur), image
        padded = (cv2.copyMakeBorder(scale, *margins, cv2.BORDER_REPLICATE) for scale in scales)
        blurred, sharp = (np.ascontiguousarray(own[top:, left:], np.float32) for own in padded)
        return warping.describe(blurred, sharp, self.block)
