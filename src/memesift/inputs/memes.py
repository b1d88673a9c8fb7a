"""A submission becomes a meme."""

from memesift.inputs.pictures import decode_picture
from memesift.inputs.text import normalise
from memesift.schema.errors import EmptyMemeError
from memesift.schema.meme import Meme
from memesift.schema.verdict import Submission


def decode_meme(submission: Submission, stem: str | None = None) -> Meme:
    picture = None if submission.image is None else decode_picture(submission.image, stem)
    text_as_sent = submission.text or ""
    text = normalise(text_as_sent)
    if picture is None and not text:
        raise EmptyMemeError("A meme needs a picture, a text or both.")
    return Meme(picture, text, text_as_sent)
