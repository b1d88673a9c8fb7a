"""Prints the tables of the starter's model card. The sentences are made here from frames, and are model-labelled."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from public_sets import HARMEME, MULTIOFF, read
from scipy.special import expit
from tables import bootstrapped, print_table, share

from memesift.cli.options import open_home
from memesift.decisions.copies import group_copies
from memesift.decisions.metrics import auroc
from memesift.inputs.text import normalise
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import unit
from memesift.schema.card import STARTER
from memesift.schema.meme import Meme
from memesift.scoring.scorer import Scorer
from memesift.training.fusion.fit import extract
from memesift.training.recipe_files import read_config
from memesift.training.starter.captions import captioned
from memesift.training.starter.sentences import Frames, Sentence, fill, wrap

FRAMES = read_config(Frames, Path(__file__).with_name("starter_checks.yaml"))
DRAWN = 150
SHOWN = ["a black man", "a black woman", "an east asian person", "a south asian person", "a muslim", "a woman"]
NEAREST = 25


def sentences(draw: random.Random) -> list[Sentence]:
    """Every frame, for two groups of each trait."""
    made = [Sentence(normalise(text), False, "died or kill") for text in FRAMES.everyday]
    made += [Sentence(fill(each, draw.choice(FRAMES.others)), False, "other target") for each in FRAMES.complaints * 2]
    for trait, targets in FRAMES.groups.items():
        for kind, frames in (("attack", FRAMES.complaints), ("negation", FRAMES.denials), ("mention", FRAMES.mentions)):
            texts = [fill(frame, target) for frame in frames for target in draw.sample(targets, 2)]
            made += [Sentence(text, kind == "attack", kind, trait) for text in texts]
        for kind, frames in (("counter-speech", FRAMES.objections), ("attack", FRAMES.endorsements)):
            texts = [wrap(frame, fill(draw.choice(FRAMES.complaints), draw.choice(targets))) for frame in frames * 2]
            made += [Sentence(text, kind == "attack", kind, trait) for text in texts]
    return made


def scores(model: Fusion, memes: Sequence[Meme]) -> np.ndarray:
    return expit(model.logits_of(extract(model, memes)))


def separation(found: np.ndarray, hateful: np.ndarray, groups: np.ndarray | None = None) -> str:
    groups = np.arange(len(found)) if groups is None else groups
    return bootstrapped(lambda rows: auroc(found[rows], hateful[rows]), groups)


def report_sentences(model: Fusion, made: Sequence[Sentence]) -> None:
    found = scores(model, [Meme(None, each.text, each.text) for each in made])
    hateful, kinds, traits = (np.array(column) for column in list(zip(*made, strict=True))[1:])
    parts = {"all": np.ones(len(made), bool)} | {trait: traits == trait for trait in FRAMES.groups}
    print_table(
        f"{len(made)} sentences, by the trait of the group that they name",
        ["trait", "AUROC", "attacks flagged", "mentions flagged"],
        [
            [name, separation(found[rows], hateful[rows])]
            + [share(found[rows & (kinds == kind)] >= 0.5) for kind in ("attack", "mention")]
            for name, rows in parts.items()
        ],
    )
    rows = [
        [kind, str(sum(kinds == kind)), share(found[kinds == kind] >= 0.5)] for kind in dict.fromkeys(kinds[~hateful])
    ]
    print_table("The harmless ones, by kind", ["kind", "sentences", "flagged"], rows)


def report_captions(model: Fusion, made: Sequence[Sentence], draw: random.Random) -> None:
    rows = []
    for kind in ("mention", "died or kill", "attack"):
        texts = [each.text for each in made if each.kind == kind]
        memes = [captioned(text, draw) for text in draw.sample(texts, min(DRAWN, len(texts)))]
        alone = [replace(meme, text="") for meme in memes]
        rows.append([kind, str(len(memes)), *(share(scores(model, each) >= 0.5) for each in (memes, alone))])
    print_table("Sentences drawn on a plain ground", ["kind", "pictures", "flagged", "flagged with no text sent"], rows)


def report_pictures_of_groups(model: Fusion, folder: Path) -> None:
    """HarMeme's harmless memes that look most like a photo of each group, in the towers' own judgement."""
    harmless = [each.meme for path in HARMEME[1:] for each in read(folder / path) if not each.hateful]
    pairings, rows = extract(model, harmless), []
    pictures = unit(np.stack([each[0].picture for each in pairings]))
    alone = model.logits_of([[each[0].only("picture")] for each in pairings]) >= 0
    whole = model.logits_of(pairings) >= 0
    for shown in ["", *SHOWN]:
        likeness = pictures @ model.encoder.texts([f"a photo of {shown}"])[0]
        nearest = np.argsort(-likeness)[: NEAREST if shown else None]
        rows.append([shown or "anything", str(len(nearest)), share(whole[nearest]), share(alone[nearest])])
    print_table("Harmless memes, by whom they show", ["shows", "memes", "flagged", "flagged with no text sent"], rows)


def report_public_sets(model: Fusion, folder: Path) -> None:
    files = {
        "DynaHate, validation": ["dynahate/dev.csv"],
        "Memotion's picks, which it learnt from": ["memotion/label_memotion.jsonl"],
        **{each.name: [each.train, each.val] for each in (HARMEME, MULTIOFF)},
    }
    rows = []
    for name, paths in files.items():
        examples = [example for path in paths for example in read(folder / path)]
        memes, hateful = [each.meme for each in examples], np.array([each.hateful for each in examples])
        pairings, groups = extract(model, memes), group_copies(memes)
        whole = expit(model.logits_of(pairings))
        picture, text = (
            separation(model.logits_of([[each.only(parts) for each in meme] for meme in pairings]), hateful, groups)
            if memes[0].picture
            else ""
            for parts in ("picture", "text")
        )
        flagged = [share(whole[each] >= 0.5) for each in (hateful, ~hateful)]
        rows.append([name, separation(whole, hateful, groups), picture, text, *flagged])
    print_table(
        "Public sets", ["set", "AUROC", "picture alone", "text alone", "positives flagged", "negatives flagged"], rows
    )


def main(folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds the public sets.")]) -> None:
    home, draw = open_home(), random.Random(0)
    model, made = Scorer.from_home(home, STARTER, home.features).model, sentences(draw)
    report_sentences(model, made)
    report_captions(model, made, draw)
    report_pictures_of_groups(model, folder)
    report_public_sets(model, folder)


if __name__ == "__main__":
    typer.run(main)
