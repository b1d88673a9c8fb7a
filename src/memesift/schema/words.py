"""A meme's text, reading and caption before normalisation, for showing to a person."""

from typing import TypedDict

from pydantic import BaseModel, Field

from memesift.schema.meme import Meme


class Words(BaseModel):
    text: str = Field(description="The words in the picture, as the caller sent them.")
    reading: str | None = Field(None, description="What was read in the picture, or null if it was not read.")
    caption: str = Field("", description="The post's own words.")


class WordsFields(TypedDict):
    text: str
    reading: str | None
    caption: str


def words_of(meme: Meme) -> WordsFields:
    reading = meme.reading.as_read if meme.reading else None
    return {"text": meme.text_as_sent, "reading": reading, "caption": meme.caption_as_sent}
