"""Reads a folder of pictures as one record for each picture, with its class folder as its label."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from memesift.inputs.columns import Layout
from memesift.inputs.pictures.formats import starts_as_a_picture
from memesift.inputs.places import Place, RemotePath
from memesift.inputs.records import Record
from memesift.schema.errors import BadInputError

log = logging.getLogger(__name__)

# A format that is not supported, such as SVG or AVI, gets a row too, so that its error shows that it was not scored.
_SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".avif", ".bmp", ".tif", ".tiff", ".heic", ".heif"),
    *(".jxl", ".svg", ".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi"),
}
_HIDDEN = (".", "__MACOSX", "@eaDir")  # the last two hold the metadata of macOS and the thumbnails of Synology
_NUMBERED_CLASSES = {"0", "1"}


def folder_records(folder: Place, layout: Layout) -> Iterator[Record]:
    """Yields the records in the order of their paths, which are relative to `folder`."""
    found = folder.names_under() if isinstance(folder, RemotePath) else _names_under(folder, {folder.resolve()})
    names, others = list[str](), list[str]()
    for name in sorted(found):
        if not any(part.startswith(_HIDDEN) for part in name.split("/")):
            (names if _is_a_picture(folder, name) else others).append(name)
    if not names:
        raise BadInputError(f"There is no picture in the folder {folder}. To read a data file, name the file.")
    if others:
        log.info("%s: passing over %d files that are not pictures, such as %r.", folder, len(others), others[0])
    depth = _depth_of_classes(folder, names, layout)
    for number, name in enumerate(names, 1):
        parents = name.split("/")[:-1]
        label = {} if depth is None else {"label": parents[depth] if depth < len(parents) else None}
        yield Record(number, {"img": name, **label})


def _names_under(folder: Path, ancestors: set[Path]) -> Iterator[str]:
    """Yields the relative path of every file. It follows links, except those that would make a cycle."""
    with os.scandir(folder) as entries:
        listed = [(entry.name, entry.is_dir()) for entry in entries if not entry.name.startswith(_HIDDEN)]
    for name, is_folder in listed:
        if not is_folder:
            yield name
        elif (inner := (folder / name).resolve()) not in ancestors:
            yield from (f"{name}/{each}" for each in _names_under(folder / name, ancestors | {inner}))


def _is_a_picture(folder: Place, name: str) -> bool:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in _SUFFIXES:
        return True
    return not suffix if isinstance(folder, RemotePath) else starts_as_a_picture(folder / name)


def _depth_of_classes(folder: Place, names: Sequence[str], layout: Layout) -> int | None:
    """Finds the level of the class folders, as in `train/hateful/may/a.png`: the first that has both classes, or one.

    Numbers also name months and shards, so they count only where no word does, and only as `0` and `1` together.
    """
    levels: dict[int, set[str]] = defaultdict(set)
    for name in names:
        for depth, parent in enumerate(name.split("/")[:-1]):
            levels[depth].add(parent)
    positive = [depth for depth, parents in levels.items() if layout.positive and layout.knows_any(parents)]
    worded = {depth: classes for depth in positive or levels if (classes := layout.classes_named(levels[depth]))}
    both = [depth for depth, classes in worded.items() if len(classes) == 2]
    if not both and len(set().union(*worded.values())) == 2:
        raise BadInputError(
            f"In {folder}, a folder that is named for one class is inside a folder that is named for the other. "
            "Name the folder that holds the class folders."
        )
    numbered = [depth for depth, parents in levels.items() if parents == _NUMBERED_CLASSES]
    return next(iter([*both, *worded, *numbered]), None)
