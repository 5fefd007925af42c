"""Score files."""

from pathlib import Path

from faceplug.io.scores import Scores


def read_scores(path: Path) -> Scores:
    raise NotImplementedError


def write_scores(scores: Scores, path: Path) -> None:
    raise NotImplementedError
