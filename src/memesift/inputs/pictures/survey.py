"""Computes a picture's digest, fingerprint and views in one pass over its file."""

import hashlib
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from memesift.inputs.pictures.fingerprints import Fingerprints, fingerprints
from memesift.inputs.pictures.frames import Frames
from memesift.inputs.pictures.views import Shape, View, choose_frames, plan

_THUMBNAIL_SIDE = 32


class Survey(NamedTuple):
    digest: str
    fingerprints: Fingerprints
    views: tuple[View, ...]
    cut_off: bool


def survey(data: bytes, is_new: bool) -> tuple[Survey, Image.Image]:
    """Returns the survey and the first frame. No other frame is kept in memory."""
    frames, sequence, thumbnails = Frames(data, is_new), [], []
    shapes: dict[str, Shape] = {}  # of each distinct frame, by its digest
    shown: dict[str, float] = defaultdict(float)
    for number, pixels, milliseconds in frames.read():
        sequence.append(digest := _digest(pixels))
        shown[digest] += milliseconds
        if number == 0:
            first = pixels
        elif digest not in shapes:
            thumbnails.append(_thumbnail(pixels))
        shapes.setdefault(digest, Shape(number, pixels.size, pixels.mode != "RGB"))

    distinct, chosen, digest = [*shapes.values()], [0], sequence[0]
    if thumbnails:
        chosen = choose_frames(np.stack([_thumbnail(first), *thumbnails]), [*shown.values()])
        # Timing can change which frames are scored, and features are kept under the digest.
        digest = hashlib.sha256(f"frames:{[each for each, _ in groupby(sequence)]}:{chosen}".encode()).hexdigest()
    return Survey(digest, fingerprints(first), plan([distinct[row] for row in chosen]), frames.cut_off), first


def _digest(frame: Image.Image) -> str:
    digest = hashlib.sha256(f"{'' if frame.mode == 'RGB' else 'alpha '}{frame.width}x{frame.height}:".encode())
    digest.update(frame.tobytes())
    return digest.hexdigest()


def _thumbnail(frame: Image.Image) -> NDArray[np.uint8]:
    small = frame.resize((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), Image.Resampling.BOX)
    if small.mode == "RGB":
        small.putalpha(255)
    return np.frombuffer(small.tobytes(), np.uint8)
