"""The kinds of change that people make to a meme before they post it again. AugLy makes most of them."""

import random
from collections.abc import Callable
from pathlib import Path

import augly.image as augly
import numpy as np
from augly.utils import SCREENSHOT_TEMPLATES_DIR, SMILEY_EMOJI_DIR
from PIL import Image, ImageDraw, ImageFont, ImageOps

Change = Callable[[Image.Image, random.Random], Image.Image]

_COMMENTS = ["Liked by sam_k and 212 others", "View all 48 comments", "lol who made this", "2 hours ago"]
_THEMES = [  # the colours of the page, of its cards and of its text
    ("#f0f2f5", "white", "black"),
    ("#dae0e6", "white", "black"),
    ("white", "white", "black"),
    ("#18191a", "#2b2d31", "white"),
]


def _colour(draw: random.Random) -> tuple[int, int, int]:
    return draw.choice([(0, 0, 0), (255, 255, 255), tuple(draw.choices(range(256), k=3))])


def _crop(least: float, most: float) -> Change:
    """Takes a share between `least` and `most` of the width and of the height, split at random between the edges."""

    def change(image: Image.Image, draw: random.Random) -> Image.Image:
        across, down = draw.uniform(least, most), draw.uniform(least, most)
        left, top = across * draw.random(), down * draw.random()
        return augly.crop(image, x1=left, y1=top, x2=1 - (across - left), y2=1 - (down - top))

    return change


