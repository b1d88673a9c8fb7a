"""Generated pictures with the detail of a photo, and the changes that people make to copies of them."""

from functools import cache
from io import BytesIO

import numpy as np
import pdqhash
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from memesift.inputs.memes import make_meme, picture_text, with_reading
from memesift.inputs.pictures import decode_picture


@cache
def scene(seed):
    draw = np.random.default_rng(seed)
    layers = [Image.fromarray(draw.integers(256, size=(side, side, 3), dtype=np.uint8)) for side in (4, 9, 20)]
    levels = np.mean([layer.resize((320, 280), Image.Resampling.BICUBIC) for layer in layers], axis=0)
    return Image.fromarray(np.clip(1.6 * levels - 90, 0, 225).astype(np.uint8))


def cropped(image, left, top, right, bottom):
    width, height = image.size
    return image.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))


def screenshot(image):
    page = Image.new("RGB", (image.width + 40, 800), "white")
    page.paste(image, (20, 220))
    pen = ImageDraw.Draw(page)
    pen.ellipse((20, 130, 70, 180), "teal")
    for top in (10, 140, 560, 600, 640, 770):
        pen.text((8 if top == 10 else 90, top), "Home, replies and other things to tap on", "black", font_size=17)
    return page


def with_sticker(image):
    image = image.copy()
    ImageDraw.Draw(image).ellipse((200, 40, 260, 100), "yellow")
    return image


CHANGES = {
    "a crop of 1%": lambda image: cropped(image, 0.01, 0.01, 0.01, 0.01),
    "a crop of 20% on one side": lambda image: cropped(image, 0.2, 0, 0, 0),
    "an uneven crop": lambda image: cropped(image, 0.04, 0.11, 0.09, 0.02),
    "a border": lambda image: ImageOps.expand(image, (37, 11), "white"),
    "two borders": lambda image: ImageOps.expand(ImageOps.expand(image, 12, "red"), (90, 5), "black"),
    "a screenshot": screenshot,
    "a mirror": ImageOps.mirror,
    "a mirrored crop": lambda image: ImageOps.mirror(cropped(image, 0.1, 0.05, 0, 0.05)),
    "a quarter turn": lambda image: image.rotate(90, expand=True),
    "a tilt": lambda image: cropped(image.rotate(4), 0.04, 0.04, 0.04, 0.04),
    "a squeeze": lambda image: image.resize((150, 280)),
    "a dull grey blur": lambda image: ImageEnhance.Contrast(image.convert("L")).enhance(0.6).filter(ImageFilter.BLUR),
    "a sticker": with_sticker,
}


def as_jpeg(image):
    file = BytesIO()
    image.save(file, "JPEG", quality=70)
    return file.getvalue()


def library_pdq(image):
    """Hashes a picture as ThreatExchange does: at its full size, with the bits in the library's order."""
    return int("".join(map(str, pdqhash.compute(np.asarray(image))[0])), 2).to_bytes(32)


def posted(image, text="", caption="", read=None, unreadable=False):
    """A meme as the worker has it. `read` stands for what the reader found."""
    meme = make_meme(image and decode_picture(as_jpeg(image)), text, caption)
    return meme if read is None else with_reading(meme, picture_text(read, unreadable, "a reader"))
