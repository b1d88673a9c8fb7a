"""Pictures of more than one view, and colour profiles."""

import struct

from PIL import Image, ImageCms

from tests.support.memes import encoded

_SRGB_PRIMARIES = [(0.43607, 0.22249, 0.01392), (0.38515, 0.71687, 0.09708), (0.14307, 0.06061, 0.71410)]
_D50 = (0.9642, 1.0, 0.8249)


def animation(frames, kind="PNG", **options):
    lossless = {"lossless": True} if kind == "WEBP" else {}
    return encoded(frames[0], kind, save_all=True, append_images=frames[1:], **lossless, **options)


def strip(panels):
    """Top to bottom."""
    width, height = panels[0].size
    image = Image.new("RGB", (width, height * len(panels)))
    for number, panel in enumerate(panels):
        image.paste(panel, (0, number * height))
    return image


def in_ink(image, ink):
    """One colour throughout. The picture is all in how transparent it is."""
    inked = Image.new("RGB", image.size, ink)
    inked.putalpha(image.convert("L"))
    return inked


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def profile(space="RGB ", curve=None, primaries=(0, 1, 2)):
    """An ICC profile with sRGB's primaries in any order. `curve` gives a level's light, by default as sRGB does."""
    curve = curve or (lambda level: level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4)
    tone = b"curv" + struct.pack(">2I256H", 0, 256, *(round(65535 * curve(level / 255)) for level in range(256)))
    tags = {b"wtpt": b"XYZ \0\0\0\0" + _fixed(_D50), b"kTRC": tone}
    for channel, primary in zip((b"r", b"g", b"b"), primaries, strict=True):
        tags |= {channel + b"XYZ": b"XYZ \0\0\0\0" + _fixed(_SRGB_PRIMARIES[primary]), channel + b"TRC": tone}
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        table, body = table + name + struct.pack(">2I", start + len(body), len(content)), body + content
    header = struct.pack(
        ">I4xI4s4s4s12x4s28x", start + len(body), 0x02100000, b"mntr", space.encode(), b"XYZ ", b"acsp"
    )
    return (header + _fixed(_D50)).ljust(128, b"\0") + table + body


def _fixed(numbers):
    return struct.pack(">3i", *(round(each * 65536) for each in numbers))
