"""Histogram equalisation."""

from dataclasses import dataclass

import numpy as np

from faceplug import Array, Preprocessor
from faceplug.lazy import cv2
from faceplug_plugins.imaging import each


@dataclass(frozen=True, kw_only=True)
class Heq(Preprocessor):
    """Equalise the histogram, so that the levels from 0 to 255 are about equally common.

    The 256 bins span each image's own range, so the input may have any scale or sign.
    An 8-bit image comes out as from OpenCV's `equalizeHist`.
    """

    name = "heq"

    def transform(self, images: Array) -> Array:
        return each(_equalised, images)


def _equalised(image: Array) -> Array:
    low, high, *_ = cv2.minMaxLoc(image)
    if high - low <= 1e-5 * abs(high):  # flat but for a filter's rounding errors
        return np.full_like(image, min(max(round(high), 0), 255))
    gain = 255 / (high - low)
    return cv2.equalizeHist(cv2.convertScaleAbs(image, None, gain, -gain * low))
