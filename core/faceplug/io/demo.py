"""The demo's faces as a folder of images."""

import os
from pathlib import Path

from faceplug.data import Dataset
from faceplug.errors import blame
from faceplug.io.files import new_folder
from faceplug.io.images import load
from faceplug.lazy import Image
from faceplug.parallel import track
from faceplug.registry import Registry


def write_demo(
    folder: str | os.PathLike[str],
    people: int | None = None,
    seed: int = 0,
    registry: Registry | None = None,
) -> list[Path]:
    """Render the demo into a new folder, whole or not at all, and return the images' paths.

    They lie at `<person>/<image>` under Yale B's names, each with its eyes in a `.pos` file.
    """
    protocol = (registry or Registry()).protocol(
        "demo" if people is None else f"demo:people={people}"
    )
    with blame(protocol.name):
        splits = protocol.splits(Dataset(), seed)
        samples = {s.id: s for split in splits for s in (*split.enroll, *split.probes)}
    with new_folder(Path(folder)) as draft:
        for name, sample in track(samples.items(), "Images", len(samples)):
            path = draft / name
            path.parent.mkdir(exist_ok=True)
            Image.fromarray(load(sample)).save(path, compress_level=1)
            eyes = " ".join(map(str, sample.eyes or ()))
            path.with_suffix(".pos").write_text(eyes + "\n", encoding="utf-8")
    return sorted(Path(folder, name) for name in samples)
