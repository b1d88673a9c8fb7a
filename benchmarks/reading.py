"""Prints the tables of docs/reading.md: how well pictures are read and languages are named, and at what cost."""

import csv
import json
import random
import time
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import regex
import typer
import yaml
from drawn_memes import CJK_FONT, STYLES, draw_meme
from PIL import Image
from tables import bootstrapped, print_table, share

from memesift.inputs.language import identify_language
from memesift.inputs.reader import Reader
from memesift.inputs.text import normalise

SENTENCES = yaml.safe_load(Path(__file__).with_name("reading_sentences.yaml").read_text(encoding="utf-8"))
COVERED = set(
    regex.findall(
        r"\w+",
        """ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my nb nl
        pl pt ro ru sk sl sq sr sv th tr uk ur vi zh""",
    )
)
TEXT_SETS = {
    **{f"{name}/dev.csv": "en" for name in ("measuring-hate", "dynahate", "hatemoji")},
    **{"gahd/dev.csv": "de", "cold/dev.csv": "zh"},
    **{f"tweets/{code}.csv": code for code in ("ar", "es", "fr", "hi", "it", "pt")},
}
DISGUISES = {
    "leet": lambda text: text.translate(str.maketrans("aeios", "43105")),
    "spaced letters": " ".join,
    "doubled vowels": lambda text: regex.sub("[aeiou]", r"\g<0>\g<0>", text),
    "no spaces": lambda text: text.replace(" ", ""),
}
# Each Chinese or Japanese character counts as a word.
WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}]+")


class Sample(NamedTuple):
    image: Image.Image
    text: str = ""


def words(text: str) -> list[str]:
    return WORD.findall(regex.sub("['\u2019]", "", normalise(text.upper())))


def is_uncovered(text: str) -> bool:
    language = identify_language(normalise(text))
    return language.certain and language.code not in COVERED


def picture_row(name: str, samples: Sequence[Sample], reader: Reader) -> list[str]:
    matched, expected, unreadable, uncovered, seconds = np.zeros((5, len(samples)))
    for at, (image, text) in enumerate(samples):
        started = time.process_time()
        reading = reader.read(image)
        seconds[at] = time.process_time() - started
        blocks = SequenceMatcher(None, words(text), words(reading.text), autojunk=False).get_matching_blocks()
        matched[at], expected[at] = sum(block.size for block in blocks), len(words(text))
        unreadable[at], uncovered[at] = reading.unreadable, is_uncovered(reading.text)
    each = np.arange(len(samples))
    accuracy = bootstrapped(lambda rows: matched[rows].sum() / expected[rows].sum(), each) if expected.any() else ""
    milliseconds = bootstrapped(lambda rows: 10 * seconds[rows].mean(), each, ".0f")  # It multiplies by 100.
    return [
        name,
        str(len(samples)),
        accuracy,
        share(unreadable),
        share(np.maximum(unreadable, uncovered)),
        milliseconds,
    ]


def drawn_sets(photos: Sequence[Image.Image]) -> Iterator[tuple[str, list[Sample]]]:
    draw, readable = random.Random(7), SENTENCES["readable"]
    styles = [style for style in STYLES.values() if style.letter_size < 0.1]  # The narrow font has few letters.

    def drawn(sentences: Sequence[str], font: str | None = None, times: int = 2) -> list[Sample]:
        return [
            Sample(draw_meme(draw.choice(photos), text, style._replace(font=font or style.font), draw), text)
            for text in sentences
            for style in draw.sample(styles, times)
        ]

    for name, style in STYLES.items():
        yield name, [Sample(draw_meme(draw.choice(photos), text, style, draw), text) for text in 2 * readable["en"]]
    others = [text for code, texts in readable.items() if code not in ("en", "zh", "ja") for text in texts]
    yield "Eight other languages in Latin letters", drawn(others)
    yield "Chinese and Japanese", drawn(readable["zh"] + readable["ja"], CJK_FONT, times=4)
    lacked = [Sample(each.image) for font, *texts in SENTENCES["unreadable"].values() for each in drawn(texts, font)]
    yield "Scripts that it cannot read", lacked
    yield "Photos without words", [Sample(photo) for photo in photos]


def meme_rows(folder: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in (folder / "dev.jsonl").read_text(encoding="utf-8").splitlines()]


def text_row(name: str, texts: Sequence[str], codes: Sequence[str]) -> list[str]:
    named = [identify_language(normalise(text)) for text in texts]
    right = np.array([language.code == code for language, code in zip(named, codes, strict=True)])
    return [name, str(len(texts)), share(right), share(np.array([is_uncovered(text) for text in texts]))]


def text_rows(data: Path) -> Iterator[list[str]]:
    memes = [row["text"] for name in ("religious", "twitter") for row in meme_rows(data / name)]
    yield text_row("The two meme sets' texts", memes, ["en"] * len(memes))
    disguised = [disguise(text.lower()) for text in memes[:400] for disguise in DISGUISES.values()]
    yield text_row(f"Disguised: {', '.join(DISGUISES)}", disguised, ["en"] * len(disguised))
    for name, code in TEXT_SETS.items():
        with (data / name).open(encoding="utf-8", newline="") as file:
            texts = [row["text"] for row in csv.DictReader(file) if any(map(str.isalpha, row["text"] or ""))]
        yield text_row(f"`{name}`", texts, [code] * len(texts))
    codes, texts = zip(*((code, text) for code, each in SENTENCES["uncovered"].items() for text in each), strict=True)
    yield text_row("Sentences in uncovered languages", texts, codes)


def main(
    data: Annotated[Path, typer.Argument(help="The folder of public data sets.")],
    photos: Annotated[Path, typer.Argument(help="A folder of photos without words, to draw sentences on.")],
    memes: Annotated[int, typer.Option(help="How many real memes to read from each set.")] = 400,
) -> None:
    reader, backgrounds = Reader(), [Image.open(file).convert("RGB") for file in sorted(photos.iterdir())]
    reader.read(backgrounds[0])  # The models load outside the timings.
    identify_language("warm up")
    rows = [picture_row(name, samples, reader) for name, samples in drawn_sets(backgrounds)]
    for name in ("religious", "twitter"):
        chosen = meme_rows(data / name)[:memes]
        samples = [Sample(Image.open(data / name / row["img"]).convert("RGB"), row["text"]) for row in chosen]
        rows.append(picture_row(f"`{name}/`", samples, reader))
    header = ["pictures", "count", "words read, %", "unreadable", "unreadable or uncovered", "CPU ms a picture"]
    print_table("Reading", header, rows)
    print_table("Languages", ["texts", "count", "named rightly", "certain of an uncovered language"], text_rows(data))


if __name__ == "__main__":
    typer.run(main)
