"""Decodes a short video with FFmpeg, as four samples a second and within the limits. Its sound is ignored.

FFmpeg gets only the file's bytes, one demuxer and one decoder, so nothing in the file can make it open another.
"""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from io import BytesIO
from itertools import islice
from typing import NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import Interpolation, VideoReformatter
from PIL import Image

from memesift.inputs.pictures import blend, strips
from memesift.inputs.pictures.colours import to_screen_colours
from memesift.inputs.pictures.edges import Planes
from memesift.inputs.pictures.formats import video_demuxer
from memesift.inputs.pictures.frames import Frame
from memesift.inputs.pictures.scenes import choose_samples
from memesift.inputs.pictures.video_bombs import TOO_MANY_BLOCKS, check_index, check_packet
from memesift.schema import limits
from memesift.schema.errors import BadPictureError, MemesiftError, TooLargeError

_CODECS = {"h264": "H.264", "hevc": "HEVC", "vp8": "VP8", "vp9": "VP9", "av1": "AV1", "mpeg4": "MPEG-4 Part 2"}
_DECODERS_OF_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own ignore a WebM's transparency
_DEMUXER_OPTIONS = {
    "protocol_whitelist": "none",
    "enable_drefs": "0",  # a MOV's references to other files
    "codec_whitelist": "none",  # otherwise opening a file decodes the start of every track, whatever its codec
    "probesize": "32",
    "max_streams": "32",
}
_MAX_PACKETS = 50_000  # of all tracks. A minute of sound has about 3,000
_MISSING_SECONDS = Fraction(1, 4)  # a file that ends this long before its stated length is cut off

_PIXELS_KEPT = 1600 * 900  # about the most that a view has
_PIXELS_COMPARED = 640 * 360
_WIDEST = 8  # times as wide as it is high, or the reverse
_EXACT = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.BITEXACT  # the same on every processor
_BT709, _COLOUR_MATRICES = 1, (0, 1, 2, 4, 5, 6, 7, 9)  # FFmpeg converts no others, and players take them for BT.709
_TO_UPRIGHT = {  # by the signs of the first two rows and columns of the display matrix
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
}


class _Sample(NamedTuple):
    """The frame that is on the screen at `number / limits.VIDEO_SAMPLES_PER_SECOND` seconds."""

    number: int
    frame: av.VideoFrame
    pixel_aspect: Fraction


class Summary(NamedTuple):
    scored: list[Frame]
    """The chosen frames, and then any collages of other frames' writing, which have negative numbers."""
    in_collages: list[int]
    skipped: list[int]
    blend: Image.Image | None


