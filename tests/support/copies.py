"""Altered copies of generated memes, posted as a worker would post them."""

from dataclasses import replace

from PIL import Image, ImageOps

from memesift.inputs.memes import decode_meme, picture_text, with_reading
from memesift.review.copy_scans import CopyScans
from memesift.schema.submission import Submission
from tests.support import memes
from tests.support.traffic import scored_meme, told

WORDS = "the storm is coming for all of them on monday"
NEGATED = "the storm is not coming for all of them on monday"
OTHER_WORDS = "when the cat sees a warm picnic again"

_SIZE = 192, 160


def original(seed=1):
    return memes.encoded(memes.drawing(seed, _SIZE))


def cropped(seed=1, pixels=12):
    """PDQ does not survive it."""
    return memes.encoded(memes.drawing(seed, _SIZE).crop((pixels, pixels, *_SIZE)))


def mirrored(seed=1):
    return memes.encoded(ImageOps.mirror(memes.drawing(seed, _SIZE)))


def bordered(seed=1, pixels=24):
    return memes.encoded(ImageOps.expand(memes.drawing(seed, _SIZE), pixels, "white"))


def variants(seed=1):
    """Returns forty different files of one picture."""
    flipped = ImageOps.mirror(memes.drawing(seed, _SIZE))
    return [
        original(seed),
        *(cropped(seed, pixels) for pixels in range(1, 14)),
        *(bordered(seed, pixels) for pixels in range(8, 21)),
        *(memes.encoded(ImageOps.expand(flipped, pixels, "black")) for pixels in (0, *range(8, 20))),
    ]


def screenshot(seed=1):
    page = Image.new("RGB", (220, 400), "white")
    page.paste(memes.drawing(seed, _SIZE), (14, 90))
    for box in ((10, 8, 40, 14), (14, 50, 110, 58), (14, 280, 150, 286), (14, 380, 30, 394), (190, 380, 206, 394)):
        page.paste("black", box)
    return memes.encoded(page)


def copy_of(image, text=None, caption=None, read=None, unreadable=False):
    """Returns a meme. `read` stands for what the reader finds in its picture."""
    meme = decode_meme(Submission(image=image, text=text, caption=caption))
    return meme if read is None else with_reading(meme, picture_text(read, unreadable, "reader"))


def looked_up(home, image, text=WORDS, sender=None, meme=None, **more):
    scored = scored_meme(1, image=image, text=text, **more)
    scored = replace(scored, meme=meme or scored.meme)
    scored = replace(scored, submission=scored.submission.model_copy(update={"sender": sender}))
    return home.traffic.look_up([scored])[0]


def send(home, image, text=WORDS, **more):
    """Looks a post up and records it. Returns its verdict."""
    home.traffic.record([scored := looked_up(home, image, text, **more)])
    return scored.verdict


def heard(home):
    """Finishes the background work, and returns the events as `told` does."""
    CopyScans(home.engine, home.events).finish()
    return told(home)
