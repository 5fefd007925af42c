"""Histograms of local binary and ternary patterns over a grid of cells."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from faceplug import Array, FaceplugError, FeatureExtractor, param
from faceplug.lazy import kernel
from faceplug_plugins.lbp import Neighbourhood, lbp_codes

AHONEN = (
    "T. Ahonen, A. Hadid and M. Pietikäinen, Face Description with Local Binary Patterns: "
    "Application to Face Recognition, IEEE TPAMI 28(12), 2006."
)

_LONGEST = 2**17


@dataclass(frozen=True, kw_only=True)
class LbpHistogram(Neighbourhood, FeatureExtractor):
    """Count the local binary patterns in each cell of a grid. Compare with knn:metric=chi-square.

    `uniform` gives a bin to each code with at most two changes of bit round the circle, and one
    to all others. `ternary` (Tan and Triggs, 2010) has two such histograms: of the neighbours
    that are brighter by `threshold`, and of those that are darker. Each histogram sums to 1.
    """

    name = "lbp-histogram"
    citation = AHONEN
    codes: Literal["all", "uniform", "ternary"] = param("uniform", "What is counted.", search=True)
    rows: int = param(7, "Cells down.", low=1, high=64, search=(4, 14))
    columns: int = param(7, "Cells across.", low=1, high=64, search=(4, 14))
    threshold: float = param(
        5.0, "For ternary codes: 5 suits grey levels, 0.1 tan-triggs.", low=1e-6, high=255
    )

    def check(self) -> None:
        super().check()
        bins = (int(self._bins().max()) + 1) * (2 if self.codes == "ternary" else 1)
        if (length := self.rows * self.columns * bins) > _LONGEST:
            raise FaceplugError(
                f"it would give {length:,} numbers an image, and the most is {_LONGEST:,}. "
                "Use fewer points or cells, or codes=uniform."
            )

    def transform(self, images: Array) -> Array:
        if self.codes != "ternary":
            return self._histograms(images, 0)
        return np.hstack([self._histograms(side, self.threshold) for side in (images, -images)])

    def _bins(self) -> Array:
        """The bin of each code."""
        return np.arange(2**self.points) if self.codes == "all" else _uniform_bins(self.points)

    def _histograms(self, images: Array, margin: float) -> Array:
        codes = lbp_codes(images, self.points, self.radius, self.shape, margin)
        count, height, width = codes.shape
        if height < self.rows or width < self.columns:
            raise FaceplugError(
                f"{width}x{height} codes cannot fill {self.columns}x{self.rows} cells. "
                "Use fewer cells, or larger images."
            )
        bins = self._bins()
        counts = np.zeros((count, self.rows, self.columns, bins.max() + 1), np.float32)
        _count(codes, bins.astype(np.uint16), counts)
        counts /= counts.sum(axis=3, keepdims=True)
        return counts.reshape(count, -1)


@functools.cache
def _uniform_bins(points: int) -> Array:
    """The uniform codes take the first bins, in order. All the others share the last."""
    codes = np.arange(2**points)
    turned = codes >> 1 | (codes & 1) << (points - 1)
    uniform = np.bitwise_count(codes ^ turned) <= 2
    return np.asarray(np.where(uniform, uniform.cumsum() - 1, uniform.sum()))


@kernel()
def _count(codes: Array, bins: Array, counts: Array) -> None:
    """Add each code to its cell. The cells differ in size by at most a pixel."""
    (_, height, width), (_, rows, columns, length) = codes.shape, counts.shape
    starts = (np.arange(width) * columns // width * length).astype(np.uint32)
    for number in range(len(codes)):
        for y in range(height):
            line, cells = codes[number, y], counts[number, y * rows // height].reshape(-1)
            for x in range(width):
                cells[starts[x] + bins[np.uint32(line[x])]] += np.float32(1)
