"""Turns a meme, as a Python caller gives it, into the fields of a request."""

import os
import sys
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypedDict

from memesift_client import limits
from memesift_client.errors import BadInputError, BadPictureError, MemesiftError
from memesift_client.replies import Refusal

if TYPE_CHECKING:
    from PIL.Image import Image

PictureSource: TypeAlias = "str | os.PathLike[str] | bytes | Image"

_PNG_MODES = ("1", "L", "LA", "I;16", "I;16B", "P", "RGB", "RGBA")


class Item(TypedDict, total=False):
    """One meme of a batch. It needs at least one of a picture, a text and a caption."""

    image: "PictureSource | None"
    text: str | None
    caption: str | None
    ref: str | None
    sender: str | None
    country: str | None
    store: bool | None


def fields_of(item: Item) -> dict[str, object]:
    """Returns the item's fields, with the picture as the bytes of a file."""
    if not isinstance(item, Mapping):
        raise BadInputError(f'An item must be a dict such as {{"image": ..., "text": ...}}, not {type(item).__name__}.')
    return {**item, "image": picture_bytes(item.get("image"))}


def refusal_of(item: Item, error: MemesiftError) -> Refusal:
    ref = item.get("ref") if isinstance(item, Mapping) else None
    return Refusal(ref=None if ref is None else str(ref), error=error.problem())


def picture_bytes(source: "PictureSource | None") -> bytes | None:
    if source is None:
        return None
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, str | os.PathLike):
        return _read_file(source)
    pillow = sys.modules.get("PIL.Image")  # Pillow may not be installed. Whoever has a PIL image has imported it
    if not (pillow and isinstance(source, pillow.Image)):
        raise BadInputError(f"A picture must be a path, bytes or a PIL image, not {type(source).__name__}.")
    return _encode(source)


def _read_file(path: str | os.PathLike[str]) -> bytes:
    name = os.fspath(path)
    if name.startswith(("http://", "https://", "data:")):
        raise BadInputError("memesift never fetches a URL. Give the picture as a path, bytes or a PIL image.")
    try:
        with Path(name).open("rb") as file:
            return file.read(limits.PICTURE_BYTES + 1)  # one more byte is enough to have a larger file refused
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise BadInputError(f"The picture {name[:200]!r} cannot be read: {cause}.") from None


def _encode(image: "Image") -> bytes:
    """Encodes as PNG if that fits the limit, so that the image gets the same score and labels as its original file."""
    from PIL import ImageOps

    file = BytesIO()
    try:
        image = ImageOps.exif_transpose(image)
        if image.mode not in _PNG_MODES:
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image.save(file, "PNG", compress_level=1)
        if file.tell() > limits.PICTURE_BYTES and image.mode == "RGB":  # typically a photo from a phone
            image.save(file := BytesIO(), "JPEG", quality=95)
    except Exception as error:  # Pillow decodes only now, and raises many kinds on damaged data or a closed file
        raise BadPictureError(f"The PIL image is damaged, empty or closed: {error!r}") from None
    return file.getvalue()
