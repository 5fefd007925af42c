"""Eye positions."""

from pathlib import Path

from faceplug.data import Eyes, Sample


def find_eyes(sample: Sample, tree: Path | None) -> Eyes | None:
    """The eye positions in the annotation file beside a sample's image or in a parallel tree."""
    return None
