"""Fits the starter's text estimator, and the early exits of `hate` and of the tuned rules. It changes no full score."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from memesift.models.fusion import prior as priors
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.rule_weights import rule_digest
from memesift.models.fusion.text_estimator import TextEstimator
from memesift.registry.archive import read_card, write_card
from memesift.registry.starter import write_rule_exits
from memesift.schema.card import Calibration, Thresholds
from memesift.schema.meme import Example
from memesift.stats.early_exit import LEAST_MEMES
from memesift.training.early_exit import check_early_exits
from memesift.training.fusion.fit import extract
from memesift.training.starter.config import RuleTuning
from memesift.training.starter.rules import real_memes, tuned_rules, written_texts


def fit_early_exits(
    model: Fusion,
    rules: RuleTuning | None,
    sentences: Sequence[Example],
    checks: Sequence[Example],
    data_folder: Path,
    out: Path,
) -> None:
    """Writes into the starter's folder `out`. Only each exit's line and margin are chosen on the `checks`."""
    write_rule_exits(out, {})
    if len(checks) < LEAST_MEMES:
        return
    written = [each.windows for each in written_texts(model, rules)] if rules else []
    estimator = TextEstimator.fit(list(chain(*extract(model, [each.meme for each in sentences]), *written)))
    estimator.save(out / priors.FOLDER)
    model, memes = replace(model, text_estimator=estimator), [each.meme for each in checks]

    card = read_card(out)
    card.early_exits = check_early_exits(model, card.calibration, card.thresholds, memes, checks)
    card.created = datetime.now(UTC)  # by which a home tells it from the starter that it has
    write_card(out, card)
    if rules:
        memes += real_memes(data_folder / rules.labelled)  # as these rules flag too few of the memes
        tuned = {rule_digest(words): model.with_rule(words) for words in tuned_rules(rules).values()}
        write_rule_exits(
            out, {digest: check_early_exits(its, Calibration(), Thresholds(), memes) for digest, its in tuned.items()}
        )
