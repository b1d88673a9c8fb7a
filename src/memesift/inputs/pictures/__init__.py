"""Picture decoding. Trained models depend on it: a change in its output needs a new `DECODING` version."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from weakref import WeakValueDictionary

from cachetools import LRUCache, TTLCache, cached
from PIL import Image

from memesift.inputs.pictures.fingerprints import pdq_variants, pdq_variants_of_video
from memesift.inputs.pictures.formats import video_demuxer
from memesift.inputs.pictures.frames import Frame, Frames
from memesift.inputs.pictures.sheet import contact_sheet, video_sheet
from memesift.inputs.pictures.survey import Survey, survey
from memesift.inputs.pictures.views import WHITE, on_background, render, render_from
from memesift.schema import limits
from memesift.schema.meme import PDQ_BYTES, Picture

_LARGE = 4_000_000  # pixels. A batch of larger pictures could take gigabytes
_LARGE_PIXELS_IN_MEMORY = 2 * limits.PICTURE_PIXELS  # at 4 bytes each
_SHEET_BYTES_CACHED = 2**25
_SHEET_SECONDS_CACHED = 600  # short, because `forget` cannot reach another process's memory

_surveys_of_files: LRUCache[bytes, Survey] = LRUCache(10_000)
_surveys_lock = threading.Lock()
_large_in_memory: WeakValueDictionary[int, Image.Image] = WeakValueDictionary()
_large_lock = threading.Lock()


def decode_picture(data: bytes, stem: str | None = None) -> Picture:
    """Decodes a picture. A file that was seen recently is not decoded again unless its pixels are needed."""
    found, frames = _cached_survey(data, is_new=True)
    fingerprint, signature, _ = found.fingerprints or (None, None, ())
    picture = known_picture(lambda: data, found.digest, fingerprint, len(found.views), signature)
    picture = replace(picture, stem=stem, cut_off=found.cut_off, partly_scored=found.partly_scored)
    if video_demuxer(data):  # its views stay in memory, as decoding it again would cost as much as several pictures
        views = cache(lambda: render_from(frames, found.views) if frames else _video_views(data))
        picture = replace(picture, pixels=lambda: views()[0], further_pixels=lambda: views()[1:])
        return replace(picture, compute_pdq_variants=lambda: pdq_variants_of_video(views(), found.fingerprints))
    hashes = found.fingerprints
    assert hashes
    if frames and _may_stay_in_memory(first := frames[0].pixels):
        picture = replace(picture, pixels=lambda: on_background(first, WHITE))
    return replace(picture, compute_pdq_variants=lambda: pdq_variants(picture.pixels(), hashes))


def read_again(picture: Picture, read: Callable[[], bytes]) -> Picture:
    """Returns the same picture without its pixels or its file in memory. `read` loads the file when needed."""
    known = known_picture(read, picture.digest, picture.fingerprint, picture.view_count, picture.signature)
    picture = replace(picture, pixels=known.pixels, further_pixels=known.further_pixels)
    return replace(picture, compute_pdq_variants=lambda: decode_picture(read()).pdq_variants)


def known_picture(
    read: Callable[[], bytes], digest: str, fingerprint: bytes | None, view_count: int, signature: bytes | None = None
) -> Picture:
    """Rebuilds a picture that was decoded before. Its file is read only if its pixels are needed."""

    def further_pixels() -> list[Image.Image]:
        data = read()
        return _video_views(data)[1:] if video_demuxer(data) else render(data, _cached_survey(data)[0].views[1:])

    pdq, plain = (fingerprint, None) if len(fingerprint or b"") == PDQ_BYTES else (None, fingerprint)
    return Picture(
        digest,
        lambda: decode_pixels(read()),
        pdq,
        view_count=view_count,
        further_pixels=further_pixels,
        plain_fingerprint=plain,
        signature=signature,
    )


def decode_pixels(data: bytes) -> Image.Image:
    """Returns the first view: upright, 8-bit RGB."""
    if video_demuxer(data):
        return _video_views(data)[0]
    return on_background(next(Frames(data).read({0})).pixels, WHITE)


def is_partly_scored(data: bytes) -> bool:
    """Returns `Picture.partly_scored` of a file, which a picture that was rebuilt from the store does not know."""
    return bool(video_demuxer(data)) and _cached_survey(data)[0].partly_scored


def render_for_viewer(data: bytes) -> tuple[bytes, str]:
    """Returns a new file that shows every view, and its media type. It holds only pixels from the sender's file."""
    sheet = _video_sheet(data) if video_demuxer(data) else contact_sheet(data, _cached_survey(data)[0].views)
    return sheet, "image/jpeg"


@cached(
    TTLCache(_SHEET_BYTES_CACHED, _SHEET_SECONDS_CACHED, getsizeof=len),
    key=lambda data: hashlib.sha256(data).digest(),
    condition=threading.Condition(),  # threads wait for one decoding
)
def _video_sheet(data: bytes) -> bytes:
    return video_sheet(data, *survey(data, is_new=False))


def _may_stay_in_memory(frame: Image.Image) -> bool:
    """Returns whether there is room to keep a frame, so that it is not decoded again to be read and to be scored.

    A large frame takes up its room until the `Picture` that holds it is dropped.
    """
    if frame.width * frame.height <= _LARGE:
        return True
    with _large_lock:
        fits = sum(each.width * each.height for each in (frame, *_large_in_memory.values())) <= _LARGE_PIXELS_IN_MEMORY
        if fits:
            _large_in_memory[id(frame)] = frame
    return fits


def _video_views(data: bytes) -> list[Image.Image]:
    found, frames = survey(data, is_new=False)
    return render_from(frames, found.views)


def _cached_survey(data: bytes, is_new: bool = False) -> tuple[Survey, list[Frame]]:
    """Returns the file's survey from the cache, or else decodes the file and returns some of its frames too."""
    file = hashlib.sha256(data).digest()
    with _surveys_lock:
        if found := _surveys_of_files.get(file):
            return found, []
    found, frames = survey(data, is_new)
    with _surveys_lock:
        _surveys_of_files[file] = found
    return found, frames
