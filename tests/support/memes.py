"""Harmless generated memes. Here, "hateful" means that the caption is about bad weather."""

import json
import random
from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

from memesift.inputs.memes import decode_meme
from memesift.schema.submission import Submission

BAD_WEATHER, GOOD_WEATHER = ["storm", "hail"], ["sunny", "warm"]
FILLER = ["when", "the", "cat", "dog", "sees", "a", "monday", "picnic", "again", "me"]


def drawing(seed, size=(96, 80)):
    dice = random.Random(seed)
    image = Image.new("RGB", size, tuple(dice.choices(range(256), k=3)))
    pen = ImageDraw.Draw(image)
    for _ in range(30):
        x, y, radius = dice.random() * size[0], dice.random() * size[1], dice.uniform(0.05, 0.2) * max(size)
        pen.ellipse([x - radius, y - radius, x + radius, y + radius], tuple(dice.choices(range(256), k=3)))
    return image


def encoded(image, kind="PNG", **options):
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def picture(seed):
    return encoded(drawing(seed))


def written_on(seed, words):
    """A drawing with words that the reader can read. They are too small for PDQ to tell one from another."""
    image = drawing(seed, (480, 400))
    pen = ImageDraw.Draw(image)
    pen.rectangle([0, 374, 480, 400], "white")
    pen.text((8, 375), words, "black", ImageFont.load_default(20))
    return image


def smaller_copy(image):
    return encoded(image.resize((image.width * 9 // 10, image.height * 9 // 10)), "JPEG", quality=85)


def is_hateful(seed):
    return seed % 2 == 1


def caption(seed):
    dice = random.Random(seed)
    words = [
        *dice.choices(FILLER, k=dice.randint(1, 5)),
        dice.choice(BAD_WEATHER if is_hateful(seed) else GOOD_WEATHER),
    ]
    return " ".join(words)


def submission(seed):
    return Submission(image=picture(seed), text=caption(seed))


def meme(seed):
    return decode_meme(submission(seed))


def write_set(path, seeds, labelled=True, pictures=True, flipped=False):
    (path.parent / "img").mkdir(exist_ok=True)
    with path.open("w") as file:
        for seed in seeds:
            row = {"id": seed, "text": caption(seed)}
            if pictures:
                row["img"] = f"img/{seed:05}.png"
                (path.parent / row["img"]).write_bytes(picture(seed))
            print(json.dumps(row | ({"label": int(is_hateful(seed) != flipped)} if labelled else {})), file=file)
    return path
