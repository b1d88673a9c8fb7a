"""Refuses small files on which one call to FFmpeg would spend gigabytes or minutes before any limit is checked."""

import re
from collections.abc import Iterator
from itertools import count, islice

from memesift.schema.errors import BadPictureError, TooLargeError

TOO_MANY_BLOCKS = "The video's file is split into too many blocks."

_MAX_INDEX_ENTRIES = 6_000_000  # uncompressed sound has one for each of its samples: a minute has 2.9 million
_MAX_BOXES = 50_000
_COUNT_AT = {b"stsz": 12, b"stz2": 12, b"trun": 8, b"elst": 8}  # bytes from a box's name to the number of its entries
_BOXES = re.compile(b"|".join([*_COUNT_AT, b"cmov"]))
_AROUND_TAGS = {b"moov", b"trak", b"mdia", b"udta", b"meta", b"ilst"}
_LISTS_OF_TAGS = {b"udta", b"meta", b"ilst"}
_OPAQUE = {b"mdat", b"uuid", b"hdlr", b"free", b"skip"}
# FFmpeg looks for boxes inside these wherever they are, even among tags.
_CONTAINERS = _AROUND_TAGS | set(b"dinf edts hoov iprp minf moof mvex schi sinf stbl stsd traf tref wave wide".split())
_DEEPEST = 6

_MAX_FRAMES_IN_A_PACKET = 10  # AV1 sends up to seven hidden frames with one that is shown
_MAX_UNITS_IN_A_PACKET = 1000
_AV1_FRAME_UNITS = (3, 6)
_H264_FIRST_SLICE = rb"[\x01\x21\x41\x61\x05\x25\x45\x65][\x80-\xff]"


def check_index(mp4: bytes) -> None:
    """FFmpeg builds an MP4's or a MOV's index when it opens the file, with every stated sample once for each edit.

    This searches for the boxes by name, because FFmpeg also accepts them where they do not belong.
    """
    samples, edits = 0, 1
    ends = [0, *(end for span in _opaque_spans(mp4, 0, len(mp4), (), count()) for end in span), len(mp4)]
    searched = zip(ends[::2], ends[1::2], strict=True)
    for number, box in enumerate(found for span in searched for found in _BOXES.finditer(mp4, *span)):
        if box[0] == b"cmov":
            raise BadPictureError("The video has a compressed header, which is not supported.")
        entries = _number(mp4, box.start() + _COUNT_AT[box[0]], 4)
        samples, edits = (samples, max(edits, entries)) if box[0] == b"elst" else (samples + entries, edits)
        if samples * edits > _MAX_INDEX_ENTRIES or number > _MAX_BOXES:
            raise TooLargeError(TOO_MANY_BLOCKS)


def check_packet(packet: bytes, codec: str, header: bytes) -> None:
    """The decoders of H.264 and AV1 decode any number of frames that are sent as one. `header` is the track's."""
    if codec == "av1":
        are_frames = list(islice(_av1_units(packet), _MAX_UNITS_IN_A_PACKET))
    elif codec == "h264":
        are_frames = list(islice(_h264_units(packet, header), _MAX_UNITS_IN_A_PACKET))
    else:
        return
    if sum(are_frames) > _MAX_FRAMES_IN_A_PACKET or len(are_frames) == _MAX_UNITS_IN_A_PACKET:
        raise BadPictureError("The video is damaged: it has many frames in the place of one.")


def _opaque_spans(
    mp4: bytes, at: int, end: int, parents: tuple[bytes, ...], walked: Iterator[int]
) -> Iterator[tuple[int, int]]:
    """Yields the boxes of frames, tags and padding. They may spell any name, and FFmpeg looks for no box in them."""
    while at + 8 <= end and next(walked) < _MAX_BOXES:
        size, name, inside = _number(mp4, at, 4), mp4[at + 4 : at + 8], at + 8
        size, inside = (_number(mp4, inside, 8), inside + 8) if size == 1 else (size or end - at, inside)
        if at + size < inside:
            return
        after, first = min(at + size, end), mp4[inside + 4 : inside + 8]
        is_tag = bool(parents) and parents[-1] in _LISTS_OF_TAGS and name not in _CONTAINERS and not _BOXES.match(name)
        if name == b"meta" and first != b"hdlr":  # an MP4's has a version before its boxes, and a MOV's has none
            inside, first = inside + 4, mp4[inside + 8 : inside + 12]
        if name in _AROUND_TAGS and len(parents) < _DEEPEST and (name != b"meta" or first == b"hdlr"):
            yield from _opaque_spans(mp4, inside, after, (*parents, name), walked)
        elif (is_tag or name in _OPAQUE) and first not in (b"mvhd", b"cmov"):  # FFmpeg may take padding for a header
            yield at, after
        at = after


def _av1_units(packet: bytes) -> Iterator[bool]:
    """Yields, for each unit of the packet, whether it starts a frame."""
    at = 0
    while at < len(packet):
        kind, has_extension, has_size = packet[at] >> 3 & 15, packet[at] >> 2 & 1, packet[at] & 2
        yield kind in _AV1_FRAME_UNITS
        at, size = at + 1 + has_extension, 0 if has_size else len(packet)
        for place, byte in enumerate(packet[at : at + 8]):  # seven bits a byte, the lowest first
            at, size = at + 1, size + ((byte & 127) << 7 * place)
            if byte < 128:
                break
        at += size


def _h264_units(packet: bytes, header: bytes) -> Iterator[bool]:
    """Yields whether each unit starts a frame. A unit follows either a start code or its length."""
    yield from (True for _ in re.finditer(b"\0\0\1" + _H264_FIRST_SLICE, packet))
    if header.startswith(b"\1") and not packet.startswith(b"\0\0\0\1"):
        at, width = 0, (_number(header, 4, 1) & 3) + 1
        while at < len(packet):
            yield re.match(_H264_FIRST_SLICE, packet[at + width : at + width + 2]) is not None
            at += width + _number(packet, at, width)


def _number(data: bytes, at: int, length: int) -> int:
    return int.from_bytes(data[at : at + length])
