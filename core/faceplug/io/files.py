"""Output that appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faceplug.errors import FaceplugError

_drafts: set[Path] = set()


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A hidden name to write a file or folder at. It becomes `path` when the block ends well."""
    path = path.resolve()
    if path.is_dir() and any(path.iterdir()):
        raise FaceplugError(f"{path} is a folder that is in use. Name something else.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}-{path.name}")
    _drafts.add(draft)
    try:
        yield draft
        os.replace(draft, path)  # refuses to replace a folder that has anything in it
    finally:
        _discard(draft)


def discard_drafts() -> None:
    """Remove what any thread has staged, because the process is about to end."""
    for draft in list(_drafts):
        _discard(draft)


def _discard(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft)
    draft.unlink(missing_ok=True)
    _drafts.discard(draft)


def require_unused(folder: Path) -> None:
    """Refuse a place for a new folder if something is stored there."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FaceplugError(f"{folder} is in use, and is never overwritten. Name a new folder.")
    require_writable(folder)


def require_writable(folder: Path) -> None:
    """Refuse a folder that could not be made or written in, before work is spent on it."""
    nearest = next(at for at in (folder.absolute(), *folder.absolute().parents) if at.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise FaceplugError(f"Cannot write in {folder}: {nearest} is not a writable folder.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A staged folder, which overwrites nothing."""
    require_unused(folder)
    with staged(folder) as draft:
        draft.mkdir()
        yield draft
