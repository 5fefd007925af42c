"""Plichoski's pipeline as a plain script on OpenCV, PyWavelets, scikit-image and scikit-learn."""

import re
import sys
import warnings
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pywt
from skimage.feature import local_binary_pattern
from sklearn.neighbors import NearestNeighbors

warnings.simplefilter("ignore")


def features(path):
    x = cv2.resize(cv2.imread(str(path), 0), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_CUBIC)
    low, details = pywt.dwt2(x.astype(np.float32), "haar")
    low = 2.0 * cv2.equalizeHist(np.rint(low / 2).clip(0, 255).astype(np.uint8)).astype(np.float32)
    x = pywt.idwt2((low, tuple(3 * d for d in details)), "haar").clip(0, 255)
    x = cv2.Laplacian(cv2.GaussianBlur(255 * (x / 255) ** 2.4, (3, 3), 0), cv2.CV_32F, ksize=3)
    return local_binary_pattern(pywt.dwt2(x, "haar")[0], 8, 1)[1:-1, 1:-1].ravel()


shots = [
    (path, tuple(map(int, match.groups())))
    for path in sorted(Path(sys.argv[1]).glob("*/*.pgm"))
    if (match := re.search(r"A([+-]\d+)E([+-]\d+)", path.name))
]
seen = Counter(light for _, light in shots)
for subset in range(5):
    paths = [
        path
        for path, light in shots
        if seen[light] == 38 and np.searchsorted([12, 25, 50, 77], max(map(abs, light))) == subset
    ]
    who = np.array([path.parent.name for path in paths])
    index = NearestNeighbors(n_neighbors=1).fit([features(path) for path in paths])
    nearest = index.kneighbors(return_distance=False)[:, 0]
    print(f"S{subset + 1} {np.mean(who[nearest] == who):.4f}")
