"""Decodes a file's frames as a viewer shows them, one at a time and within the limits. A still has one frame."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from PIL import ExifTags, GifImagePlugin, Image, ImageFile

from memesift.inputs.pictures import cut_off
from memesift.inputs.pictures.colours import profile_of, to_screen_colours
from memesift.inputs.pictures.formats import TOO_MANY_PIXELS, LimitedFile, check_size, open_picture, video_demuxer
from memesift.schema import limits
from memesift.schema.errors import BadPictureError, MemesiftError, TooLargeError

if TYPE_CHECKING:
    from memesift.inputs.pictures.video import Video

_MAIN_IMAGE_ONLY = ("MPO", "HEIF")  # their other pictures are previews, depth maps and the like, which no viewer shows
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_MIN_DURATION, _DEFAULT_DURATION = 10, 100  # milliseconds, as browsers have it

_GIF_HEADER = 13  # bytes
_CLEAR_GIF_FRAME = bytes.fromhex("21f904 05 0000 00 00  2c 0000 0000 0100 0100 80 ff0000 00ff00  02 02 4401 00")
_CLEAR_GIF_FRAMES = 2  # Pillow's canvas gets its alpha channel with the second


class Frame(NamedTuple):
    number: int
    pixels: Image.Image
    """The upright frame, in RGB or RGBa."""
    milliseconds: float


class Frames:
    def __init__(self, data: bytes, is_new: bool = False) -> None:
        """Only a new picture is held to the limit on a side, as a home may have stored longer ones before."""
        self._is_new = is_new
        self._is_still = False  # otherwise the next frame is drawn over the pixels of this one
        padded = cut_off.padded_webp(data)
        self._data = padded or data
        self.cut_off = padded is not None
        """Whether the file is truncated. It is final only after all frames have been read."""

    def read(self, wanted: Collection[int] | None = None) -> Iterator[Frame]:
        """Yields the `wanted` frames, or all. A frame whose profile hides detail comes twice: with it, and without."""
        numbers = count()
        with _translate_errors():
            for image in self._canvases():
                profile = profile_of(image)
                for each in (profile, None) if profile and profile.hides_detail else (profile,):
                    number = next(numbers)
                    if wanted is None or number in wanted:
                        pixels = _upright(to_screen_colours(image, each), image)
                        will_change = pixels.im is image.im and not self._is_still
                        yield Frame(number, pixels.copy() if will_change else pixels, _milliseconds(image))
                    if wanted and number == max(wanted):
                        return

    def _canvases(self) -> Iterator[ImageFile.ImageFile]:
        """Yields the same image object repeatedly, each time with its next frame loaded."""
        image = open_picture(source := LimitedFile(self._data))
        frames = _frames_declared(image, self._data)
        self._is_still = frames == 1
        _check_animation(frames or 1, (frames or 1) * image.width * image.height)
        if lead := _CLEAR_GIF_FRAMES if image.format == "GIF" and frames != 1 else 0:
            image = open_picture(source := LimitedFile(_on_a_clear_canvas(self._data)))
            image.seek(lead - 1)
        pixels = 0
        for number in count() if frames is None else range(frames):
            try:
                if number + lead:
                    _seek(image, number + lead)
            except Exception as error:
                if not number or not (source.ran_out or self.cut_off or isinstance(error, EOFError)):
                    raise
                self.cut_off |= source.ran_out or frames is not None
                return
            check_size(image)  # a GIF's canvas may grow, and each page of a TIFF has its own
            if self._is_new and max(image.size) > limits.PICTURE_SIDE:
                raise TooLargeError(f"The picture is more than {limits.PICTURE_SIDE:,} pixels long.")
            _check_animation(number + 1, pixels := pixels + image.width * image.height)
            try:
                image.load()
            except Exception:
                if number and self.cut_off:  # a WebP gives nothing of a frame that ends in padding
                    return
                if not source.ran_out:  # the file is damaged, and another decoder might show more of it than we saw
                    raise
                self.cut_off = True
                if number:
                    cut_off.finish(image)
                yield image if number else cut_off.first_frame(self._data)
                return
            yield image


def read_frames(data: bytes, wanted: Collection[int]) -> Iterator[Frame]:
    """Yields the `wanted` frames of a picture or a video in their order, and decodes none after the last of them."""
    if wanted:
        yield from open_video(data).read(wanted) if video_demuxer(data) else Frames(data).read(wanted)


def open_video(data: bytes) -> "Video":
    """Imports the decoder, which a process that never meets a video should not pay for."""
    if find_spec("av") is None:
        raise BadPictureError("The file is a video, and the decoder for videos is not installed: pip install av")
    from memesift.inputs.pictures.video import Video

    return Video(data)


def declared_pixels(data: bytes) -> int:
    """Returns the pixels of all frames, by the header: the limit if it does not say, and 0 if it is no picture."""
    if video_demuxer(data):
        return limits.VIDEO_PIXELS
    try:
        with _translate_errors():
            image = open_picture(LimitedFile(data := cut_off.padded_webp(data) or data))
            frames = _frames_declared(image, data)
    except TooLargeError:
        return limits.ANIMATION_PIXELS
    except BadPictureError:
        return 0
    return frames * image.width * image.height if frames else limits.ANIMATION_PIXELS


def _frames_declared(image: ImageFile.ImageFile, data: bytes) -> int | None:
    """Returns the number of frames, or None if only decoding them would tell."""
    if image.format == "TIFF":  # counting pages takes quadratic time
        return None if getattr(image, "is_animated", False) else 1
    if image.format == "GIF":  # on a copy, as a count that fails leaves it anywhere
        image = open_picture(LimitedFile(data))
    try:
        return 1 if image.format in _MAIN_IMAGE_ONLY else getattr(image, "n_frames", 1)
    except MemesiftError:
        raise
    except Exception:
        return None


def _check_animation(frames: int, pixels: int) -> None:
    if frames > limits.PICTURE_FRAMES:
        raise TooLargeError(f"The animation has more than {limits.PICTURE_FRAMES:,} frames.")
    if pixels > limits.ANIMATION_PIXELS:
        raise TooLargeError(f"The animation's frames have more than {limits.ANIMATION_PIXELS // 10**6} megapixels.")


def _on_a_clear_canvas(gif: bytes) -> bytes:
    """Prepends transparent frames, so that Pillow draws the GIF on a transparent canvas as a browser does."""
    flags = gif[10]
    start = _GIF_HEADER + (3 << (flags & 7) + 1 if flags & 0x80 else 0)  # past the shared palette
    return gif[:start] + _CLEAR_GIF_FRAME * _CLEAR_GIF_FRAMES + gif[start:]


def _seek(image: ImageFile.ImageFile, number: int) -> None:
    if isinstance(image, GifImagePlugin.GifImageFile):
        # As in a browser, a frame is kept unless it says otherwise, and is cleared to transparency.
        image.disposal_method, image.info["transparency"] = 0, 0
    image.seek(number)


def _upright(pixels: Image.Image, image: Image.Image) -> Image.Image:
    turn = None
    with suppress(Exception):  # a viewer shows a picture whose EXIF is broken
        turn = _TO_UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return pixels if turn is None else pixels.transpose(turn)


def _milliseconds(image: Image.Image) -> float:
    duration = float(image.info.get("duration") or 0)
    return duration if duration > _MIN_DURATION else _DEFAULT_DURATION


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except MemesiftError:
        raise
    except Image.DecompressionBombError:
        raise TooLargeError(TOO_MANY_PIXELS) from None
    except Exception as error:  # Pillow's decoders raise many kinds on damaged data
        raise BadPictureError(f"The picture is damaged or cut off: {error}") from None
