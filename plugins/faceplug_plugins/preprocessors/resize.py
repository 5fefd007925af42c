"""Bringing images to one size."""

from dataclasses import dataclass

from faceplug import Array, FaceplugError, Preprocessor, param
from faceplug.lazy import cv2
from faceplug_plugins.imaging import each


@dataclass(frozen=True, kw_only=True)
class Resize(Preprocessor):
    """Scale with bicubic interpolation, to a size or by a factor.

    An image that shrinks to less than half is first averaged down to twice the size, because
    four taps alone would alias. Overshoot is clipped to the image's own range.
    """

    name = "resize"
    width: int | None = param(None, "In pixels. Give height too.", low=1, high=2048)
    height: int | None = param(None, "In pixels. Give width too.", low=1, high=2048)
    scale: float | None = param(None, "In place of a size. With neither, 0.5.", low=0.001, high=4)

    def check(self) -> None:
        if (self.width is None) != (self.height is None) or (self.width and self.scale):
            raise FaceplugError("give both width and height, or else scale alone.")

    def transform(self, images: Array) -> Array:
        scaled = (max(1, round(side * (self.scale or 0.5))) for side in images.shape[1:])
        height, width = (self.height, self.width) if self.height and self.width else scaled
        return resize(images, width, height)


def resize(images: Array, width: int, height: int) -> Array:
    """What `Resize` does, for other steps to use."""
    low, high = images.min(axis=(1, 2), keepdims=True), images.max(axis=(1, 2), keepdims=True)
    between = min(images.shape[2], 2 * width), min(images.shape[1], 2 * height)
    if between != images.shape[:0:-1]:
        images = each(
            lambda image: cv2.resize(image, between, interpolation=cv2.INTER_AREA), images
        )
    size = width, height
    result = each(lambda image: cv2.resize(image, size, interpolation=cv2.INTER_CUBIC), images)
    return result.clip(low, high, out=result)
