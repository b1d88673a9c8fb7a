"""Opens a picture by its content, or says what kind of file it is instead. No pixel is decoded here."""

import re
from io import BytesIO
from pathlib import Path
from typing import cast

from PIL import Image, ImageFile, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base

from memesift.schema import limits
from memesift.schema.errors import BadPictureError, TooLargeError

TOO_MANY_PIXELS = f"The picture has more than {limits.PICTURE_PIXELS // 10**6} megapixels."

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")
_MAX_READS = 500_000  # the largest GIF takes a third of that
_MAX_SCANS = 500  # of a progressive JPEG. Ten is usual, and each is a pass over the whole picture
_LONGEST_HEADER = 9  # bytes

_HEAD = 2048  # bytes
_HEIC = rb"....ftyp(?:....){0,12}?(?:hei[cxms]|hev[cxms])"
_BEFORE_MARKUP = rb"(?:\xef\xbb\xbf)?\s*"
_PICTURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(?:....){0,12}?avi[fs]",
    "BMP": rb"BM....\0\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "HEIC": _HEIC,
}
_VIDEOS = {  # by FFmpeg's demuxer. An old MOV has no `ftyp`, and a HEIF picture has a brand of its own
    "mov": rb"(?!....ftyp(?:....){0,12}?m[is]f1)(?:....ftyp|[\0\x01]...(?:moov|mdat|wide|free))",
    "matroska": rb"\x1a\x45\xdf\xa3",
}
_OTHER_VIDEOS = rb"RIFF....AVI |FLV\x01|\0\0\x01[\xb3\xba]|\x30\x26\xb2\x75"
_OTHER_FILES = {
    "a PDF document": rb"%PDF-",
    "an SVG drawing": _BEFORE_MARKUP + rb"(?!.*<html)(?=<).*<svg\b",
    "an HTML page": _BEFORE_MARKUP + rb"(?=<)(?i:.*<(?:!doctype html|html|head|body|title|meta|script|div|img|h1|p)\b)",
    "an XML document": _BEFORE_MARKUP + rb"<\?xml",
    "a JPEG XL picture": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "a Photoshop document": rb"8BPS",
    "a compressed archive": rb"PK\x03\x04|\x1f\x8b",
    "text": rb"[^\0-\x08\x0e-\x1f]+\Z",
}


class LimitedFile(BytesIO):
    """A file that limits its reads. Pillow parses blocks in Python, so millions of empty ones take a minute."""

    ran_out = False
    """Whether the last read met the end of the file where more should have been."""
    _reads = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads += 1
        if self._reads > _MAX_READS:
            raise TooLargeError("The picture's file is split into too many blocks.")
        block = super().read(size)
        self.ran_out = len(block) < min(size or 0, _LONGEST_HEADER)
        return block


def open_picture(source: LimitedFile) -> ImageFile.ImageFile:
    data = source.getvalue()
    if not data:
        raise BadPictureError("The picture is an empty file.")
    try:
        image = Image.open(source, formats=_FORMATS)
    except UnidentifiedImageError:
        if not re.match(_HEIC, data, re.DOTALL):
            raise BadPictureError(_not_a_picture(data[:_HEAD])) from None
        image = _open_heic(data)
    check_size(image)
    if image.info.get("progressive") and data.count(b"\xff\xda") > _MAX_SCANS:
        raise TooLargeError(f"The picture is a JPEG of more than {_MAX_SCANS} scans.")
    return image


def check_size(image: Image.Image) -> None:
    pixels = image.width * image.height
    if isinstance(image, TiffImagePlugin.TiffImageFile):  # its tile may be larger than it, and is decoded whole
        width, length = (int(image.tag_v2.get(side, 0)) for side in (Base.TileWidth, Base.TileLength))
        pixels = max(pixels, width * length)
    if pixels > limits.PICTURE_PIXELS:
        raise TooLargeError(TOO_MANY_PIXELS)


def _open_heic(data: bytes) -> ImageFile.ImageFile:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise BadPictureError("The picture is HEIC, which needs an extra: pip install 'memesift[heic]'") from None
    return cast(ImageFile.ImageFile, HeifImageFile(BytesIO(data)))  # type: ignore[no-untyped-call]


def video_demuxer(data: bytes) -> str | None:
    """Returns None unless the file is a video. AVIF and HEIC share the container of MP4, and are pictures."""
    return None if _first_match(_PICTURES, data[:_HEAD]) else _first_match(_VIDEOS, data[:_HEAD])


def starts_as_a_picture(path: Path) -> bool:
    """Returns True for a video too."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return _first_match(_PICTURES | _VIDEOS, file.read(_HEAD)) is not None
    except OSError:
        return False


def _not_a_picture(head: bytes) -> str:
    if name := _first_match(_PICTURES, head):
        return f"The picture is damaged or cut off: it starts as {name}, but its header cannot be read."
    if re.match(_OTHER_VIDEOS, head, re.DOTALL):
        return "The file is a video, but not in a supported format (MP4, MOV, WebM)."
    what = _first_match(_OTHER_FILES, head)
    return f"The file is {f'{what}, ' if what else ''}not a picture in a supported format ({', '.join(_PICTURES)})."


def _first_match(signatures: dict[str, bytes], head: bytes) -> str | None:
    return next((name for name, signature in signatures.items() if re.match(signature, head, re.DOTALL)), None)
