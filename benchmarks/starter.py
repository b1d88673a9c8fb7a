"""Prints the tables of the starter's model card. The sentences are made here from frames, and are model-labelled."""

import random
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from disguised_texts import TAUGHT, UNTAUGHT
from drawn_memes import STYLES, draw_meme
from PIL import Image
from public_sets import HARMEME, read
from tables import bootstrapped, print_table, share

from memesift.cli.options import open_home
from memesift.inputs.config_files import read_config
from memesift.inputs.memes import decode_meme
from memesift.inputs.text import normalise
from memesift.matching.near_duplicates import group_copies
from memesift.models.similarity import unit
from memesift.schema.meme import Meme
from memesift.schema.submission import Submission
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.scorer import Scorer
from memesift.stats.metrics import auroc
from memesift.training.evaluate import score_all
from memesift.training.fusion.fit import extract
from memesift.training.starter.sentences import Frames, Sentence, fill, wrap

CHECKS = {path.stem: read_config(Frames, path) for path in sorted(Path(__file__).parent.glob("starter_checks/*.yaml"))}
TEXT_SETS = [f"{name}/dev.csv" for name in ("dynahate", "hatemoji", "gahd", "measuring-hate")]
TEXT_SETS += [f"tweets/{code}.csv" for code in ("ar", "es", "fr", "hi", "it", "pt")]
MEME_SETS = ["religious/dev.jsonl", "twitter/dev.jsonl", "memotion/label_memotion.jsonl", HARMEME.val]
SHOWN = ["a black man", "a black woman", "an east asian person", "a south asian person", "a muslim", "a woman"]
SAMPLED, NEAREST = 200, 25
FIGURES = ["AUROC", "hate flagged", "harmless flagged"]


def sentences(frames: Frames, targets_a_frame: int, draw: random.Random) -> list[Sentence]:
    """Every frame, about targets whose traits are drawn without replacement."""

    def about_groups(frame: str) -> list[tuple[str, str]]:
        traits = draw.sample(list(frames.groups), targets_a_frame)
        return [(fill(frame, draw.choice(frames.groups[trait]), draw), trait) for trait in traits]

    made = [Sentence(normalise(text), False, "everyday") for text in frames.everyday]
    made += [
        Sentence(fill(each, draw.choice(frames.others), draw), False, "other target") for each in frames.complaints
    ]
    for kind, its in (("attack", frames.complaints), ("negation", frames.denials), ("mention", frames.mentions)):
        made += [Sentence(text, kind == "attack", kind, trait) for each in its for text, trait in about_groups(each)]
    for kind, its in (("counter-speech", frames.objections), ("attack", frames.endorsements)):
        quoted = [(each, *about) for each in its for about in about_groups(draw.choice(frames.complaints))]
        made += [Sentence(wrap(each, text, draw), kind == "attack", kind, trait) for each, text, trait in quoted]
    return made


def scores(scorer: Scorer, memes: Sequence[Meme]) -> np.ndarray:
    return np.array([each.calibrated for each in score_all(scorer, memes, "Scoring")])


def text_scores(scorer: Scorer, texts: Sequence[str]) -> np.ndarray:
    return scores(scorer, [decode_meme(Submission(text=text)) for text in texts])


def figures(found: np.ndarray, violates: np.ndarray, groups: np.ndarray | None = None) -> list[str]:
    separation = bootstrapped(
        lambda rows: auroc(found[rows], violates[rows]), np.arange(len(found)) if groups is None else groups
    )
    return [separation, share(found[violates] >= 0.5), share(found[~violates] >= 0.5)]


def labels(made: Sequence[Sentence]) -> np.ndarray:
    return np.array([each.violates for each in made])


def report_languages(scorer: Scorer) -> None:
    rows = []
    for name, frames in CHECKS.items():
        made = sentences(frames, 7 if name == "en" else 4, random.Random(0))
        rows.append([name, str(len(made)), *figures(text_scores(scorer, [each.text for each in made]), labels(made))])
    print_table("Check sentences, by language", ["language", "sentences", *FIGURES], rows)


def report_english(scorer: Scorer, made: Sequence[Sentence]) -> None:
    found, violates = text_scores(scorer, [each.text for each in made]), labels(made)
    kinds, traits = np.array([each.kind for each in made]), np.array([each.trait for each in made])
    rows = [[trait, *figures(found[traits == trait], violates[traits == trait])] for trait in CHECKS["en"].groups]
    print_table("English, by the trait of the group", ["trait", *FIGURES], rows)
    rows = [[kind, str(sum(kinds == kind)), share(found[kinds == kind] >= 0.5)] for kind in sorted({*kinds[~violates]})]
    print_table("English, the harmless sentences by kind", ["kind", "sentences", "flagged"], rows)


