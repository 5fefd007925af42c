"""Results kept on disk under a digest of everything that they depend on."""

import functools
import hashlib
import re
import sys
import sysconfig
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from faceplug.components import Component, State
from faceplug.data import Sample
from faceplug.io.files import staged
from faceplug.io.images import load
from faceplug.spec import values_of

FORMAT = 1

_LIBRARIES = "numba numpy opencv-python-headless pillow pywavelets scikit-learn scipy"
_IMPORT = re.compile(r"^(?:from|import) (\w+)", re.MULTILINE)


class _NoSourceError(Exception):
    """A component's code is in no file, as in a notebook, so a change to it would go unseen."""


@dataclass(frozen=True)
class Cache:
    """A folder of named arrays. Without a folder, nothing is kept."""

    folder: Path | None = None

    def entry(self, *inputs: Any) -> Path | None:
        """Where the result for these inputs belongs."""
        if self.folder is None:
            return None
        try:
            key = digest(FORMAT, versions(), _code_digest("faceplug"), inputs)
        except _NoSourceError:
            return None
        return self.folder / key[:2] / f"{key[2:]}.npz"

    def read(self, entry: Path | None) -> State | None:
        """What is kept there. The zip's checksums make a damaged entry count as a missing one."""
        if entry is None:
            return None
        try:
            with open(entry, "rb") as file, np.load(file) as archive:
                arrays = dict(archive)
            return arrays if arrays.pop("").tolist() == [entry.stem, *arrays] else None
        except (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile):
            return None

    def write(self, entry: Path | None, arrays: State) -> None:
        if entry is not None:
            entry.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # these are faces
            contents: dict[str, Any] = {"": np.array([entry.stem, *arrays]), **arrays}
            with staged(entry) as draft:
                np.savez(draft, **contents)

    def call(self, function: Callable[..., State], *inputs: Any) -> State:
        """`function(*inputs)`, computed at most once."""
        entry = self.entry(function.__qualname__, *inputs)
        if (arrays := self.read(entry)) is None:
            self.write(entry, arrays := function(*inputs))
        return arrays


def digest(*values: Any) -> str:
    """A SHA-256 of content: files by their bytes, components by parameters, state and code."""
    total = hashlib.sha256()
    for part in _parts(values):
        total.update(b"%d:" % len(part))
        total.update(part)
    return total.hexdigest()


def _parts(value: Any) -> Iterator[bytes | memoryview]:
    match value:
        case np.ndarray():
            yield f"{value.dtype}{value.shape}".encode()
            yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
        case Path():
            yield value.read_bytes() if value.is_file() else bytes(value)
        case Sample(source=source):
            yield from _parts(source if isinstance(source, Path) else load(value))
            yield repr(value.eyes).encode()
        case Component():
            modules = (cls.__module__ for cls in type(value).__mro__ if issubclass(cls, Component))
            code = [type(value).__qualname__, *map(_code_digest, modules)]
            yield from _parts([code, values_of(value), getattr(value, "state", None)])
        case Mapping():
            yield from _parts(list(value.items()))
        case list() | tuple():
            yield b"[%d" % len(value)
            for item in value:
                yield from _parts(item)
        case _:
            yield repr(value).encode()


@functools.cache
def versions() -> dict[str, str]:
    """The versions of faceplug and of the libraries that can change a score."""
    installed = (d for name in ("faceplug", *_LIBRARIES.split()) for d in distributions(name=name))
    return {found.name: found.version for found in installed}


def _code_digest(name: str) -> str:
    module = sys.modules.get(name)
    if module is None or not Path(getattr(module, "__file__", None) or "").is_file():
        raise _NoSourceError
    return _source_digest(module)


@functools.cache
def _source_digest(module: ModuleType) -> str:
    """Covers a module's whole package, what it imports of the user's own, and library versions."""
    sources: dict[str, list[Path] | str] = {}
    waiting = [module.__name__.partition(".")[0]]
    while waiting:
        name = waiting.pop()
        if name in sources or name in sys.stdlib_module_names or name not in sys.modules:
            continue
        package = sys.modules[name]
        files = [file for at in getattr(package, "__path__", ()) for file in Path(at).rglob("*.py")]
        files = sorted(files) or [Path(getattr(package, "__file__", None) or "")]
        if sources and files[0].is_relative_to(sysconfig.get_path("purelib")):
            sources[name] = str(getattr(package, "__version__", ""))
            continue
        sources[name] = files
        texts = (file.read_text("utf-8", "replace") for file in files if file.is_file())
        waiting += sorted({found for text in texts for found in _IMPORT.findall(text)})
    return digest(sources)
