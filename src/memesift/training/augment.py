"""FixMatch's strong augmentation, as in the paper: a pseudo-labelled picture is trained on with a part covered."""

import hashlib
import random
from dataclasses import replace

from PIL.Image import Image

from memesift.schema.meme import Example, Meme, Picture
from memesift.schema.recipes import Recipe

GREY = (128, 128, 128)


def training_meme(example: Example, recipe: Recipe) -> Meme:
    """Returns the meme as it is trained on, which for a pseudo-label is with the recipe's cutout."""
    return cutout(example.meme, recipe.pseudo_labels.cutout, recipe.seed) if example.is_pseudo else example.meme


def cutout(meme: Meme, share: float, seed: int) -> Meme:
    """Returns the meme with a grey square on its picture. The result has its own digest and its own cached features."""
    picture = meme.picture
    if picture is None or not share:
        return meme
    mark = hashlib.sha256(f"cutout {share} {seed} {picture.digest}".encode()).hexdigest()
    digest = f"{picture.digest}-cutout-{mark[:16]}"  # so that its features are erased with the picture's

    def holed(view: Image) -> Image:
        image, place = view.copy(), random.Random(mark)
        side = max(round(min(image.size) * share), 1)
        left, top = (place.randint(0, length - side) for length in image.size)
        image.paste(GREY, (left, top, left + side, top + side))
        return image

    cut = Picture(
        digest,
        lambda: holed(picture.pixels()),
        stem=picture.stem and f"{picture.stem}-cutout-{mark[:8]}",
        view_count=picture.view_count,
        further_pixels=lambda: [holed(view) for view in picture.further_pixels()],
    )
    return replace(meme, picture=cut)
