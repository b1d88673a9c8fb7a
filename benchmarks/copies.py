"""Measures how many altered copies follow one label, and how many other memes are mistaken for copies.

Every figure goes through the index and then the rule, as a post does. The rules were tuned on HarMeme's validation
memes, its first 1,000 training memes and the first 600 of Memotion, with the changes in `TUNED_ON`. None of those memes
is used here. These rules were set after a run on them: those by which two screenshots do not match by their frame
alone, and that a readable caption of a few letters is no match.
"""

import csv
import json
import random
import re
import shelve
import textwrap
from collections.abc import Iterator, Sequence
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from altered_copies import HELD_OUT, RETYPED, TUNED_ON
from drawn_memes import STYLES, draw_meme
from PIL import Image, ImageDraw
from tables import print_table, share

from memesift.inputs.memes import make_meme, with_reading
from memesift.inputs.pictures import decode_picture
from memesift.inputs.readings import MemeReader
from memesift.matching.copy_index import CopyIndex
from memesift.matching.copy_rules import match_copy, match_picture
from memesift.matching.hash_index import look_alike
from memesift.schema.meme import Meme, Picture

TUNING_MEMES, TUNING_MEMOTION = 1000, 600
SAME_TEMPLATE = 80  # bits between two PDQ hashes. Unrelated pictures are about 128 apart


class Post:
    def __init__(self, source: Path | Image.Image, text: str = "") -> None:
        if isinstance(source, Image.Image):
            source.convert("RGB").save(file := BytesIO(), "JPEG", quality=85)
        self.data, self.text = source.read_bytes() if isinstance(source, Path) else file.getvalue(), text

    @cached_property
    def picture(self) -> Picture:
        return decode_picture(self.data)

    @property
    def image(self) -> Image.Image:
        return self.picture.pixels()


class Pair(NamedTuple):
    labelled: Post
    other: Post


class Matcher:
    """Matches posts with their `text` given or, if there is a store of readings, by the words that are read."""

    def __init__(self, readings: shelve.Shelf | None = None) -> None:
        self._readings, self._reader = readings, MemeReader("missing")

    def meme(self, post: Post) -> Meme:
        if self._readings is None:
            return make_meme(post.picture, post.text, "")
        key = f"{self._reader.terms} {post.picture.digest}"
        if key not in self._readings:
            self._readings[key] = self._reader.read_picture(post.picture)
        return with_reading(make_meme(post.picture, "", ""), self._readings[key])

    def outcomes(self, pairs: Sequence[Pair]) -> list[str | None]:
        memes, index = [(self.meme(pair.labelled), self.meme(pair.other)) for pair in pairs], CopyIndex()
        ids = {labelled.key: number for number, (labelled, _) in enumerate(memes)}
        index.add((number, memes[number][0]) for number in ids.values())
        return [match_copy(one, other) if ids[one.key] in index.candidates(other) else None for one, other in memes]


def picture_outcomes(pairs: Sequence[Pair]) -> list[str | None]:
    signatures, index = [[post.picture.signature for post in pair] for pair in pairs], CopyIndex()
    ids = {known: number for number, (known, _) in enumerate(signatures)}
    index.add_pictures((number, known) for known, number in ids.items())
    return [
        match_picture(known, other) if ids[known] in index.picture_candidates(other) else None
        for known, other in signatures
    ]


def pdq_outcomes(pairs: Sequence[Pair]) -> list[bool]:
    return [look_alike(one.picture.pdq, other.picture.pdq) for one, other in pairs]


def matched(outcomes: Sequence[object]) -> str:
    return share(np.array([bool(each) for each in outcomes]))


def certain(outcomes: Sequence[object]) -> str:
    return f"{np.mean([each == 'certain' for each in outcomes]):.1%}"


def read_posts(file: Path) -> list[Post]:
    rows = map(json.loads, file.read_text().splitlines())
    return [Post(file.parent / (row.get("img") or f"images/{row['image']}"), row["text"]) for row in rows]


def read_memotion(file: Path) -> list[Post]:
    with file.open(newline="") as rows:
        return [Post(file.parent / "img" / row["image_name"], row["text_corrected"]) for row in csv.DictReader(rows)]


def say_different_things(one: str, other: str) -> bool:
    """Returns whether under half of two texts' words are in both. Memes that share more may be copies."""
    ours, theirs = (set(re.findall(r"\w+", text.lower())) for text in (one, other))
    return 2 * len(ours & theirs) < len(ours | theirs)


