"""FixMatch's strong augmentation, as the paper uses it: a pseudo-label is learnt on a picture with a hole in it."""

import hashlib
import random
from dataclasses import replace

from PIL.Image import Image

from memesift.inputs.pictures import GREY
from memesift.schema.meme import Meme, Picture


def cutout(meme: Meme, share: float, seed: int) -> Meme:
    """The same meme under a grey square. It is a new picture, so its features are extracted again and cached apart."""
    picture = meme.picture
    if picture is None or not share:
        return meme
    digest = hashlib.sha256(f"cutout {share} {seed} {picture.digest}".encode()).hexdigest()

    def pixels() -> Image:
        image, place = picture.pixels().copy(), random.Random(digest)
        side = max(round(min(image.size) * share), 1)
        left, top = (place.randint(0, length - side) for length in image.size)
        image.paste(GREY, (left, top, left + side, top + side))
        return image

    return replace(meme, picture=Picture(digest, pixels, stem=picture.stem and f"{picture.stem}-cutout-{digest[:8]}"))
