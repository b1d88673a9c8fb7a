"""Computes a picture's digest, fingerprint and views in one pass over its file."""

import hashlib
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from memesift.inputs.pictures.bands import bytes_by_band
from memesift.inputs.pictures.fingerprints import Fingerprints, fingerprints
from memesift.inputs.pictures.formats import video_demuxer
from memesift.inputs.pictures.frames import Frame, Frames, open_video
from memesift.inputs.pictures.views import Shape, View, choose_frames, plan

_THUMBNAIL_SIDE = 32


class Survey(NamedTuple):
    digest: str
    fingerprints: Fingerprints | None
    """None for a video that is mostly plain, as it would match any other such video."""
    views: tuple[View, ...]
    cut_off: bool
    skipped: tuple[int, ...] = ()
    """A video's frames that have a shot or writing of their own, and for which there was no room among the views."""
    partly_scored: bool = False
    in_collages: tuple[int, ...] = ()
    """A video's frames whose writing is in a collage. The view of a collage has a negative frame number."""


def survey(data: bytes, is_new: bool) -> tuple[Survey, list[Frame]]:
    """Returns the survey and the frames that stay in memory: the first of a picture, or those scored of a video."""
    return _survey_video(data) if video_demuxer(data) else _survey_picture(data, is_new)


def _survey_video(data: bytes) -> tuple[Survey, list[Frame]]:
    video = open_video(data)
    frames, in_collages, skipped, blend = video.summarise()
    partly_scored = bool(skipped) or video.has_other_tracks
    # The container's timing, rotation and colours can change what is scored, and features are kept under the digest.
    scored = [_digest(each.pixels) for each in frames]
    digest = hashlib.sha256(f"video:{video.digest()}:{scored}:{partly_scored}".encode()).hexdigest()
    views = plan([Shape(number, pixels.size, pixels.mode != "RGB") for number, pixels, _ in frames])
    found = fingerprints(blend) if blend else None
    return Survey(digest, found, views, video.cut_off, tuple(skipped), partly_scored, tuple(in_collages)), frames


def _survey_picture(data: bytes, is_new: bool) -> tuple[Survey, list[Frame]]:
    frames, sequence, thumbnails = Frames(data, is_new), [], []
    shapes: dict[str, Shape] = {}  # of each distinct frame, by its digest
    shown: dict[str, float] = defaultdict(float)
    for number, pixels, milliseconds in frames.read():
        sequence.append(digest := _digest(pixels))
        shown[digest] += milliseconds
        if number == 0:
            first = Frame(number, pixels, milliseconds)
        elif digest not in shapes:
            thumbnails.append(_thumbnail(pixels))
        shapes.setdefault(digest, Shape(number, pixels.size, pixels.mode != "RGB"))

    distinct, chosen, digest = [*shapes.values()], [0], sequence[0]
    if thumbnails:
        chosen = choose_frames(np.stack([_thumbnail(first.pixels), *thumbnails]), [*shown.values()])
        # Timing can change which frames are scored, and features are kept under the digest.
        digest = hashlib.sha256(f"frames:{[each for each, _ in groupby(sequence)]}:{chosen}".encode()).hexdigest()
    views = plan([distinct[row] for row in chosen])
    return Survey(digest, fingerprints(first.pixels), views, frames.cut_off), [first]


def _digest(frame: Image.Image) -> str:
    digest = hashlib.sha256(f"{'' if frame.mode == 'RGB' else 'alpha '}{frame.width}x{frame.height}:".encode())
    for band in bytes_by_band(frame):
        digest.update(band)
    return digest.hexdigest()


def _thumbnail(frame: Image.Image) -> NDArray[np.uint8]:
    small = frame.resize((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), Image.Resampling.BOX)
    if small.mode == "RGB":
        small.putalpha(255)
    return np.frombuffer(small.tobytes(), np.uint8)
