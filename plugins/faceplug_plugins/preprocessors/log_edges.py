"""Edges by the Laplacian of a Gaussian."""

from dataclasses import dataclass
from typing import Literal

from faceplug import Array, Preprocessor, param
from faceplug.lazy import cv2
from faceplug_plugins.imaging import each
from faceplug_plugins.papers import PLICHOSKI


@dataclass(frozen=True, kw_only=True)
class LogEdges(Preprocessor):
    """Smooth with a Gaussian, then take the signed Laplacian."""

    name = "log-edges"
    citation = PLICHOSKI
    size: Literal[3, 5, 7] = param(3, "Side of both kernels, in pixels.", search=True)

    def transform(self, images: Array) -> Array:
        def edges(image: Array) -> Array:
            smooth = cv2.GaussianBlur(image, (self.size, self.size), 0)
            return cv2.Laplacian(smooth, cv2.CV_32F, ksize=self.size)

        return each(edges, images)
