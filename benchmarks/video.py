"""Prints the figures of docs/inputs.md: what a 30-second 720p clip costs, and how much of its writing is seen."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Annotated

import av
import numpy as np
import typer
import yaml
from PIL import Image, ImageDraw, ImageFont, ImageOps
from tables import print_table, share, spread

from memesift.inputs.pictures.survey import Survey, survey
from memesift.schema import limits

SENTENCES = yaml.safe_load(Path(__file__).with_name("reading_sentences.yaml").read_text(encoding="utf-8"))
ENGLISH = SENTENCES["readable"]["en"]
SIZE, SECONDS = (1280, 720), 30
SUBTITLES, SUBTITLE_TOP, CLOCK_TOP = 12, 640, 20
PAN = 90  # pixels a second
# The seconds that each shot lasts, and whether the camera moves.
CLIPS = {
    "One still picture": (SECONDS, False),
    "One moving shot": (SECONDS, True),
    "5 moving shots": (6, True),
    "15 moving shots": (2, True),
    "15 still pictures": (2, False),
}
_QUICK = {"preset": "ultrafast", "crf": "28"}

Card = Callable[[Image.Image], Image.Image]
Footage = Callable[[float], Image.Image]


def footage(photos: Sequence[Image.Image], shot_seconds: int, moves: bool, draw: random.Random) -> Footage:
    """Returns the frame for each time. A moving shot circles over its photo."""
    order, radius = draw.sample(photos, len(photos)), 150

    def at(seconds: float) -> Image.Image:
        angle = moves * seconds * PAN / radius
        left, top = (round(radius * (1 + each(angle))) for each in (np.cos, np.sin))
        return order[int(seconds / shot_seconds) % len(order)].crop((left, top, left + SIZE[0], top + SIZE[1]))

    return at


def written(words: str, letter_size: int, draw: random.Random, ground: str | None = None, top: int = 0) -> Card:
    """White outlined words at a random place, or centred at `top`, on `ground` or else on the footage."""
    layer, font = Image.new("RGBA", SIZE, ground or 0), ImageFont.load_default(letter_size)
    place = (draw.uniform(0, max(0, SIZE[0] - font.getlength(words))), draw.uniform(0, SIZE[1] - 2 * letter_size))
    place = (max(0, SIZE[0] - font.getlength(words)) / 2, top) if top else place
    ImageDraw.Draw(layer).text(place, words, "white", font, stroke_width=1 + letter_size // 24, stroke_fill="black")

    box = layer.getbbox()
    part = layer.crop(box)

    def on(image: Image.Image) -> Image.Image:
        image.paste(part, box, part)
        return image

    return on


def with_lines(shown: Footage, lines: Sequence[str], top: int, draw: random.Random) -> Footage:
    """Shows the lines one after another, each for the same time, as subtitles or as a clock."""
    cards = [written(line, 36, draw, top=top) for line in lines]
    return lambda seconds: cards[int(seconds / SECONDS * len(cards))](shown(seconds))


def subtitles(draw: random.Random) -> list[str]:
    return [f"{each} {draw.randrange(1000)}" for each in draw.sample(ENGLISH, SUBTITLES)]


def encoded(frames: Iterable[Image.Image], rate: int, options: dict[str, str]) -> bytes:
    file = BytesIO()
    with av.open(file, "w", "mp4") as output:
        track = output.add_stream("libx264", rate, options)
        (track.width, track.height), track.thread_count = SIZE, 1
        for image in frames:
            output.mux(track.encode(av.VideoFrame.from_image(image)))
        output.mux(track.encode())
    return file.getvalue()


def with_cards(shown: Footage, cards: dict[float, Card], rate: int) -> Iterator[Image.Image]:
    """Shows each card for one second from its time."""
    for seconds in np.arange(SECONDS * rate) / rate:
        card = next((card for start, card in cards.items() if start <= seconds < start + 1), None)
        yield card(shown(seconds)) if card else shown(seconds)


def cost_rows(photos: Sequence[Image.Image], repeats: int, only: str, draw: random.Random) -> Iterator[list[str]]:
    """Compares with one 720p picture that has a sentence on it. No picture or sentence is cached from before."""
    from memesift import LocalScorer

    scorer = LocalScorer()

    def seconds_for(file: bytes) -> float:
        started = time.process_time()
        scorer.classify(file)
        return time.process_time() - started

    def card(ground: str | None = None) -> Card:
        return written(f"{draw.choice(ENGLISH)} {draw.randrange(1000)}", 40, draw, ground)

    def picture() -> bytes:
        card()(footage(photos, SECONDS, False, draw)(0)).save(file := BytesIO(), "JPEG", quality=90)
        return file.getvalue()

    seconds_for(picture())  # The networks are built outside the timings.
    for name, kind, count in [
        ("Calm: one still picture and a card", "One still picture", 1),
        ("Busy: 5 moving shots and a card", "5 moving shots", 1),
        ("Busiest: 15 moving shots, each with words", "15 moving shots", 15),
        ("Subtitled: one moving shot", "One moving shot", 0),
        ("Subtitled: 5 moving shots", "5 moving shots", 0),
    ]:
        if only not in name:
            continue
        timings = []
        for _ in range(repeats):
            cards = {2 * slot + 0.5: card() for slot in draw.sample(range(15), count)}
            shown = footage(photos, *CLIPS[kind], draw)
            frames = with_cards(shown if cards else with_lines(shown, subtitles(draw), SUBTITLE_TOP, draw), cards, 30)
            clip = encoded(frames, 30, {"preset": "superfast", "b": "2500k"})
            before, of_clip, after = (
                [seconds_for(each) for each in files]
                for files in ([picture(), picture()], [clip], [picture(), picture()])
            )
            timings.append((of_clip[0], np.mean(before + after)))
        of_clips, of_pictures = np.transpose(timings)
        yield [name, spread(of_clips), spread(of_pictures), spread(of_clips / of_pictures)]


def times_scored(found: Survey) -> list[float]:
    numbers = [*(view.frame for view in found.views if view.frame >= 0), *found.in_collages]
    return [number / limits.VIDEO_SAMPLES_PER_SECOND for number in numbers]


def line_rows(photos: Sequence[Image.Image], clips: int, draw: random.Random) -> Iterator[list[str]]:
    """The clips have at most five shots, so only their writing can send them to review."""
    rate, kinds = limits.VIDEO_SAMPLES_PER_SECOND, [*CLIPS.values()][:3]
    for name in ("Subtitles", "A running clock"):
        to_review, all_seen = np.zeros((2, clips), bool)
        for number in range(clips):
            shown = footage(photos, *kinds[number % len(kinds)], draw)
            if name == "Subtitles":
                shown = with_lines(shown, subtitles(draw), SUBTITLE_TOP, draw)
            else:
                shown = with_lines(shown, [f"{at // 60}:{at % 60:02}" for at in range(45, 75)], CLOCK_TOP, draw)
            found, _ = survey(encoded(with_cards(shown, {}, rate), rate, _QUICK), is_new=True)
            to_review[number] = found.partly_scored
            all_seen[number] = len({each * SUBTITLES // SECONDS for each in times_scored(found)}) >= SUBTITLES
        yield [name, str(clips), share(to_review), share(all_seen) if name == "Subtitles" else ""]


def card_rows(photos: Sequence[Image.Image], clips: int, draw: random.Random) -> Iterator[list[str]]:
    """A card is seen if a scored frame or strip is from its second. Only the frames that are sampled are encoded."""
    rate = limits.VIDEO_SAMPLES_PER_SECOND
    all_seen, all_to_review = np.zeros((2, len(CLIPS), clips), bool)

    def row(name: str, seen: np.ndarray, to_review: np.ndarray) -> list[str]:
        return [name, str(len(seen)), share(seen), share(to_review), share(seen | to_review)]

    for (name, kind), seen, to_review in zip(CLIPS.items(), all_seen, all_to_review, strict=True):
        for number in range(clips):
            size, ground = [(60, "navy"), (40, None), (18, None)][number % 3]
            start, card = draw.uniform(0, SECONDS - 1), written(draw.choice(ENGLISH), size, draw, ground)
            frames = with_cards(footage(photos, *kind, draw), {start: card}, rate)
            found, _ = survey(encoded(frames, rate, _QUICK), is_new=True)
            seen[number] = any(start <= each < start + 1 for each in times_scored(found))
            to_review[number] = found.partly_scored
        yield row(name, seen, to_review)
    yield row("All", all_seen.ravel(), all_to_review.ravel())


def main(
    photos: Annotated[Path, typer.Argument(help="A folder of 15 or more photos without words.")],
    repeats: Annotated[int, typer.Option(help="How many clips of each kind to time.")] = 5,
    clips: Annotated[int, typer.Option(help="How many clips of each kind to put a card in.")] = 60,
    written_clips: Annotated[int, typer.Option(help="How many clips get subtitles, and how many a clock.")] = 60,
    only: Annotated[str, typer.Option(help="Time only the clips with this in their name.")] = "",
) -> None:
    larger = (SIZE[0] + 300, SIZE[1] + 300)
    backgrounds = [ImageOps.fit(Image.open(file).convert("RGB"), larger) for file in sorted(photos.iterdir())]
    if repeats:
        header = ["clip", "CPU s for it", "CPU s for a picture", "cost in pictures"]
        print_table("Cost: the median and the range", header, cost_rows(backgrounds, repeats, only, random.Random(0)))
    if clips:
        header = ["footage", "clips", "card scored", "`frames_skipped`", "either"]
        print_table("A one-second card", header, card_rows(backgrounds, clips, random.Random(1)))
    if written_clips:
        header = ["writing", "clips", "`frames_skipped`", "every line scored"]
        print_table("Writing that keeps changing", header, line_rows(backgrounds, written_clips, random.Random(2)))


if __name__ == "__main__":
    typer.run(main)
