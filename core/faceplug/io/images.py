"""The one image loader."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from faceplug.data import Array, Sample
from faceplug.errors import FaceplugError
from faceplug.lazy import Image, lazy_import

ImageOps = lazy_import("PIL.ImageOps")

MAX_PIXELS = 80_000_000

_ORIENTATION = 0x0112  # the EXIF tag
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Pillow also opens EPS, by running Ghostscript on it. That is not for other people's files.
_FORMATS = ("PPM", "JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000", "AVIF", "HEIF")


def load(sample: Sample) -> Array:
    """A sample's grey pixels, from 0 to 255."""
    if isinstance(sample.source, Path):
        return read_image(sample.source)
    return _grey(sample.source() if callable(sample.source) else sample.source, sample.id)


def read_image(path: Path) -> Array:
    """A file's grey pixels, upright and from 0 to 255. Its content decides the format."""
    with _opened(path) as image:
        return _decode(image)


def size_of(sample: Sample) -> tuple[int, int]:
    """The width and height of the upright image. Of a file, the header is enough."""
    if not isinstance(sample.source, Path):
        height, width = load(sample).shape
        return width, height
    with _opened(sample.source) as image:
        sideways = image.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
        return (image.height, image.width) if sideways else (image.width, image.height)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with open(path, "rb") as file:
            image = _open(file)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
        return
    except Image.UnidentifiedImageError:
        cause = "it is not in a known image format."
    except Image.DecompressionBombError:
        cause = f"it has more than {MAX_PIXELS:,} pixels."
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", None) or str(error)
    raise FaceplugError(f"Cannot read the image {path}: {cause}")


def _open(file: Any) -> Any:
    with suppress(Image.UnidentifiedImageError):
        Image.preinit()
        return Image.open(file, formats=_FORMATS[:5])
    file.seek(4)
    if file.read(8) in (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1"):
        try:
            importlib.import_module("pillow_heif").register_heif_opener()
        except ImportError:
            raise ValueError("HEIC needs the heic extra: pip install pillow-heif") from None
    Image.init()
    return Image.open(file, formats=[name for name in _FORMATS if name in Image.OPEN])


def _decode(image: Any) -> Array:
    image.draft("L", None)  # a JPEG then skips its colour channels
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "F":
        return _grey(np.asarray(image), "its content")
    if image.mode.startswith("I"):  # Pillow has stretched a PGM's maxval to 16 bits
        return _grey(np.rint(np.asarray(image) / np.float32(257)), "its content")
    return np.asarray(image if image.mode == "L" else image.convert("L"))


def _grey(image: Array, name: str) -> Array:
    image = np.asarray(image)
    if image.dtype.kind not in "uif" or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise FaceplugError(f"{name} is no grey or RGB image: {image.dtype} of {image.shape}.")
    if image.ndim < 2 or not 0 < image.shape[0] * image.shape[1] <= MAX_PIXELS:
        raise FaceplugError(
            f"{name} has the shape {image.shape}. An image has a height and a width, "
            f"and at most {MAX_PIXELS:,} pixels."
        )
    darkest, brightest = image.min(), image.max()
    if not (darkest >= 0 and brightest <= 255) or (image.dtype.kind == "f" and 0 < brightest <= 1):
        raise FaceplugError(f"{name} spans {darkest:g} to {brightest:g}. Scale it to 0 to 255.")
    if image.ndim == 3:
        return image[..., 0] if image.shape[2] == 1 else np.rint(image[..., :3] @ _LUMA)
    return image
