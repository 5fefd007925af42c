"""The one image loader."""

import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from faceplug.data import Array, Sample
from faceplug.errors import FaceplugError
from faceplug.lazy import Image, lazy_import

PIL = lazy_import("PIL")

MAX_PIXELS = 80_000_000

_ORIENTATION = 0x0112  # the EXIF tag
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}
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
        # Pillow gives a TIFF's size upright already.
        sideways = image.format != "TIFF" and image.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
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
    except PIL.UnidentifiedImageError:
        cause = "it is empty, damaged or not in a known image format."
    except Image.DecompressionBombError:
        cause = f"it has more than {MAX_PIXELS:,} pixels. Scale it down."
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
    raise FaceplugError(f"Cannot read the image {path}: {cause}")


def _open(file: Any) -> Any:
    with suppress(PIL.UnidentifiedImageError):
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
    if (image.format, image.mode) == ("PPM", "L") and image.tile[0][0] == "raw":
        return _pnm_values(image, 255)  # the usual form of face databases needs no decoding
    if image.format == "PPM" and image.tile[0][0] in ("ppm", "ppm_plain") and image.mode != "1":
        image = _rescaled_pnm(image)
    image.draft("L", None)  # a JPEG then skips its colour channels
    image.load()
    # ImageOps.exif_transpose would also rewrite the other tags, and fails on odd ones.
    if turn := _TURNS.get(image.getexif().get(_ORIENTATION)):
        image = image.transpose(Image.Transpose[turn])
    if image.mode == "F":
        return _grey(np.asarray(image), "its content")
    if image.mode.startswith("I"):
        return _from_16_bits(np.asarray(image))
    image.info.pop("transparency", None)  # it is ignored, and Pillow would warn of that
    return np.asarray(image if image.mode == "L" else image.convert("L"))


def _rescaled_pnm(image: Any) -> Any:
    """A PGM or PPM of any maxval, in 8 bits. Pillow decodes those pixel by pixel, in Python."""
    codec, _, _, (_, maxval) = image.tile[0]
    if codec == "ppm_plain":  # text, which Pillow stretches to 8 or 16 bits
        values, maxval = np.asarray(image), 65535 if image.mode == "I" else 255
    else:
        values = _pnm_values(image, maxval)
    return Image.fromarray(np.rint(values * np.float32(255 / maxval)).clip(0, 255).astype(np.uint8))


def _pnm_values(image: Any, maxval: int) -> Array:
    shape = image.height, image.width, len(image.getbands())
    kind = np.dtype(">u2" if maxval > 255 else "u1")
    image.fp.seek(image.tile[0][2])
    if len(data := image.fp.read(size := math.prod(shape) * kind.itemsize)) < size:
        raise EOFError("image file is truncated")
    return np.frombuffer(data, kind).reshape(shape if shape[2] > 1 else shape[:2])


def _from_16_bits(values: Array) -> Array:
    """Not rounded: a 12-bit camera's data, stored as it is, would keep only 16 levels."""
    darkest, brightest = values.min(), values.max()
    if darkest < 0 or brightest > 65535 or 0 < brightest <= 255:
        raise ValueError(
            f"it has 16 bits or more, and spans {darkest} to {brightest}. "
            "Save it in 8 bits, or scale it to 0 to 65535."
        )
    return values.astype(np.float32) / np.float32(257)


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
