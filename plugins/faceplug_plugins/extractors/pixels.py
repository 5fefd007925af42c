"""The pixels themselves."""

from dataclasses import dataclass

from faceplug import Array, FeatureExtractor, param


@dataclass(frozen=True, kw_only=True)
class Pixels(FeatureExtractor):
    """Take the pixels as one vector."""

    name = "pixels"
    takes = "vectors"
    centre: bool = param(False, "Subtract each image's mean.", search=True)

    def transform(self, batch: Array) -> Array:
        return batch - batch.mean(axis=1, keepdims=True) if self.centre else batch
