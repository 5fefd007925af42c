"""Local binary patterns, as a preprocessor and as an extractor."""

import functools
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from faceplug import Array, FaceplugError, FeatureExtractor, Preprocessor, param
from faceplug.components import Component
from faceplug.lazy import kernel
from faceplug_plugins.imaging import require_size

OJALA = (
    "T. Ojala, M. Pietikäinen and T. Mäenpää, Multiresolution Gray-Scale and Rotation Invariant "
    "Texture Classification with Local Binary Patterns, IEEE TPAMI 24(7), 2002."
)

Shape = Literal["circle", "square"]


@dataclass(frozen=True, kw_only=True)
class Neighbourhood(Component):
    """The parameters that every use of local binary patterns has."""

    citation = OJALA
    points: int = param(8, "Neighbours; the square has 8.", low=2, high=16)
    radius: float = param(2.0, "Distance of the neighbours.", low=1, high=16, search=(1, 4))
    shape: Shape = param("circle", "Where the neighbours lie.", search=True)

    def check(self) -> None:
        if self.shape == "square" and self.points != 8:
            raise FaceplugError("the square has 8 points. Add shape=circle for another number.")

    def transform(self, images: Array) -> Array:
        return lbp_codes(images, self.points, self.radius, self.shape)


@dataclass(frozen=True, kw_only=True)
class LbpImage(Neighbourhood, Preprocessor):
    """Replace each pixel by its local binary pattern: by default 8 points at radius 2.

    Bit 0 is the neighbour on the right, and the bits run anticlockwise. A tie counts as 1.
    The border, where neighbours are missing, is cropped.
    """

    name = "lbp"


@dataclass(frozen=True, kw_only=True)
class LbpCodes(Neighbourhood, FeatureExtractor):
    """Take each pixel's local binary pattern as a number: by default on the square 3x3."""

    name = "lbp"
    gives = "maps"
    radius: float = param(1.0, "Distance of the neighbours.", low=1, high=16, search=(1, 4))
    shape: Shape = param("square", "Where the neighbours lie.", search=True)


def lbp_codes(
    images: Array, points: int, radius: float, shape: Shape = "circle", margin: float = 0.0
) -> Array:
    """The codes inside the border. A bit is set where neighbour - centre >= margin."""
    border = math.ceil(radius)
    require_size(images, 2 * border + 1)
    count, height, width = images.shape
    codes = np.empty((count, height - 2 * border, width - 2 * border), np.float32)
    offsets, weights = _taps(points, radius, shape, width)
    pixels = np.ascontiguousarray(images, np.float32).reshape(count, -1)
    _compare(pixels, offsets, weights, np.float32(margin), border, codes)
    return codes


@functools.lru_cache(maxsize=64)
def _taps(points: int, radius: float, shape: Shape, width: int) -> tuple[Array, Array]:
    """For each neighbour, the four pixels around it as flat offsets, and their bilinear weights."""
    angles = 2 * np.pi * np.arange(points) / points
    places = np.stack([-np.sin(angles), np.cos(angles)])
    places = np.round(radius * (np.rint(places) if shape == "square" else places), 9)
    (top, left), (bottom, right), (down, across) = np.floor(places), np.ceil(places), places % 1
    offsets = [row * width + column for row in (top, bottom) for column in (left, right)]
    weights = [row * column for row in (1 - down, down) for column in (1 - across, across)]
    return np.stack(offsets, 1).astype(np.intp), np.stack(weights, 1).astype(np.float32)


@kernel()
def _compare(
    pixels: Array, offsets: Array, weights: Array, margin: np.float32, border: int, codes: Array
) -> None:
    _, height, inner = codes.shape
    width = inner + 2 * border
    # One long run from the first inner pixel to the last vectorises better than short rows.
    start, length = border * width + border, (height - 1) * width + inner
    run = np.empty(length, np.int32)
    for number in range(len(pixels)):
        image = pixels[number]
        centre = image[start:]
        run[:] = 0
        for point in range(len(offsets)):
            bit, off = np.int32(1 << point), np.int32(0)
            a, b = image[start + offsets[point, 0] :], image[start + offsets[point, 1] :]
            c, d = image[start + offsets[point, 2] :], image[start + offsets[point, 3] :]
            wa, wb, wc, wd = weights[point]
            if wa == 1:
                for i in range(length):
                    run[i] |= bit if a[i] - centre[i] >= margin else off
                continue
            for i in range(length):
                x = centre[i]  # interpolating differences keeps a tie exactly zero
                rise = (wa * (a[i] - x) + wd * (d[i] - x)) + (wb * (b[i] - x) + wc * (c[i] - x))
                run[i] |= bit if rise >= margin else off
        for y in range(height):
            row, source = codes[number, y], run[y * width :]
            for i in range(inner):
                row[i] = source[i]