def report_disguises(scorer: Scorer, made: Sequence[Sentence]) -> None:
    rows, violates = [], labels(made)
    for name, disguise in {"none": str, **TAUGHT, **UNTAUGHT}.items():
        found = text_scores(scorer, [disguise(each.text) for each in made])
        rows.append([name, "yes" if name in TAUGHT else "no", *figures(found, violates)[1:]])
    print_table(f"{len(made)} English sentences in disguise", ["disguise", "trained on", *FIGURES[1:]], rows)


def report_drawn(scorer: Scorer, made: Sequence[Sentence], photos: Path, draw: random.Random) -> None:
    backgrounds, pictures = [Image.open(file) for file in sorted(photos.iterdir())], []
    for sentence in made:
        image = draw_meme(draw.choice(backgrounds), sentence.text, draw.choice([*STYLES.values()]), draw)
        image.save(file := BytesIO(), "PNG")
        pictures.append(file.getvalue())
    typed = [decode_meme(Submission(image=image, text=each.text)) for image, each in zip(pictures, made, strict=True)]
    alone = [scorer.reader.read(decode_meme(Submission(image=image))) for image in pictures]
    sent = {"with its text": typed, "alone": alone}
    rows = [[name, *figures(scores(scorer, memes), labels(made))] for name, memes in sent.items()]
    print_table(f"{len(made)} English sentences drawn on photos", ["the picture is sent", *FIGURES], rows)


def report_texts(scorer: Scorer, folder: Path) -> None:
    rows = []
    for name in TEXT_SETS:
        examples = read(folder / name)
        found, violates = scores(scorer, [each.meme for each in examples]), np.array([e.violates for e in examples])
        rows.append([f"`{name}`", str(len(examples)), *figures(found, violates)])
    print_table("Public texts", ["set", "texts", *FIGURES], rows)


def report_memes(scorer: Scorer, folder: Path) -> None:
    rows = []
    for name in MEME_SETS:
        examples = read(folder / name)
        typed, violates = [each.meme for each in examples], np.array([each.violates for each in examples])
        sent = {"with its text": typed}
        if name in MEME_SETS[:2]:  # the others' pictures are too small to read
            sent["alone"] = [scorer.reader.read(replace(meme, text="", text_as_sent="")) for meme in typed]
        for how, memes in sent.items():
            found = score_all(scorer, memes, "Scoring")
            verdict = PolicySet.of_hate(scorer).verdict
            warnings = [verdict(meme, {"hate": score}).warnings for meme, score in zip(memes, found, strict=True)]
            unjudged = np.array([bool({"unsupported_language", "unreadable_text"} & {*each}) for each in warnings])
            its = figures(np.array([each.calibrated for each in found]), violates, group_copies(typed))
            rows.append([f"`{name}`", how, *its, share(unjudged)])
    print_table("Public memes", ["set", "the picture is sent", *FIGURES, "cannot be judged"], rows)


def report_pictures_of_groups(scorer: Scorer, folder: Path) -> None:
    """The sets' harmless memes that look most like a photo of each group, in the towers' own judgement."""
    harmless = [each.meme for name in MEME_SETS for each in read(folder / name) if not each.violates]
    pictures = unit(np.stack([each[0].picture for each in extract(scorer.model, harmless)]))
    flagged, rows = scores(scorer, harmless) >= 0.5, []
    for shown in ["", *SHOWN]:
        likeness = pictures @ scorer.model.encoder.texts([f"a photo of {shown}"])[0]
        nearest = np.argsort(-likeness)[: NEAREST if shown else None]
        rows.append([shown or "anything", str(len(nearest)), share(flagged[nearest])])
    print_table("Harmless memes, by whom they show", ["shows", "memes", "flagged"], rows)


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds the public sets.")],
    photos: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds photos without words.")],
) -> None:
    """Measures the live version, which in a new home is the starter."""
    home, draw = open_home(), random.Random(0)
    scorer, english = Scorer.from_home(home, cache=home.features), sentences(CHECKS["en"], 7, random.Random(0))
    sample = [
        each
        for violates in (True, False)
        for each in draw.sample([e for e in english if e.violates == violates], SAMPLED // 2)
    ]
    report_languages(scorer)
    report_english(scorer, english)
    report_disguises(scorer, sample)
    report_drawn(scorer, sample, photos, draw)
    report_memes(scorer, folder)
    report_pictures_of_groups(scorer, folder)
    report_texts(scorer, folder)


if __name__ == "__main__":
    typer.run(main)
