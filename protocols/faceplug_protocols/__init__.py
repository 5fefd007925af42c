"""The built-in protocols. They reach the core as any plugin does, through an entry point."""

from faceplug import Protocol, hookimpl
from faceplug_protocols.banca import Banca
from faceplug_protocols.demo import Demo
from faceplug_protocols.folders import FolderKfold, FolderLoo, FolderSplit, FolderVerify
from faceplug_protocols.lists import Lists
from faceplug_protocols.xm2vts import Xm2vts
from faceplug_protocols.yaleb import YaleBHalf, YaleBLoo, YaleBSingle, YaleBVerify


@hookimpl
def faceplug_protocols() -> list[type[Protocol]]:
    return [
        Banca,
        Demo,
        FolderKfold,
        FolderLoo,
        FolderSplit,
        FolderVerify,
        Lists,
        Xm2vts,
        YaleBHalf,
        YaleBLoo,
        YaleBSingle,
        YaleBVerify,
    ]
