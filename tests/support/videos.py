"""Small generated videos."""

from fractions import Fraction
from io import BytesIO

import av
import numpy as np
from PIL import ImageDraw, ImageFont

from tests.support.memes import drawing

SIZE, RATE = (320, 180), 8
_FAST = {
    "libx264": {"preset": "veryfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx": {"deadline": "realtime", "b": "1M", "auto-alt-ref": "0"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "b": "1M"},
    "libsvtav1": {"preset": "12", "svtav1-params": "lp=1"},
    "mpeg4": {"b": "1M"},
}


def encoded(frames, container="mp4", codec="libx264", *, rate=RATE, times=None, pixels="yuv420p", adjust=None, **muxer):
    """`times` are in milliseconds. `adjust` is called with the container and its track before any frame is written."""
    file = BytesIO()
    with av.open(file, "w", container, container_options=muxer) as output:
        track = output.add_stream(codec, rate, _FAST.get(codec, {}))
        (track.width, track.height), track.pix_fmt, track.thread_count = frames[0].size, pixels, 1
        if times:
            track.codec_context.time_base = Fraction(1, 1000)
        if adjust:
            adjust(output, track)
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.asarray(image.convert("RGBA")), "rgba")
            frame.pts = times[number] if times else number
            output.mux(track.encode(frame))
        output.mux(track.encode())
    return file.getvalue()


def shots(*seeds, seconds=1):
    return [image for seed in seeds for image in [drawing(seed, SIZE)] * seconds * RATE]


def with_words(image, words, size=14):
    image = image.copy()
    font = ImageFont.load_default(size)
    ImageDraw.Draw(image).text((12, 8), words, "white", font, stroke_width=1, stroke_fill="black")
    return image


def clip(seed):
    """An MP4 of two shots."""
    return encoded(shots(seed, seed + 1000))
