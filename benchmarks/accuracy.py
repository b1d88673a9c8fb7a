"""Prints the accuracy tables of docs/results.md. Features are cached in the home, so only the first run is long."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from public_sets import HARMEME, MULTIOFF, PublicSet, read
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import normalize
from tables import bootstrapped, print_table

from memesift.cli.options import open_home
from memesift.home import Home
from memesift.matching.near_duplicates import group_copies
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import Pairing
from memesift.schema.meme import Meme
from memesift.scoring.scorer import Scorer
from memesift.stats.calibration import calibrate, fit_calibration
from memesift.stats.metrics import auroc, calibration_error
from memesift.training.fusion.fit import extract, fit_head
from memesift.training.recipe_files import load_recipe
from memesift.training.train import untrained_model

FOLDS = 10
FUSION, PROBE = "fusion", "linear probe"
PROBE_CS = (0.3, 1, 3, 10)

Scores = dict[str, np.ndarray]


@dataclass
class Data:
    name: str
    memes: list[Meme]
    pairings: list[list[Pairing]]
    violates: np.ndarray
    groups: np.ndarray
    is_val: np.ndarray

    @classmethod
    def read(cls, public: PublicSet, folder: Path, model: Fusion) -> "Data":
        train, val = read(folder / public.train), read(folder / public.val)
        memes, violates = [each.meme for each in train + val], np.array([each.violates for each in train + val])
        is_val = np.arange(len(memes)) >= len(train)
        return cls(public.name, memes, extract(model, memes), violates, group_copies(memes), is_val)


def fit_fusion(model: Fusion, data: Data, train: np.ndarray) -> Callable[[list[list[Pairing]]], np.ndarray]:
    """As `memesift train` does it."""
    model, violates = model.untrained_copy(), data.violates[train]
    held_out = fit_head(
        model, [data.pairings[row] for row in train], violates, data.groups[train], np.ones_like(violates)
    )
    calibration = fit_calibration(held_out, violates)
    return lambda pairings: calibrate(model.logits_of(pairings), calibration)


def probe(data: Data, train: np.ndarray, test: np.ndarray, c: float = 1) -> np.ndarray:
    """Logistic regression on the two towers' unit vectors. Of a long text it reads the first window."""
    first = [each[0] for each in data.pairings]
    pictures = np.stack([each.picture for each in first])
    texts = np.stack([0 * each.picture if each.text is None else each.text for each in first])
    rows = np.hstack([normalize(pictures), normalize(texts)])
    return LogisticRegression(C=c, max_iter=1000).fit(rows[train], data.violates[train]).predict_proba(rows[test])[:, 1]


def contenders(model: Fusion, data: Data, train: np.ndarray, test: np.ndarray) -> Scores:
    score, pairings = fit_fusion(model, data, train), [data.pairings[row] for row in test]
    scores = {FUSION: score(pairings)}
    for parts in ("picture", "text"):
        scores[f"fusion, {parts} only"] = score([[each.only(parts) for each in meme] for meme in pairings])
    for c in PROBE_CS:
        scores[PROBE if c == 1 else f"{PROBE}, C = {c:g}"] = probe(data, train, test, c)
    if model.encoder.prior:
        scores["starter, with no labels"] = expit(model.logits_of(pairings))
    return scores


def cross_validated(model: Fusion, data: Data, labels: int | None = None) -> Scores:
    """With `labels`, each fold learns from that many of the other folds' memes, drawn at random."""
    scores, draw = {}, np.random.default_rng(0)
    for train, test in StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(
        data.memes, data.violates, data.groups
    ):
        for name, some in contenders(model, data, draw.permutation(train)[:labels], test).items():
            scores.setdefault(name, np.zeros(len(data.memes)))[test] = some
    return scores


def on_validation(home: Home, model: Fusion, data: Data, val_name: str) -> Scores:
    """VisualBERT is too slow to cross-validate. Any in the home that was validated on this file is scored here."""
    val = np.flatnonzero(data.is_val)
    scores = contenders(model, data, np.flatnonzero(~data.is_val), val)
    for version in home.versions.all():
        card = version.card
        if card.recipe.model == "visualbert" and not version.pruned and val_name in [each.name for each in card.files]:
            found = Scorer.from_home(home, version.version, home.features).score([data.memes[row] for row in val])
            scores[f"{card.recipe.name}, version {version.version}"] = np.array([each.calibrated for each in found])
    return scores


def report(title: str, scores: Scores, violates: np.ndarray, groups: np.ndarray) -> None:
    """Of the probe's other settings, only the best is shown: it is chosen with hindsight, which favours it."""
    others = sorted(
        (name for name in scores if name.startswith(f"{PROBE}, ")), key=lambda name: auroc(scores[name], violates)
    )

    def row(name: str, found: np.ndarray) -> list[str]:
        def gain(rows: np.ndarray) -> float:
            return auroc(found[rows], violates[rows]) - auroc(scores[PROBE][rows], violates[rows])

        return [
            name,
            bootstrapped(lambda rows: auroc(found[rows], violates[rows]), groups),
            "" if name == PROBE else bootstrapped(gain, groups, "+.1f"),
            bootstrapped(lambda rows: np.mean((found[rows] >= 0.5) == violates[rows]), groups),
            f"{calibration_error(found, violates):.3f}",
        ]

    rows = (row(name, found) for name, found in scores.items() if name not in others[:-1])
    print_table(title, ["model", "AUROC", "over the probe", "accuracy", "ECE"], rows)


def time_fit(model: Fusion, data: Data) -> None:
    train, start = np.flatnonzero(~data.is_val), time.perf_counter()
    fit_fusion(model, data, train)
    middle = time.perf_counter()
    probe(data, train, train)
    ours, theirs = middle - start, time.perf_counter() - middle
    print(f"\nA fit on {len(train)} memes, with calibration: {ours:.1f} s, {ours / theirs:.0f} times the probe's.")


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds harmeme/ and multioff/.")],
    recipe: Annotated[str, typer.Option(help="A fusion recipe, by name or file.")] = "fusion",
    labels: Annotated[list[int], typer.Option(help="Sizes of the smaller training sets.")] = (100, 300, 1000),
) -> None:
    home = open_home()
    model = untrained_model(home, load_recipe(recipe))
    harmeme, multioff = (Data.read(public, folder, model) for public in (HARMEME, MULTIOFF))
    for data, count in [(harmeme, None), (multioff, None), *((harmeme, count) for count in labels)]:
        title = f"{data.name}, {len(data.memes)} memes in {FOLDS} folds" + (f", from {count} labels" if count else "")
        report(title, cross_validated(model, data, count), data.violates, data.groups)
    scores, val = on_validation(home, model, harmeme, Path(HARMEME.val).name), harmeme.is_val
    report(f"HarMeme, its {val.sum()} validation memes", scores, harmeme.violates[val], harmeme.groups[val])
    time_fit(model, harmeme)


if __name__ == "__main__":
    typer.run(main)
