"""Builds a meme from a submission."""

from dataclasses import replace

from memesift.inputs.pictures import decode_picture
from memesift.inputs.text import normalise
from memesift.schema.errors import EmptyMemeError
from memesift.schema.meme import Meme, Picture, PictureText
from memesift.schema.submission import Submission


def decode_meme(submission: Submission, stem: str | None = None) -> Meme:
    """Decodes the picture and normalises the text. The words in the picture are read later, by `inputs.readings`."""
    picture = None if submission.image is None else decode_picture(submission.image, stem)
    meme = make_meme(picture, submission.text or "", submission.caption or "")
    if picture is None and not meme.typed:
        raise EmptyMemeError("A meme needs a picture, a text or both.")
    return meme


def make_meme(picture: Picture | None, text: str, caption: str) -> Meme:
    return Meme(picture, normalise(text), text, normalise(caption), caption)


def picture_text(as_read: str, unreadable: bool, reader: str) -> PictureText:
    return PictureText(as_read, tuple(filter(None, map(normalise, as_read.split("\n")))), unreadable, reader)


def with_reading(meme: Meme, reading: PictureText) -> Meme:
    """Attaches a reading to the meme. It becomes the meme's text, unless the caller sent one."""
    if meme.sent_text:
        return replace(meme, reading=reading)
    return replace(meme, reading=reading, text=" ".join(reading.lines), text_is_read=True)
