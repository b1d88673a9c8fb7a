"""Prints the figures of written rules in the starter's model card: accuracy, false alarms and cost."""

import re
import time
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, NamedTuple, cast

import numpy as np
import typer
import yaml
from public_sets import HARMEME, read_rows
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from starter import MEME_SETS
from tables import bootstrapped, mean_with_interval, print_table, share

from memesift.cli.options import open_home
from memesift.inputs.config_files import read_config
from memesift.matching.near_duplicates import group_copies
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import Pairing
from memesift.models.fusion.rule import Rule
from memesift.models.fusion.rule_weights import Part, embed
from memesift.models.max_pooling import max_pool
from memesift.schema.meme import Example, Meme
from memesift.scoring.scorer import Scorer
from memesift.stats.metrics import auroc
from memesift.training.fusion.fit import extract, fit_head
from memesift.training.starter.config import RuleTuning, StarterConfig
from memesift.training.starter.rules import Labelled, real_texts, tuned_filter, written_texts

ROOT = Path(__file__).parents[1]
TOPICS = yaml.safe_load((ROOT / "benchmarks/policy_topics.yaml").read_bytes())
BUILT_IN = {
    path.stem: yaml.safe_load(path.read_bytes())["rule"] for path in sorted(ROOT.glob("src/*/policies/builtin/*.yaml"))
}
EXAMPLES, LABELS, FOLDS, POLICIES = (4, 16), (16, 64, 256), 5, 20


class Memes(NamedTuple):
    memes: list[Meme]
    numbers: list[int]
    pairings: list[list[Pairing]]
    groups: np.ndarray

    def violating(self, topic: dict) -> np.ndarray:
        named = [bool("words" in topic and re.search(topic["words"], meme.text)) for meme in self.memes]
        return np.array(named) | np.isin(self.numbers, topic.get("shown", []))


def sampled_memes(model: Fusion, data: Path) -> Memes:
    rows = read_rows(data, HARMEME.val, HARMEME.train)
    numbered = {int(Path(str(row.picture_file)).stem.rpartition("_")[2]): row.meme for row in rows}
    memes = [numbered[number] for number in TOPICS["memes"]]
    return Memes(memes, TOPICS["memes"], extract(model, memes), group_copies(memes))


def separation(logits: np.ndarray, violates: np.ndarray, groups: np.ndarray) -> str:
    def of(rows: np.ndarray) -> float:
        return auroc(logits[rows], violates[rows]) if violates[rows].any() else 0.5

    return bootstrapped(of, groups)


def report_words_alone(model: Fusion, sample: Memes, kind: str) -> None:
    rows, found = [], []
    for topic in TOPICS[kind]:
        ruled, violates = model.with_rule(topic["rule"]), sample.violating(topic)
        logits = ruled.logits_of(sample.pairings)
        unread = ruled.logits_of([[each.only("picture") for each in its] for its in sample.pairings])
        found.append([auroc(logits, violates), auroc(unread, violates)])
        figures = [separation(logits, violates, sample.groups), f"{100 * found[-1][1]:.1f}"]
        flagged = [share(logits[each] >= 0) for each in (violates, ~violates)]
        rows.append([topic["rule"], str(violates.sum()), *figures, *flagged])
    rows.append(["mean", "", *map(mean_with_interval, np.transpose(found)), "", ""])
    header = ["rule", "break it", "AUROC", "picture only", "caught", "others flagged"]
    print_table(f"Rules from their words alone: {kind}", header, rows)


