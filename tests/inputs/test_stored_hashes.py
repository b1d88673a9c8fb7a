"""Labels, quarantines and erasure find a picture by the hashes that were stored for it, so these must never change."""

import hashlib
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from memesift.inputs.pictures import decode_picture
from tests.support.memes import encoded

TURNED = Image.Exif()
TURNED[ExifTags.Base.Orientation] = 6


def pattern(width, height):
    """It is made with integers alone, so that no library's version can change it."""
    y, x = np.ogrid[:height, :width]
    u, v = 97 * x // width, 89 * y // height
    channels = [(u * u + 3 * u * v) // 23 + x % 7, (v * v + 5 * u) // 11 + y % 5, u * v // 13]
    return Image.fromarray(np.dstack(channels).astype(np.uint8))


FILES = {
    "a large photo": lambda: encoded(pattern(2403, 1801), "BMP"),
    "a turned picture": lambda: encoded(pattern(403, 301), exif=TURNED),
    "a picture in a frame": lambda: encoded(ImageOps.expand(pattern(403, 301), (20, 120, 20, 40), "white")),
    "a transparent picture": lambda: encoded(pattern(403, 301).convert("L"), transparency=90),
}
STORED = {
    "a large photo": (
        "f488b04477839ed9099ac0c95594cd8ec21dcd65751a1a06b003b7cd54a4a076",
        "152a15d1b457a6b625906cb6cd57a9d41aa474a7e92a13662c65d1cd2e1ed9fc",
        "0e1bacb25dfbd9efa5b5a78fc53ee53f3ddc0392434adfebf6bb85edf017fd9d",
    ),
    "a turned picture": (
        "165e3f0e601bca81b9ba90ee49210b1911926663b3fd43fd29b8d978a27a34f4",
        "64639770483fad0056fc2a3f85c73e6399b0e65841ac2e96d572629ac7677719",
        "8c4b9a8ff70d62969b597fcd71522070aeb3f56d6abc0f0b8d678a250498d0e5",
    ),
    "a picture in a frame": (
        "c141dba71da36bc8960db4ff9e875862bd8edc849cde5ac128ff859dd420ea16",
        "4c21aabfdfbe1529af6a5a5414956dabd354aeeef9cbffba045511c10005105c",
        "64d39211e58af82b65cc261fc904587cb73cc4514023a147f7cd8617ce885fd7",
    ),
    "a transparent picture": (
        "e56192578dc0680ee6ab0afdc26f2874dede243a6f2f139f36fe9292365fa670",
        "574a1591b457b6d225906cb4cd57a9d41ab474a7e92a13222c65d1cd2e1ef9fc",
        "6e39e8c81acbe8e061098169811080dacb5b7421a8a5be88b21f5ad909436fbc",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_keeps_its_digest_its_pdq_hash_and_its_signature(name):
    picture = decode_picture(FILES[name]())
    assert (picture.digest, picture.pdq.hex(), hashlib.sha256(picture.signature).hexdigest()) == STORED[name]


def test_the_digest_of_a_large_jpeg_covers_every_pixel_at_full_size():
    file = encoded(pattern(2403, 1801), "JPEG", exif=TURNED)
    upright = ImageOps.exif_transpose(Image.open(BytesIO(file)))
    assert decode_picture(file).digest == hashlib.sha256(b"1801x2403:" + upright.tobytes()).hexdigest()