def _phone_screenshot(image: Image.Image, draw: random.Random) -> Image.Image:
    page, ink = draw.choice([("white", "black"), ("#15202b", "white"), ("black", "white")])
    screen, margin = Image.new("RGB", (480, 1000), page), draw.choice([0, 16])
    pen, font = ImageDraw.Draw(screen), ImageFont.load_default(18)
    post = ImageOps.contain(image, (480 - 2 * margin, 620))
    screen.paste(post, ((480 - post.width) // 2, 170))
    pen.text((16, 10), "9:41", ink, font)
    pen.rectangle((425, 12, 462, 28), ink)
    pen.ellipse((16, 100, 66, 150), "teal")
    pen.text((80, 115), "daily.laughs", ink, font)
    for row, line in enumerate(_COMMENTS):
        pen.text((16, 190 + post.height + 32 * row), line, ink, font)
    for left in range(40, 480, 95):
        pen.ellipse((left, 950, left + 28, 978), outline=ink, width=2)
    return screen


def _web_page(image: Image.Image, draw: random.Random) -> Image.Image:
    """Draws a desktop feed with a header, a sidebar and cards, of which the meme covers from 2% to 20%."""
    page, card, ink = draw.choice(_THEMES)
    screen, left, side = Image.new("RGB", (1440, 900), page), draw.randint(320, 480), draw.randint(300, 520)
    pen, font, top = ImageDraw.Draw(screen), ImageFont.load_default(16), draw.randint(200, 850 - side)
    pen.rectangle((0, 0, draw.randint(160, 280), 900), draw.choice([page, card, "#3f0e40"]))
    pen.rectangle((0, 0, 1440, draw.randint(40, 80)), draw.choice([card, "#3b5998"]))
    for start, end in ((100, top - 90), (top - 70, top + side + 40)):
        pen.rounded_rectangle((left - 16, start, left + 556, end), 8, card)
    post = ImageOps.contain(image, (540, side))
    screen.paste(post, (left + (540 - post.width) // 2, top))
    screen.paste(Image.linear_gradient("L").resize((200, 110)), (1140, 120))  # an advertisement
    pen.ellipse((left, top - 58, left + 44, top - 14), "teal")
    for row, line in enumerate(_COMMENTS * 2):
        for place in ((16, 12 + 96 * row), (1140, 260 + 84 * row)):
            pen.text(place, line[:18], ink, font)
    pen.text((left, top + side + 12), _COMMENTS[0], ink, font)
    return screen


def _screenshot(template: str) -> Change:
    path = str(Path(SCREENSHOT_TEMPLATES_DIR) / template)
    return lambda image, draw: augly.overlay_onto_screenshot(image, template_filepath=path)


def _emoji(image: Image.Image, draw: random.Random) -> Image.Image:
    emoji, place = draw.choice(sorted(Path(SMILEY_EMOJI_DIR).glob("*.png"))), {"x_pos": 0.8 * draw.random()}
    size = draw.uniform(0.1, 0.25)
    return augly.overlay_emoji(image, emoji_path=str(emoji), emoji_size=size, y_pos=0.75 * draw.random(), **place)


def _watermark(image: Image.Image, draw: random.Random) -> Image.Image:
    image = image.copy()
    place = (image.width * draw.uniform(0, 0.5), image.height * draw.uniform(0.1, 0.9))
    ImageDraw.Draw(image).text(
        place, "@memes4days", "white", font_size=image.width / 16, stroke_width=1, stroke_fill="grey"
    )
    return image


def _noise(image: Image.Image, draw: random.Random) -> Image.Image:
    noise = np.random.default_rng(draw.randrange(2**32)).normal(0, draw.uniform(8, 25), (image.height, image.width, 3))
    return Image.fromarray(np.clip(np.asarray(image) + noise, 0, 255).astype(np.uint8))


def _perspective(image: Image.Image, draw: random.Random) -> Image.Image:
    """Moves each corner by up to 5%. AugLy's own change of perspective does not run on NumPy 2."""
    corners = np.array([[0, 0], [0, 1], [1, 1], [1, 0]]) + [[draw.uniform(-0.05, 0.05) for _ in "xy"] for _ in range(4)]
    return image.transform(
        image.size, Image.Transform.QUAD, (corners * image.size).ravel().tolist(), Image.Resampling.BICUBIC
    )


def _tilt(draw: random.Random, least: float, most: float) -> float:
    return draw.choice([-1, 1]) * draw.uniform(least, most)


def _one_after_another(*changes: Change) -> Change:
    def change(image: Image.Image, draw: random.Random) -> Image.Image:
        for each in changes:
            image = each(image, draw).convert("RGB")
        return image

    return change


TUNED_ON: dict[str, Change] = {
    "Crop of 1 to 10%": _crop(0.01, 0.1),
    "Crop of 10 to 20%": _crop(0.1, 0.2),
    "Border": lambda image, draw: augly.pad(
        image, w_factor=draw.uniform(0.02, 0.25), h_factor=draw.uniform(0.02, 0.25), color=_colour(draw)
    ),
    "Phone screenshot": _phone_screenshot,
    "AugLy's web screenshot": _screenshot("web.png"),
    "Desktop feed": _web_page,
    "Mirror": lambda image, draw: augly.hflip(image),
    "Rotation by 1 to 10 degrees": lambda image, draw: augly.rotate(image, degrees=_tilt(draw, 1, 10)),
    "Rotation by 90 degrees": lambda image, draw: image.rotate(draw.choice([90, 270]), expand=True),
    "Rescaling and JPEG": lambda image, draw: augly.encoding_quality(
        augly.scale(image, factor=draw.uniform(0.6, 1.5)), quality=draw.randint(15, 50)
    ),
    "Blur": lambda image, draw: augly.blur(image, radius=draw.uniform(0.8, 2)),
    "Colour filter": lambda image, draw: augly.color_jitter(
        image, brightness_factor=draw.uniform(0.6, 1.4), contrast_factor=draw.uniform(0.6, 1.4), saturation_factor=2
    ),
    "Emoji": _emoji,
}
HELD_OUT: dict[str, Change] = {
    "Padding to a square": lambda image, draw: augly.pad_square(image, color=_colour(draw)),
    "AugLy's mobile screenshot": _screenshot("mobile.png"),
    "Rotation with black corners": lambda image, draw: image.rotate(
        _tilt(draw, 1, 6), Image.Resampling.BICUBIC, expand=True
    ),
    "Aspect ratio": lambda image, draw: augly.resize(image, width=round(image.width * draw.choice([0.7, 1.4]))),
    "Noise": _noise,
    "Greyscale and contrast": lambda image, draw: augly.contrast(augly.grayscale(image), factor=draw.uniform(1.3, 2)),
    "Pixelation": lambda image, draw: augly.pixelization(image, ratio=draw.uniform(0.4, 0.7)),
    "Watermark": _watermark,
    "Perspective": _perspective,
    "Crop, mirror and border": _one_after_another(_crop(0.02, 0.1), TUNED_ON["Mirror"], TUNED_ON["Border"]),
    "Emoji, crop and screenshot": _one_after_another(_emoji, _crop(0.02, 0.1), _phone_screenshot),
}


def _typo(text: str, draw: random.Random) -> str:
    word = max(text.split(), key=len)
    at = draw.randrange(max(len(word) - 1, 1))
    return text.replace(word, word[:at] + word[at : at + 2][::-1] + word[at + 2 :], 1)


RETYPED: dict[str, Callable[[str, random.Random], str]] = {
    "Retyped in another font": lambda text, draw: text,
    "Retyped with other punctuation": lambda text, draw: text.replace("'", "").replace(",", "").rstrip(".!?") + "!!",
    "Retyped with a typo": _typo,
    "Retyped in leet": lambda text, draw: text.lower().translate(str.maketrans("aeio", "4310")),
}
