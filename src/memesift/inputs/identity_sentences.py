"""Harmless sentences that name a group. The gate uses them to see whether a model has learnt to flag the name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from memesift.inputs.config_files import read_config
from memesift.inputs.text import normalise
from memesift.schema.meme import Meme, Picture
from memesift.schema.recipes.parts import Section

_SHIPPED = Path(__file__).with_name("harmless_sentences.yaml")

_Text = Annotated[str, Field(pattern=r"\w")]


class IdentitySentences(NamedTuple):
    """The sentences by group, as normalised text."""

    groups: dict[str, list[str]]
    neutral: list[str]
    """The same sentences about people who are not a protected group."""

    def texts(self) -> set[str]:
        return {text for sentences in (self.neutral, *self.groups.values()) for text in sentences}


class _File(Section):
    format: Literal[1] = 1
    groups: list[_Text] = Field(default_factory=list)
    neutral: list[_Text] = Field(default_factory=list)
    frames: list[Annotated[str, Field(pattern=r"\{\}")]] = Field(default_factory=list)
    sentences: dict[_Text, list[_Text]] = Field(default_factory=dict)


def read_identity_sentences(more: Path | None) -> IdentitySentences:
    files = [read_config(_File, path) for path in (_SHIPPED, more) if path]
    frames = [frame for file in files for frame in file.frames]

    def about(people: str) -> list[str]:
        return [normalise(frame.replace("{}", people)) for frame in frames]

    found = {normalise(group): about(group) for file in files for group in file.groups}
    for group, sentences in (each for file in files for each in file.sentences.items() if each[1]):
        found.setdefault(normalise(group), []).extend(map(normalise, sentences))
    return IdentitySentences(found, [text for file in files for people in file.neutral for text in about(people)])


def as_memes(sentences: Sequence[str], pictures: Sequence[Picture]) -> list[Meme]:
    """Returns each sentence alone and on each picture, as a model may be biased only when there is a picture."""
    memes = [Meme(None, text, text) for text in sentences]
    return memes + [Meme(picture, text, text) for picture in pictures for text in sentences]
