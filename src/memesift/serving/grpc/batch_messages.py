"""Counts a gRPC batch's items before it is parsed: two bytes make an empty one, which takes far more to hold."""

from memesift.schema import limits
from memesift.schema.errors import TooLargeError

_VARINT, _LENGTH_FIRST = 0, 2  # protobuf's wire types
_FIXED_SIZES = {1: 8, 5: 4}
_ITEMS = 1  # the field's number
_VARINT_BYTES = 10


def check_batch_message(message: bytes) -> None:
    """It reads only the outermost fields, and leaves what is malformed for the parser to refuse."""
    at = items = fields = 0
    while at < len(message):
        tag, at = _varint(message, at)
        number, kind = divmod(tag, 8)
        if kind in (_VARINT, _LENGTH_FIRST):
            value, at = _varint(message, at)
            at += value if kind == _LENGTH_FIRST else 0
        at += _FIXED_SIZES.get(kind, 0)
        items, fields = items + (number == _ITEMS), fields + 1
        if items > limits.BATCH_ITEMS or fields > limits.REQUEST_VALUES:
            raise TooLargeError(f"A batch holds at most {limits.BATCH_ITEMS} items, and this has more.")


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = size = 0
    for size, byte in enumerate(message[at : at + _VARINT_BYTES], 1):
        value |= (byte & 0x7F) << 7 * (size - 1)
        if byte < 0x80:
            break
    return value, at + size
