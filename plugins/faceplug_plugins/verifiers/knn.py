"""Nearest neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from faceplug import Array, Verifier, param


@dataclass(frozen=True, kw_only=True)
class Knn(Verifier):
    """Score a person by minus the mean distance to their k nearest images.

    A person with fewer than k images is scored on all of them. With k=1, the best score
    belongs to the nearest neighbour in the gallery.
    """

    name = "knn"
    k: int = param(1, "Images to average over.", low=1, high=10_000, search=(1, 5))
    metric: Literal["euclidean"] = param("euclidean", "The distance.")

    def score(self, models: Sequence[Array], probes: Array) -> Array:
        distances = _euclidean(np.concatenate(models), probes)
        people = np.split(distances, np.cumsum([len(model) for model in models[:-1]], dtype=int))
        return -np.array([np.sort(own, axis=0)[: self.k].mean(axis=0) for own in people])


def _euclidean(gallery: Array, probes: Array) -> Array:
    # In single precision, the expanded square would lose the small distances that matter most.
    gallery, probes = gallery.astype(np.float64), probes.astype(np.float64)
    squares = np.vecdot(gallery, gallery)[:, None] + np.vecdot(probes, probes)
    return np.sqrt(np.maximum(squares - 2 * (gallery @ probes.T), 0))