class Video:
    """Reads and checks all of a file's packets before it decodes any, so a video past a limit is refused quickly.

    It can be decoded once, by `summarise` or by `read`. Its frames are numbered as samples.
    """

    def __init__(self, data: bytes) -> None:
        if (demuxer := video_demuxer(data)) == "mov":
            check_index(data)
        with (
            _translate_errors(),
            av.open(BytesIO(data), "r", demuxer, container_options=_DEMUXER_OPTIONS, metadata_errors="replace") as file,
        ):
            track, *others = _tracks(file)
            self._decoder, self._pixel_aspect = _decoder(track), track.sample_aspect_ratio
            self._packets, self.cut_off = _packets(file, track, len(data))
            _check_pixels(len(self._packets), track.width * track.height)
            step = 1 / (limits.VIDEO_SAMPLES_PER_SECOND * (track.time_base or Fraction(1)))  # in units of `pts`
        self.has_other_tracks = bool(others)
        """Whether a player could show another video track than the one that is decoded."""
        shown = sorted(each.pts for each in self._packets if each.pts is not None and not each.is_discard)
        if not shown:
            raise BadPictureError("The video has no frames: it is damaged, cut off, or only refers to another file.")
        _check_length((shown[-1] - shown[0]) / step / limits.VIDEO_SAMPLES_PER_SECOND)
        self._times = [shown[0] + step * number for number in range(math.ceil((shown[-1] - shown[0]) / step) + 1)]
        self._sampled = {shown[bisect_right(shown, time) - 1] for time in self._times}

    def __len__(self) -> int:
        return len(self._times)

    def digest(self) -> str:
        """Returns a hash of the compressed frames, which is the same in any container and with any sound."""
        digest = hashlib.sha256()
        for packet in self._packets:
            digest.update(packet)
        return digest.hexdigest()

    def summarise(self) -> Summary:
        squares: list[Image.Image] = []

        def samples() -> Iterator[tuple[_Sample, Planes]]:
            for sample, planes in _with_planes(self._samples()):
                squares.append(Image.fromarray(planes[0]).resize((blend.SIDE, blend.SIDE), Image.Resampling.BOX))
                yield sample, planes

        choice = choose_samples(samples(), limits.VIDEO_FRAMES_SCORED, lambda sample: _as_shown(sample).pixels)
        frames = [_as_shown(each) for each in choice.chosen]
        size, blended = frames[0].pixels.size, blend.blend(squares)
        frames += [Frame(-number, strips.draw(each, size), 0) for number, each in enumerate(choice.collages, 1)]
        in_collages = sorted({strip.position for collage in choice.collages for strip, _ in collage})
        return Summary(frames, in_collages, choice.skipped, blended and blended.resize(size).convert("RGB"))

    def read(self, wanted: Collection[int]) -> Iterator[Frame]:
        return (_as_shown(each) for each in islice(self._samples(), max(wanted) + 1) if each.number in wanted)

    def _samples(self) -> Iterator[_Sample]:
        """Yields every sample in order. The first is the first frame and the last is the last."""
        number, showing = 0, None
        for frame in self._decoded():
            while showing and number < len(self) - 1 and (frame.pts or 0) > self._times[number]:
                yield showing._replace(number=number)
                number += 1
            aspect = self._pixel_aspect or self._decoder.sample_aspect_ratio or Fraction(1)
            showing = _Sample(number, frame, min(max(aspect, Fraction(1, _WIDEST)), Fraction(_WIDEST)))
        if showing is None:
            raise BadPictureError("The video is damaged or cut off: none of its frames can be decoded.")
        yield from (showing._replace(number=each) for each in range(number, len(self)))

    def _decoded(self) -> Iterator[av.VideoFrame]:
        """Checks the limits again on what is really decoded, as a header may lie and a frame's size may change."""
        frames = 0
        with _translate_errors():
            for packet in (*self._packets, None):
                if self._decoder.name == "h264":  # it marks the frames that no other depends on
                    self._decoder.skip_frame = "NONREF" if packet and packet.pts not in self._sampled else "DEFAULT"
                try:
                    decoded = self._decoder.decode(packet)
                finally:  # the decoder fails on a frame of more than `max_pixels`
                    _check_pixels(max(frames, len(self._packets)), self._decoder.width * self._decoder.height)
                frames += len(decoded)
                for frame in decoded:
                    if frame.colorspace not in _COLOUR_MATRICES:
                        frame.colorspace = _BT709
                    yield frame