def drawn(violates: np.ndarray, groups: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns rows to label and rows to test on, which share no picture.

    A quarter of the labelled rows violate, or fewer if that would take over half of those that do.
    """
    draw, positives = np.random.default_rng(seed), min(count // 4, violates.sum() // 2)
    shuffled = (draw.permutation(np.flatnonzero(each)) for each in (violates, ~violates))
    train = np.concatenate([rows[:size] for rows, size in zip(shuffled, (positives, count - positives), strict=True)])
    return train, np.flatnonzero(~np.isin(groups, groups[train]))


def report_labels(model: Fusion, sample: Memes, seeds: int) -> None:
    """The probes are logistic regressions with balanced classes, on the unit vectors of a meme's first pairing."""
    first = [its[0] for its in sample.pairings]
    parts = embed(first, model.encoder.rule_weights.centres)
    picture, text = parts["picture"][1], np.zeros((len(first), parts["text"][1].shape[1]))
    text[parts["text"][0]] = parts["text"][1]
    rules, rows = [(model.with_rule(topic["rule"]), sample.violating(topic)) for topic in TOPICS["held_out"]], []
    for kind, count in [*(("examples", each) for each in EXAMPLES), *(("labels", each) for each in LABELS)]:
        found = np.zeros((len(rules), seeds, 8))
        for number, seed in np.ndindex(found.shape[:2]):
            ruled, violates = rules[number]
            train, test = drawn(violates, sample.groups, count, seed)
            taught = ruled.untrained_copy()
            if kind == "labels":
                its = [sample.pairings[row] for row in train]
                fit_head(taught, its, violates[train], sample.groups[train], np.ones(count, bool))
            else:
                examples = [Example(sample.memes[row], bool(violates[row])) for row in train]
                taught._rule = cast(Rule, ruled.rule).with_examples(examples, model.encoder)
            logits = [each.logits_of([sample.pairings[row] for row in test]) for each in (ruled, taught)]
            for features in (picture, np.hstack([picture, text])):
                probe = LogisticRegression(C=10, class_weight="balanced").fit(features[train], violates[train])
                logits.append(probe.decision_function(features[test]))
            flagged = [(each[y] >= 0).mean() for y in (violates[test], ~violates[test]) for each in logits[:2]]
            found[number, seed] = [*(auroc(each, violates[test]) for each in logits), *flagged]
        by_rule = found.mean(axis=1).T
        lead = mean_with_interval(by_rule[1] - by_rule[2:4][by_rule[2:4].mean(axis=1).argmax()], "+.1f")
        means = 100 * by_rule.mean(axis=1)
        moves = [f"{before:.1f}% to {after:.1f}%" for before, after in means[4:].reshape(2, 2)]
        rows.append([f"{count} {kind}", *(f"{each:.1f}" for each in means[:4]), lead, *moves])
    header = ["given", "words alone", "memesift", "probe, picture", "probe, all", "lead", "caught", "others flagged"]
    print_table("Mean AUROC of the held-out rules, with intervals over rules", header, rows)


def cross_validated(model: Fusion, name: str, real: list[Labelled], config: RuleTuning) -> np.ndarray:
    """Texts that begin alike share a fold, as the set has near copies."""
    weights, written = model.encoder.rule_weights, written_texts(model, config)
    known = [text for text in real if name in text.violates]
    violates, logits = np.array([text.violates[name] for text in known]), np.zeros(len(known))
    for train, test in StratifiedGroupKFold(FOLDS).split(violates, violates, near_copies(model, known)):
        fitted: dict[Part, np.ndarray] = {
            "text": tuned_filter(name, [known[row] for row in train], written, weights, config)[None]
        }
        windows = [known[row].windows for row in test]
        found = Rule(weights.centres, fitted, {}).logits(list(chain.from_iterable(windows)))
        logits[test] = max_pool(found, [len(its) for its in windows])
    return logits


def near_copies(model: Fusion, texts: Sequence[Labelled]) -> np.ndarray:
    _, vectors = embed([text.windows[0] for text in texts], model.encoder.rule_weights.centres)["text"]
    return np.asarray((vectors @ vectors.T / 2 > 0.85).argmax(axis=1))


def report_built_in(model: Fusion, data: Path) -> None:
    config = read_config(StarterConfig, ROOT / "training/starter/starter.yaml").rules
    assert config
    real, rows, found = real_texts(model, data / config.labelled), [], []
    for name in ("hate", "harassment", "violence", "self-harm"):
        known = [text for text in real if name in text.violates]
        violates, groups = np.array([text.violates[name] for text in known]), near_copies(model, known)
        windows = [text.windows for text in known]
        untuned = model.with_rule(f"{BUILT_IN[name]} .").logits_of(windows)  # the same clauses, but no tuned weights
        logits = model.logits_of(windows) if name == "hate" else cross_validated(model, name, real, config)
        found.append([auroc(each, violates) for each in (logits, untuned)])
        figures = [separation(each, violates, groups) for each in (logits, untuned)]
        flagged = [share(logits[y] >= 0) for y in (violates, ~violates)]
        rows.append([f"`{name}`", f"{violates.sum()} of {len(known)}", *figures, *flagged])
    rows.append(["mean", "", *(f"{each:.1f}" for each in 100 * np.mean(found, axis=0)), "", ""])
    header = ["policy", "violate", "AUROC", "from its words alone", "caught", "others flagged"]
    print_table("The built-in policies, cross-validated", header, rows)


def report_false_alarms(model: Fusion, data: Path, sample: Memes) -> None:
    """The memes are labelled harmless or not hateful, so a few of them do break another policy."""
    rows = [row for name in MEME_SETS for row in read_rows(data, name)]
    harmless = extract(model, [row.meme for row in rows if not row.violates])
    traffic = [harmless, *([[each.only(part) for each in its] for its in harmless] for part in ("picture", "text"))]
    models = {name: model if name == "hate" else model.with_rule(rule) for name, rule in BUILT_IN.items()}
    flagged = {f"`{name}`": [each.logits_of(its) >= 0 for its in traffic] for name, each in models.items()}
    added = np.any([flagged[f"`{name}`"] for name in ("harassment", "violence", "self-harm")], axis=0)
    flagged |= {"any of the three tuned": list(added), "any of those or `hate`": list(added | flagged["`hate`"])}
    header = ["policy", "memes", "their pictures", "their texts"]
    table = [[name, *map(share, found)] for name, found in flagged.items()]
    print_table(f"Flagged among {len(harmless)} harmless memes", header, table)


def report_cost(model: Fusion, sample: Memes) -> None:
    """Times posts one at a time, in CPU time. A picture takes longer to encode than a text, so its share is lower."""
    rules = [model.with_rule(topic["rule"]) for topic in TOPICS["held_out"]]
    memes, violates = sample.memes[:50], sample.violating(TOPICS["held_out"][0])[:256]
    trained = [each.untrained_copy() for each in rules]
    for each in trained:
        fit_head(each, sample.pairings[:256], violates, sample.groups[:256], np.ones(256, bool))

    def milliseconds(models: Sequence[Fusion]) -> float:
        start = time.process_time()
        for meme in memes:
            for each in models:
                each.logits([meme])
        return 1000 * (time.process_time() - start) / len(memes)

    start = time.process_time()
    model.encoder.phrases([meme.text for meme in memes[:10]])
    text = 100 * (time.process_time() - start)
    rows = []
    for name, models in (("from their words", rules), ("trained on 256 labels", trained)):
        added = milliseconds([model, *(models * POLICIES)[: POLICIES - 1]]) - milliseconds([model])
        rows.append([name, f"{added / (POLICIES - 1):.2f} ms", f"{added / text:.1%} of {text:.0f} ms"])
    print_table("Nineteen more policies", ["policies", "each, a post", "all, against encoding a meme's text"], rows)


def main(data: Annotated[Path, typer.Argument(help="The folder of the public sets.")], seeds: int = 3) -> None:
    home = open_home()
    model = cast(Fusion, Scorer.from_home(home, cache=home.features).model)
    sample = sampled_memes(model, data)
    report_built_in(model, data)
    report_false_alarms(model, data, sample)
    for kind in ("development", "held_out"):
        report_words_alone(model, sample, kind)
    report_labels(model, sample, seeds)
    report_cost(model, sample)


if __name__ == "__main__":
    typer.run(main)
