"""One turn of the loop: gather labels and pseudo-labels, train a challenger, gate it, publish it."""

import logging

from memesift.decisions.gate import Ruling, gate
from memesift.decisions.labels import LEAST_OF_A_CLASS, count_pictures, with_labels
from memesift.decisions.pseudo_labels import admit, pseudo_label
from memesift.inputs.datafile import BadRow, Rows
from memesift.registry.model_store import LOCK, add_version
from memesift.schema.card import DataFile
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example
from memesift.schema.recipes import builds_on_the_starter
from memesift.schema.version import Selection, Turn, Version
from memesift.scoring.files import score_rows
from memesift.scoring.scorer import Scorer
from memesift.store.home import Home
from memesift.training.challenger import fingerprint, trained
from memesift.training.datasets import describe_file
from memesift.training.evaluate import evaluate_examples

log = logging.getLogger(__name__)


def retrain(home: Home, pool: Rows | None = None, *, dry_run: bool = False) -> Turn:
    """The challenger follows the live version's recipe from the start, on that version's examples and the new ones."""
    with home.lock("retrain", busy="Another retrain is running in this home."):
        live = home.versions.get()
        if home.settings.starter == "none" and builds_on_the_starter(live.card.recipe):
            raise BadInputError(
                f"The starter is turned off, but version {live.version} holds it, and so would its successor. "
                "Make a version without it first: memesift train"
            )
        scorer = Scorer.from_home(home, live.version, cache=home.features)
        trained_on = home.versions.examples(live.version)
        labels = home.labels.current()
        known = with_labels(trained_on, labels, live.card.recipe.seed)
        if unused := len({each.meme.key for each in labels} - {each.meme.key for each in known}):
            log.info("%d labels are left out, as their pictures are in the validation set.", unused)
        candidates = home.traffic.candidates(home.versions.lineage())  # not those of a version that was rolled back
        confident, files = _label_pool(home, scorer, pool, keep=not dry_run) if pool else ([], [])
        new = admit([*candidates, *confident], known)
        hateful = sum(example.hateful for example in new)
        selection = Selection(
            labels=len(set(known) - set(trained_on)),
            candidates=len(candidates),
            pool=len(pool or ()),
            pool_confident=len(confident),
            left_out=len(candidates) + len(confident) - len(new),
            hateful=hateful,
            not_hateful=len(new) - hateful,
        )
        examples = [*known, *new]
        if reason := _why_skip(home, live, examples, selection, dry_run):
            return Turn(outcome="skipped", reason=reason, selection=selection)

        log.info("Adding %s to the data of version %s", _additions(selection), live.version)
        model = scorer.model.afresh()
        inherited = live.card.files if trained_on else []  # the starter's data is not here to be trained on
        files = inherited + [file for file in files if file not in inherited]
        validation = [example for example in examples if example.split == "val"]
        judged_already = validation == [example for example in trained_on if example.split == "val"]
        to_beat = live.card.validation if judged_already else evaluate_examples(scorer, validation)
        with trained(home, model, examples, files, parent=live.version) as (model_files, card, run), home.lock(LOCK):
            home.memes.keep_for_training(example.meme for example in new)
            ruling = gate(card.validation, to_beat)
            if (now_live := home.versions.live()) != live.version:
                ruling = Ruling(False, f"Version {now_live} was made live while this one trained from {live.version}.")
            version = add_version(home, model_files, card, examples, run, live=ruling.passed, reason=ruling.reason)
        return Turn(
            outcome="promoted" if ruling.passed else "rejected",
            reason=ruling.reason,
            version=version.version,
            selection=selection,
        )


def _label_pool(home: Home, scorer: Scorer, pool: Rows, keep: bool) -> tuple[list[Example], list[DataFile]]:
    confident, bad = [], 0
    for result in score_rows(scorer, pool):
        if isinstance(result, BadRow):
            bad += 1
            continue
        label = pseudo_label(result.score.raw, home.settings.candidate_low, home.settings.candidate_high)
        if label is not None:
            meme = home.memes.put_picture(result.row.meme, result.row.image) if keep else result.row.meme
            confident.append(Example(meme, label, source="pool"))
    if bad == len(pool):
        raise BadInputError(f"No row of {pool.path} can be used.")
    if keep:
        home.memes.keep_for_training(example.meme for example in confident)
    return confident, [describe_file(pool, bad)]


def _why_skip(home: Home, live: Version, examples: list[Example], selection: Selection, dry_run: bool) -> str | None:
    if not any(example.split == "val" for example in examples):
        hateful, harmless = count_pictures([example for example in examples if not example.is_pseudo])
        return (
            f"To judge a challenger to the starter takes people's labels: {LEAST_OF_A_CLASS} of each class, on "
            f"distinct pictures. There are {hateful} hateful and {harmless} harmless. See: memesift data import"
        )
    for split, name in (("train", "training"), ("holdout", "held-out"), ("val", "validation")):
        if len({example.hateful for example in examples if example.split == split and not example.is_pseudo}) == 1:
            return f"With people's latest labels, the {name} memes are all of one class. Check what was imported."
    if not selection.labels + selection.hateful + selection.not_hateful:
        low, high = home.settings.candidate_low, home.settings.candidate_high
        return f"There is nothing to add: no new label, nor a candidate or pool meme at or beyond {low:g} or {high:g}."
    # It lost at the gate or was rolled back, and the same data and seed would give the same model again.
    if earlier := home.versions.with_fingerprint(fingerprint(live.card.recipe, live.card.encoder, examples)):
        return f"Version {earlier} was already trained on exactly this data."
    return f"This is a dry run. It would have trained with {_additions(selection)}." if dry_run else None


def _additions(selection: Selection) -> str:
    return (
        f"{selection.labels} new labels from people and {selection.hateful + selection.not_hateful} new pseudo-labels"
    )
