"""Histogram equalisation."""

from dataclasses import dataclass

import numpy as np

from faceplug import Array, Preprocessor
from faceplug_plugins.imaging import equalise


@dataclass(frozen=True, kw_only=True)
class Heq(Preprocessor):
    """Equalise the histogram, so that the levels from 0 to 255 are about equally common.

    The 256 bins span each image's own range, so the input may have any scale or sign.
    An 8-bit image comes out as from OpenCV's `equalizeHist`.
    """

    name = "heq"

    def transform(self, images: Array) -> Array:
        low, high = images.min(axis=(1, 2), keepdims=True), images.max(axis=(1, 2), keepdims=True)
        # A flat image that a filter left with rounding errors has no contrast to spread.
        flat = high - low <= 1e-5 * np.abs(high)
        stretched = (images - low) / np.where(flat, 1, high - low) * 255
        return equalise(np.where(flat, high, stretched))
