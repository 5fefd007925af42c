"""The YuNet face detector: getting its model, and running it."""

import functools
import os
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from faceplug import Array, FaceplugError
from faceplug.lazy import cv2, lazy_import

pooch = lazy_import("pooch")

REPOSITORY = "opencv/face_detection_yunet"
FILE = "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"

_LEAST_SCORE = 0.4
_MAX_BYTES = 50_000_000  # the model has 232,589

_setting_up = threading.Lock()  # one download, and one change of OpenCV's log level, at a time
_refusals: dict[str, tuple[float, str]] = {}  # so that waiting tasks do not each time out again


class YuNet:
    """One detector, which holds buffers and so serves one thread. Get it from `detector`."""

    def __init__(self, path: Path) -> None:
        try:
            with open(path, "rb") as file:  # OpenCV cannot open every path that Python can
                model = np.frombuffer(file.read(_MAX_BYTES), np.uint8)
        except OSError as error:
            raise FaceplugError(f"cannot read the model {path}: {error.strerror}.") from error
        log: Any = getattr(cv2.utils, "logging", cv2)  # OpenCV 4.10 has these at its top level
        level = log.getLogLevel()
        log.setLogLevel(0)  # OpenCV 5 warns of a setting that its own detector makes
        try:
            self._net = cv2.FaceDetectorYN.create("onnx", model, model[:0], (32, 32), _LEAST_SCORE)
            self.detect(np.zeros((64, 64), np.uint8), merge=True)
        except cv2.error as error:
            raise FaceplugError(f"{path} is not a YuNet model such as {FILE}.") from error
        finally:
            log.setLogLevel(level)

    def detect(self, image: Array, *, merge: bool) -> tuple[Array, Array, Array]:
        """The scores, box sizes and (count, 2, 2) eyes of the faces in an 8-bit grey image.

        Several of the network's cells see each face. With `merge`, only the surest one is kept.
        """
        self._net.setInputSize(image.shape[::-1])
        self._net.setNMSThreshold(0.3 if merge else 1.0)
        found = self._net.detect(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))[1]
        rows = np.empty((0, 15)) if found is None else found.astype(float)
        return rows[:, 14], np.sqrt(abs(rows[:, 2] * rows[:, 3])), rows[:, 4:8].reshape(-1, 2, 2)


class _Detectors(threading.local):
    def __init__(self) -> None:
        self.load = functools.lru_cache(maxsize=4)(YuNet)


_detectors = _Detectors()


def detector(model: Path | None) -> YuNet:
    """This thread's detector for a model file or, without one, for the published model."""
    with _setting_up:
        return _detectors.load(model or download())


@functools.cache
def download() -> Path:
    """The published model, in the user's cache. It is fetched if it is absent or damaged."""
    hub = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
    url = f"{hub.rstrip('/')}/{REPOSITORY}/resolve/main/{FILE}"
    until, message = _refusals.get(url, (0.0, ""))
    if time.monotonic() < until:
        raise FaceplugError(message)
    try:
        return Path(pooch.retrieve(url, f"sha256:{SHA256}", FILE, pooch.os_cache("faceplug")))
    except OSError as error:  # those of requests among them
        if (response := getattr(error, "response", None)) is not None:
            cause = f"the server answered {response.status_code} {response.reason}"
        elif hasattr(error, "request"):
            cause = f"the connection failed ({type(error).__name__})"
        else:
            cause = str(error).rstrip(".")
    except ValueError:
        cause = "what arrived does not have the model's SHA-256"
    message = (
        f"cannot download the face detector from {url}: {cause}. "
        "Get that file another way, and name it with detect-face:model=PATH."
    )
    _refusals[url] = time.monotonic() + 5, message
    raise FaceplugError(message)
