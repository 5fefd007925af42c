"""OpenCV's LBPH on a folder under Yale B's names, with the frontal light enrolled.

Prints the errors. Given a count, it instead prints the seconds that one `predict` takes.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

paths = sorted(p for p in Path(sys.argv[1]).glob("*/*_P00A*") if p.suffix in (".pgm", ".png"))
label = {name: number for number, name in enumerate(dict.fromkeys(p.parent for p in paths))}
gallery = [path for path in paths if "A+000E+00" in path.name]
probes = [path for path in paths if "A+000E+00" not in path.name]

recogniser = cv2.face.LBPHFaceRecognizer_create()
recogniser.train([cv2.imread(p, 0) for p in gallery], np.array([label[p.parent] for p in gallery]))
if len(sys.argv) == 2:
    print(sum(recogniser.predict(cv2.imread(p, 0))[0] != label[p.parent] for p in probes))
else:
    times = []
    for image in (cv2.imread(path, 0) for path in probes[: int(sys.argv[2])]):
        start = time.perf_counter()
        recogniser.predict(image)
        times.append(time.perf_counter() - start)
    print(np.median(times))
