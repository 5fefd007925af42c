"""A user's own embedding network, run by OpenCV."""

import functools
import threading
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import cast

import numpy as np

from faceplug import Array, FaceplugError, FeatureExtractor, param
from faceplug.errors import unknown
from faceplug.lazy import cv2
from faceplug_plugins.imaging import as_grey, each, stretch
from faceplug_plugins.onnx_file import read_interface
from faceplug_plugins.preprocessors.resize import resize

_LARGEST_INPUT = 2**24
_LARGEST_RATIO = 2  # an image with a lower mean holds ratios near 1, not grey levels


@dataclass(frozen=True, kw_only=True)
class Onnx(FeatureExtractor):
    """Embed each image with your own network, from an ONNX file. Compare with cosine.

    The size, the channels and their place are read from the file; grey is repeated for colour.
    The scaling is not in the file: the network gets (pixel - mean) / deviation, by default -1 to 1.
    """

    name = "onnx"
    path: Path = param(cast(Path, MISSING), "The network's file.")
    mean: float = param(127.5, "Subtracted from each pixel.", low=-1e4, high=1e4)
    deviation: float = param(127.5, "What each pixel is then divided by.", low=1e-3, high=1e4)
    width: int | None = param(None, "For a network that takes any size.", low=1, high=2048)
    height: int | None = param(None, "For a network that takes any size.", low=1, high=2048)
    output: str | None = param(None, "The embedding's name, if there are several outputs.")
    stretch: bool = param(True, "First bring signed images and ratios to 0 to 255.")

    def check(self) -> None:
        self._plan()

    def transform(self, batch: Array) -> Array:
        network, output, (height, width) = self._plan()
        if self.stretch:
            ratios = batch.mean(axis=(1, 2), keepdims=True) < _LARGEST_RATIO
            batch = np.where(ratios, stretch(batch), as_grey(batch))

        def embed(image: Array) -> Array:
            [image] = resize(image[None], width or image.shape[1], height or image.shape[0])
            return network.run((image - self.mean) / self.deviation, output)

        return each(embed, batch)

    def _plan(self) -> tuple["_Network", str, list[int | None]]:
        """The network, the output to take, and the height and width to give it."""
        if not self.path.is_file():
            raise FaceplugError(f"there is no file {self.path}.")
        stat = self.path.stat()
        network = _load(self.path, stat.st_mtime_ns, stat.st_size)
        if self.output is None and len(network.outputs) > 1:
            raise FaceplugError(
                f"{self.path} has the outputs {', '.join(network.outputs)}. "
                "Name the embedding with output=NAME."
            )
        if (output := self.output or network.outputs[0]) not in network.outputs:
            raise unknown("output", output, network.outputs)
        size = []
        for key, fixed in zip(("height", "width"), network.size, strict=True):
            if fixed and getattr(self, key) not in (None, fixed):
                raise FaceplugError(f"{self.path} takes a {key} of {fixed}. Leave {key} out.")
            size.append(fixed or getattr(self, key))
        return network, output, size


class _Network:
    """A file's content, with one OpenCV network for each thread, since they hold their inputs."""

    def __init__(self, path: Path) -> None:
        self.path, self.content, self.threads = path, path.read_bytes(), threading.local()
        try:
            interface = read_interface(self.content)
        except ValueError:
            raise FaceplugError(
                f"{path} is not a whole ONNX model. Copy or export it again."
            ) from None
        if not interface.self_contained:
            raise FaceplugError(f"{path} keeps weights in other files. Export it as one file.")
        if len(interface.inputs) != 1 or not interface.outputs:
            raise FaceplugError(
                f"{path} must have one input and some output, and has {len(interface.inputs)} "
                f"and {len(interface.outputs)}. Export it with the image as its only input."
            )
        [port], self.outputs = interface.inputs, [port.name for port in interface.outputs]
        if not (port.is_float and len(port.shape) == 4 and {1, 3} & {*port.shape[1::2]}):
            raise FaceplugError(
                f"{path} must take float32 as (count, channels, height, width) or (count, height, "
                f"width, channels), with 1 or 3 channels. It takes {port.shape}"
                f"{'' if port.is_float else ', of another type'}."
            )
        if np.prod([size or 1 for size in port.shape], dtype=float) > _LARGEST_INPUT:
            raise FaceplugError(f"{path} takes {port.shape}: over {_LARGEST_INPUT:,} numbers.")
        self.channel_axis = 1 if port.shape[1] in (1, 3) else 3
        self.count, self.channels = port.shape[0] or 1, port.shape[self.channel_axis] or 1
        self.size = port.shape[2:] if self.channel_axis == 1 else port.shape[1:3]

    def run(self, image: Array, output: str) -> Array:
        """One image's embedding. A network with a fixed batch size gets copies of the image."""
        blob = np.broadcast_to(image, (self.count, self.channels, *image.shape))
        blob = np.ascontiguousarray(np.moveaxis(blob, 1, self.channel_axis), np.float32)
        try:
            if not hasattr(self.threads, "net"):
                self.threads.net = cv2.dnn.readNetFromONNX(np.frombuffer(self.content, np.uint8))
            self.threads.net.setInput(blob)
            return np.asarray(self.threads.net.forward(output).reshape(self.count, -1)[0])
        except cv2.error as error:
            cause = " ".join(str(error).rpartition("error: ")[2].replace("\n>", " ").split())
            raise FaceplugError(
                f"OpenCV {cv2.getVersionString()} cannot run {self.path}. Check the image size, or "
                f"export it with simpler operators. OpenCV says: {cause}"
            ) from error


@functools.lru_cache(maxsize=4)
def _load(path: Path, *_version: int) -> _Network:
    """The file's time and size are arguments so that a changed file is read again."""
    return _Network(path)
