"""Local contrast normalisation."""

from dataclasses import dataclass

import numpy as np

from faceplug import Array, FaceplugError, Preprocessor, param
from faceplug.lazy import cv2
from faceplug_plugins.imaging import as_grey, each

# A tenth of a percent of contrast: without it, a flat region's rounding errors would be amplified.
_FLOOR = 1e-3


@dataclass(frozen=True, kw_only=True)
class LocalContrast(Preprocessor):
    """Keep the fine detail of the logarithm, at the same strength everywhere.

    The logarithm turns light from a factor into a term, a difference of Gaussians removes that
    term where it is smooth, and dividing by the local RMS evens out what remains, such as the
    edges of shadows. The output is signed, with an RMS of about 1.
    """

    name = "local-contrast"
    offset: float = param(
        0.5, "Grey levels added before the logarithm.", low=0.01, high=255, search=(0.3, 10)
    )
    inner: float = param(
        0.6, "Sigma of the narrow Gaussian, in pixels.", low=0.1, high=50, search=(0.5, 0.8)
    )
    outer: float = param(
        0.9, "Sigma of the wide Gaussian, in pixels.", low=0.1, high=50, search=(0.85, 3)
    )
    window: float = param(
        5.0, "Sigma of the window for the RMS, in pixels.", low=0.1, high=50, search=(1.5, 8)
    )

    def check(self) -> None:
        if self.inner >= self.outer:
            raise FaceplugError(f"inner ({self.inner:g}) must be below outer ({self.outer:g}).")

    def transform(self, images: Array) -> Array:
        return each(self._normalise, as_grey(images))

    def _normalise(self, image: Array) -> Array:
        logs = np.log(image + self.offset)
        logs -= logs[0, 0]  # so that a blank image gives exactly zero
        detail: Array = cv2.GaussianBlur(logs, (0, 0), self.inner)
        detail -= cv2.GaussianBlur(logs, (0, 0), self.outer)
        detail /= np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), self.window) + _FLOOR**2)
        return detail
