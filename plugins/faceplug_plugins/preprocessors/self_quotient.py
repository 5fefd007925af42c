"""The self-quotient image."""

import math
from dataclasses import dataclass

import numpy as np

from faceplug import Array, Preprocessor, param
from faceplug.lazy import cv2, kernel
from faceplug_plugins.imaging import as_grey, each


@dataclass(frozen=True, kw_only=True)
class SelfQuotient(Preprocessor):
    """Divide by a smoothed copy that keeps the edges of shadows, and take the log.

    Each window is split at its mean, and the Gaussian averages only the larger part. The output
    is the mean over the scales.
    """

    name = "self-quotient"
    citation = (
        "H. Wang, S. Z. Li and Y. Wang, Face Recognition under Varying Lighting Conditions Using "
        "Self Quotient Image, IEEE Conference on Automatic Face and Gesture Recognition, 2004."
    )
    sigma: float = param(1.0, "Of the narrowest Gaussian.", low=0.5, high=4, search=(0.5, 2))
    scales: int = param(3, "Gaussians, each twice as wide as the last.", low=1, high=4, search=True)

    def transform(self, images: Array) -> Array:
        sigmas = [self.sigma * 2**scale for scale in range(self.scales)]

        def quotient(image: Array) -> Array:
            ratios = np.prod([(image + 1) / (_light(image, s) + 1) for s in sigmas], axis=0)
            return np.asarray(np.log(ratios) / self.scales)

        return each(quotient, as_grey(images))


def _light(image: Array, sigma: float) -> Array:
    radius = math.ceil(2 * sigma)
    side, level = 2 * radius + 1, image.min()  # without its level, a flat image is exactly 0
    image = image - level
    bell = cv2.getGaussianKernel(side, sigma, cv2.CV_32F)
    padded = cv2.copyMakeBorder(image, radius, radius, radius, radius, cv2.BORDER_REFLECT_101)
    means, blurred = cv2.blur(image, (side, side)), cv2.sepFilter2D(image, -1, bell, bell)
    return np.asarray(_larger_part(padded, means, blurred, bell * bell.T) + level)


@kernel(fastmath={"contract"})
def _larger_part(padded: Array, means: Array, blurred: Array, weights: Array) -> Array:
    """The weighted mean of the pixels above each window's mean, or of the others if more."""
    (height, width), side = means.shape, len(weights)
    result = np.empty_like(means)
    count, mass, total = np.empty(width, "f4"), np.empty(width, "f4"), np.empty(width, "f4")
    for y in range(height):
        mean = means[y]
        count[:] = mass[:] = total[:] = 0
        for down in range(side):
            for across in range(side):
                row, weight = padded[y + down, across:], weights[down, across]
                for x in range(width):
                    above = np.float32(row[x] > mean[x])
                    count[x] += above
                    mass[x] += above * weight
                    total[x] += above * weight * row[x]
        for x in range(width):
            if 2 * count[x] > side * side:
                result[y, x] = total[x] / mass[x]
            else:  # the weights sum to 1, so the other part is what is left of the plain blur
                result[y, x] = max(blurred[y, x] - total[x], 0) / (1 - mass[x])
    return result
