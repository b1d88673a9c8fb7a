"""Reads the words in stored pictures that have not been read yet."""

from memesift.home import Home
from memesift.schema.meme import Meme
from memesift.scoring.progress import track


def read_stored(home: Home, memes: list[Meme]) -> list[Meme]:
    """Runs OCR on the stored pictures that have no reading but need one, saves the readings, and returns all memes."""
    if not (unread := list(filter(home.reader.will_read, memes))):
        return memes
    read = {meme.key: home.reader.read(meme) for meme in track(unread, "Reading pictures", len(unread))}
    home.memes.save_readings(list(read.values()))
    return [read.get(meme.key, meme) for meme in memes]
