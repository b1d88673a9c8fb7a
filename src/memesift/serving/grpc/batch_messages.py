"""Counts a gRPC batch's items before it is parsed. An empty item is two bytes on the wire, and far more in memory."""

from memesift.schema import limits
from memesift.schema.errors import TooLargeError

_VARINT, _LENGTH_DELIMITED = 0, 2  # protobuf's wire types
_FIXED_SIZES = {1: 8, 5: 4}
_ITEMS_FIELD = 1
_VARINT_BYTES = 10


def check_batch_message(message: bytes) -> None:
    """Raises TooLargeError for too many items. It reads only top-level fields, and leaves bad data to the parser."""
    offset = items = fields = 0
    while offset < len(message):
        tag, offset = _varint(message, offset)
        number, wire_type = divmod(tag, 8)
        if wire_type in (_VARINT, _LENGTH_DELIMITED):
            value, offset = _varint(message, offset)
            offset += value if wire_type == _LENGTH_DELIMITED else 0
        offset += _FIXED_SIZES.get(wire_type, 0)
        items, fields = items + (number == _ITEMS_FIELD), fields + 1
        if items > limits.BATCH_ITEMS or fields > limits.REQUEST_VALUES:
            raise TooLargeError(f"A batch holds at most {limits.BATCH_ITEMS} items, and this has more.")


def _varint(message: bytes, offset: int) -> tuple[int, int]:
    value = size = 0
    for size, byte in enumerate(message[offset : offset + _VARINT_BYTES], 1):
        value |= (byte & 0x7F) << 7 * (size - 1)
        if byte < 0x80:
            break
    return value, offset + size