def _with_planes(samples: Iterable[_Sample]) -> Iterator[tuple[_Sample, Planes]]:
    """Adds small upright copies of each sample's Y, U and V planes, all in about the shape of the first."""
    reformatter, size, turn = VideoReformatter(), None, None
    for sample in samples:
        if size is None:
            size, turn = _size_compared(sample.frame.width / sample.frame.height), _turn(sample.frame)
        has_alpha = any(each.is_alpha for each in sample.frame.format.components)
        with _translate_errors():
            pixel_format = "yuva420p" if has_alpha else "yuv420p"
            small = reformatter.reformat(sample.frame, *size, pixel_format, interpolation=_EXACT, threads=1)
        planes = [np.asarray(memoryview(each)).reshape(each.height, -1)[:, : each.width] for each in small.planes]
        if has_alpha:  # transparent becomes darker than black, so that writing of any colour shows on it
            planes[0] = ((planes[0] // 2 + np.uint16(128)) * planes.pop() // 255).astype(np.uint8)
        yield sample, planes if turn is None else [np.asarray(Image.fromarray(each).transpose(turn)) for each in planes]


def _as_shown(sample: _Sample) -> Frame:
    """Returns the sample as a player shows it: upright, with square pixels, in RGB or RGBa."""
    frame = sample.frame
    shown = (float(frame.width * sample.pixel_aspect), float(frame.height))
    scale = min(1.0, math.sqrt(_PIXELS_KEPT / math.prod(shown)))
    width, height = (max(1, round(side * scale)) for side in shown)
    with _translate_errors():
        flags = _EXACT | Interpolation.FULL_CHR_H_INT
        rgba = VideoReformatter().reformat(frame, width, height, "rgba", interpolation=flags, threads=1)
    image = to_screen_colours(Image.fromarray(rgba.to_ndarray()), None)
    if (turn := _turn(frame)) is not None:
        image = image.transpose(turn)
    return Frame(sample.number, image, 1000 / limits.VIDEO_SAMPLES_PER_SECOND)


def _turn(frame: av.VideoFrame) -> Image.Transpose | None:
    matrix = np.frombuffer(frame.side_data.get("DISPLAYMATRIX") or bytes(36), np.int32).reshape(3, 3)[:2, :2]
    a, b, c, d = np.rint(matrix / max(1, abs(matrix.astype(float)).max())).astype(int).flat
    return _TO_UPRIGHT.get((a, b, c, d))


def _tracks(container: InputContainer) -> list[av.VideoStream]:
    """Returns the video tracks, with the one that a player would choose first. Cover art is not a video track."""
    tracks = [each for each in container.streams.video if not each.disposition & Disposition.attached_pic]
    if not tracks:
        cause = "has only sound, which memesift does not judge" if container.streams.audio else "has no video track"
        raise BadPictureError(f"The file {cause}.")
    return sorted(tracks, key=lambda each: not each.disposition & Disposition.default)


def _decoder(track: av.VideoStream) -> VideoCodecContext:
    codec = track.codec_context.codec.canonical_name if track.codec_context else "unknown"
    if codec not in _CODECS:
        raise BadPictureError(f"The video's codec is {codec}, and not a supported one ({', '.join(_CODECS.values())}).")
    decoder = track.codec_context
    if codec in _DECODERS_OF_ALPHA and {key.lower(): value for key, value in track.metadata.items()}.get("alpha_mode"):
        decoder = cast(VideoCodecContext, av.CodecContext.create(_DECODERS_OF_ALPHA[codec], "r"))
    decoder.thread_count = 1
    decoder.options = {"max_pixels": str(2 * limits.VIDEO_FRAME_PIXELS), "flags": "+bitexact"}  # it counts padding
    return decoder


def _packets(
    container: InputContainer, track: av.VideoStream, file_size: int
) -> tuple[list["av.Packet[av.stream.Stream]"], bool]:
    """Returns the track's whole packets, and whether the file is cut off."""
    stated = Fraction(container.duration or 0, av.time_base)
    _check_length(stated)
    packets, size, end, cut_off = [], 0, Fraction(0), False
    for count, packet in enumerate(container.demux()):
        size += packet.size
        if count > _MAX_PACKETS or size > 2 * file_size:  # an index can name the same bytes again and again
            raise TooLargeError(TOO_MANY_BLOCKS)
        if packet.is_corrupt:
            cut_off = True
        elif packet.size:
            end = max(end, ((packet.pts or 0) + (packet.duration or 0)) * packet.time_base)
            if packet.stream_index == track.index:
                check_packet(bytes(packet), track.codec.canonical_name, track.codec_context.extradata or b"")
                packets.append(packet)
                _check_pixels(len(packets), 0)
    return packets, cut_off or end < stated - _MISSING_SECONDS


def _check_length(seconds: Fraction) -> None:
    if int(seconds) > limits.VIDEO_SECONDS:  # a recording of one minute is often a few frames longer
        raise TooLargeError(f"The video is {int(seconds):,} seconds long, and the limit is {limits.VIDEO_SECONDS}.")


def _check_pixels(frames: int, pixels_of_each: int) -> None:
    if frames > limits.VIDEO_FRAMES:
        raise TooLargeError(f"The video has more than {limits.VIDEO_FRAMES:,} frames.")
    if pixels_of_each > limits.VIDEO_FRAME_PIXELS:
        raise TooLargeError(f"A frame of the video has more than {limits.VIDEO_FRAME_PIXELS // 10**6} megapixels.")
    if frames * pixels_of_each > limits.VIDEO_PIXELS:
        raise TooLargeError(f"The video's frames have more than {limits.VIDEO_PIXELS // 10**6:,} megapixels in total.")


def _size_compared(aspect: float) -> tuple[int, int]:
    aspect = min(max(aspect, 1 / _WIDEST), _WIDEST)
    width, height = (32 * round(math.sqrt(_PIXELS_COMPARED * each) / 32) for each in (aspect, 1 / aspect))
    return width, height


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except MemesiftError:
        raise
    except Exception as error:  # not only FFmpeg's own, as a damaged file can make it seek to any position
        raise BadPictureError(f"The video is damaged or cut off: {getattr(error, 'strerror', error)}.") from None