class Drawer:
    """Draws real memes' sentences on photos. A number stands for a photo, its size, a style and a sentence."""

    def __init__(self, photos: Path, posts: Sequence[Post]) -> None:
        self._photos = [Image.open(file).convert("RGB") for file in sorted(photos.iterdir())]
        self.sentences: list[str] = []
        for words in (post.text.split() for post in posts if post.text.isascii()):
            text = " ".join(words)
            if 4 <= len(words) <= 16 and all(say_different_things(text, each) for each in self.sentences):
                self.sentences.append(text)
            if len(self.sentences) == 400:
                break

    def __call__(self, number: int, text: str | None = None, next_photo: int = 0, next_style: int = 0) -> Post:
        text, style = text or self.sentences[number], list(STYLES.values())[(number + next_style) % len(STYLES)]
        photo = self._photos[(number + next_photo) % len(self._photos)]
        return Post(draw_meme(photo, text, style, random.Random(number)), text)


def altered(posts: Sequence[Post], drawer: Drawer) -> Iterator[tuple[str, list[Pair]]]:
    for name, change in (TUNED_ON | HELD_OUT).items():
        draw = random.Random(name)
        yield name, [Pair(post, Post(change(post.image, draw), post.text)) for post in posts]
    originals = [drawer(number) for number in range(len(posts))]
    for name, retype in RETYPED.items():
        draw = random.Random(name)
        copies = (
            drawer(at, retype(each.text, draw), next_style=draw.randint(1, 5)) for at, each in enumerate(originals)
        )
        yield name, list(map(Pair, originals, copies))


def on_one_template(posts: Sequence[Post]) -> list[Pair]:
    """Pairs each meme with the one nearest to it by PDQ that says something else, if that is near enough."""
    posts = [post for post in posts if post.picture.pdq]
    hashes, pairs = np.array([np.frombuffer(post.picture.pdq, np.uint64) for post in posts]), []
    for post, pdq in zip(posts, hashes, strict=True):
        distances = np.bitwise_count(hashes ^ pdq).sum(axis=1)
        near = (posts[at] for at in np.argsort(distances, kind="stable")[: (distances <= SAME_TEMPLATE).sum()])
        pairs += [Pair(each, post) for each in near if say_different_things(each.text, post.text)][:1]
    return pairs


def not_copies(posts: Sequence[Post], drawer: Drawer) -> Iterator[tuple[str, list[Pair]]]:
    yield "Another caption on a HarMeme template", on_one_template(posts)
    originals = [drawer(number) for number in range(200)]
    changes = {
        "Another caption, drawn in the same style": lambda at, text: drawer(at, drawer.sentences[-1 - at]),
        'A "not" added': lambda at, text: drawer(at, re.sub(r"^\S+ \S+", r"\g<0> not", text)),
        "The longest word swapped": lambda at, text: drawer(at, text.replace(max(text.split(), key=len), "Canadians")),
        "The same words on another photo": lambda at, text: drawer(at, next_photo=1),
    }
    for name, change in changes.items():
        yield name, [Pair(post, change(at, post.text)) for at, post in enumerate(originals)]


def page_of_text(text: str) -> Post:
    page = Image.new("RGB", (480, 260), "white")
    pen = ImageDraw.Draw(page)
    pen.ellipse((16, 16, 66, 66), "teal")
    pen.text((80, 30), "daily.laughs", "black", font_size=20)
    pen.text((16, 84), textwrap.fill(text, 36), "black", font_size=24)
    pen.text((16, 228), "9:41 - 212 Likes - 48 Replies", "grey", font_size=16)
    return Post(page)


def unrelated(ours: list[Post], theirs: list[Post], drawer: Drawer) -> Iterator[tuple[str, list[Post], list[Post]]]:
    """Yields sets of pictures to put in quarantine, each with pictures from elsewhere to look up."""
    yield "Memes and tweets of other sets", ours, theirs
    for name, change in {
        "a phone": TUNED_ON["Phone screenshot"],
        "a web page": TUNED_ON["AugLy's web screenshot"],
        "a desktop feed": TUNED_ON["Desktop feed"],
    }.items():
        framed = ([Post(change(post.image, random.Random(0))) for post in each[:100]] for each in (ours, theirs))
        yield f"Other memes in one screenshot of {name}", *framed
    pages = [page_of_text(text) for text in drawer.sentences[:200]]
    yield "Other sentences in one screenshot of text", pages[:100], pages[100:]
    ramps = [Image.linear_gradient("L").rotate(angle).crop((48, 48, 208, 208)) for angle in range(0, 360, 9)]
    plain = [Post(each) for each in (*ramps, *(Image.new("L", (300, 200), grey) for grey in range(0, 256, 6)))]
    yield "Plain colours and gradients, against memes", plain, theirs[:200]


