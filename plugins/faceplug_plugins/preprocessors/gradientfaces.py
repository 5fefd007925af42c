"""Gradientfaces."""

import math
from dataclasses import dataclass

import numpy as np

from faceplug import Array, Preprocessor, param
from faceplug.lazy import cv2
from faceplug_plugins.imaging import each


@dataclass(frozen=True, kw_only=True)
class Gradientfaces(Preprocessor):
    """Keep only the direction of the gradient, from -pi to pi.

    Directions wrap round, so compare them with knn:metric=angle.
    """

    name = "gradientfaces"
    citation = (
        "T. Zhang, Y. Y. Tang, B. Fang, Z. Shang and X. Liu, Face Recognition Under Varying "
        "Illumination Using Gradientfaces, IEEE Transactions on Image Processing 18(11), 2009."
    )
    sigma: float = param(0.75, "Of the Gaussian derivative.", low=0.2, high=32, search=(0.3, 2))

    def transform(self, images: Array) -> Array:
        radius = math.floor(4 * self.sigma + 0.5)
        steps = np.arange(-radius, radius + 1, dtype=np.float32)
        bell = np.exp(-0.5 * (steps / self.sigma) ** 2)
        slope = steps * bell
        rounding = 2e-7 * bell.sum() * np.abs(slope).sum()

        def direction(image: Array) -> Array:
            down = cv2.sepFilter2D(image, -1, bell, slope)
            across = cv2.sepFilter2D(image, -1, slope, bell)
            # Where the image is flat, as in a highlight, rounding errors must not pick a direction.
            least = rounding * cv2.norm(image, cv2.NORM_INF)
            for part in down, across:
                part -= part.clip(-least, least)
            return np.asarray(np.arctan2(down, across))

        return each(direction, images)