def report_copies(posts: Sequence[Post], drawer: Drawer, reading: Matcher, read: int) -> None:
    found = {
        name: [pdq_outcomes(pairs), Matcher().outcomes(pairs), reading.outcomes(pairs[:read]), picture_outcomes(pairs)]
        for name, pairs in altered(posts, drawer)
    }
    for group, names in {"kinds tuned on": TUNED_ON, "kinds held out": HELD_OUT, "retyped": RETYPED, "": found}.items():
        found[f"**All {group}".strip() + "**"] = [
            [each for name in names if not name.startswith("*") for each in found[name][column]] for column in range(4)
        ]
    print_table(
        f"Altered copies that match. Each kind has {len(posts)} copies, of which {read} are also read.",
        ["change", "PDQ alone", "text given", "certain", "words read", "certain", "picture alone", "certain"],
        (
            [name, matched(pdq), *(figure(each) for each in others for figure in (matched, certain))]
            for name, (pdq, *others) in found.items()
        ),
    )


def report_other_memes(
    posts: Sequence[Post], memotion: Sequence[Post], drawer: Drawer, reading: Matcher, read: int
) -> None:
    pairs = on_one_template(memotion)  # its pictures are too small to read
    outcomes, name = Matcher().outcomes(pairs), "Another caption on a Memotion template"
    rows = [[name, f"{len(pairs)}, 0", matched(pdq_outcomes(pairs)), matched(outcomes), certain(outcomes), "", ""]]
    for name, pairs in not_copies(posts, drawer):
        some = pairs[: 4 * read if name.startswith("Another caption") else read]
        ways = Matcher().outcomes(pairs), reading.outcomes(some)
        figures = [figure(each) for each in ways for figure in (matched, certain)]
        rows.append([name, f"{len(pairs)}, {len(some)}", matched(pdq_outcomes(pairs)), *figures])
    header = ["meme", "pairs, and pairs read", "PDQ alone", "text given", "certain", "words read", "certain"]
    print_table("Memes that match and are not copies.", header, rows)


def report_other_pictures(ours: list[Post], theirs: list[Post], drawer: Drawer) -> None:
    rows = []
    for name, known, others in unrelated(ours, theirs, drawer):
        index, outcomes = CopyIndex(), []
        index.add_pictures((at, post.picture.signature) for at, post in enumerate(known))
        for other in (post.picture.signature for post in others):
            matches = {match_picture(known[at].picture.signature, other) for at in index.picture_candidates(other)}
            outcomes.append(min(matches - {None}, default=None))
        rows.append([name, f"{len(known):,}", f"{len(others):,}", matched(outcomes), certain(outcomes)])
    header = ["pictures", "in quarantine", "looked up", "match any", "certain"]
    print_table("Pictures that match by the picture alone and are not copies.", header, rows)


def main(
    data: Annotated[Path, typer.Argument(help="The folder of the public data sets.")],
    photos: Annotated[Path, typer.Argument(help="A folder of photos without words, to draw sentences on.")],
    memes: Annotated[int, typer.Option(help="How many memes to alter in each way.")] = 100,
    read: Annotated[int, typer.Option(help="How many of those to match by the words that are read.")] = 30,
    readings: Annotated[Path | None, typer.Option(help="A file that keeps the readings for the next run.")] = None,
) -> None:
    harmeme = read_posts(data / "harmeme/train.jsonl")[TUNING_MEMES:]
    religious, tweets = (read_posts(data / name / "dev.jsonl") for name in ("religious", "twitter"))
    draw, drawer = random.Random(0), Drawer(photos, harmeme)
    posts = draw.sample([*draw.sample(harmeme, memes), *draw.sample(religious, memes)], memes)
    with shelve.open(str(readings)) if readings else shelve.Shelf({}) as store:
        report_copies(posts, drawer, Matcher(store), read)
        report_other_memes(
            harmeme, read_memotion(data / "memotion/pool.csv")[TUNING_MEMOTION:], drawer, Matcher(store), read
        )
    report_other_pictures(draw.sample(harmeme, 500), draw.sample(religious + tweets, 800), drawer)


if __name__ == "__main__":
    typer.run(main)
