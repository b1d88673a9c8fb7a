"""One turn of the loop: select pseudo-labels, train a challenger, gate it, publish it."""

import logging

from memesift.decisions.gate import Ruling, gate
from memesift.decisions.pseudo_labels import admit, pseudo_label
from memesift.inputs.datafile import BadRow, Rows
from memesift.models.visualbert import VisualBert
from memesift.registry.model_store import LOCK, add_version
from memesift.schema.card import DataFile
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example
from memesift.schema.version import Selection, Turn, Version
from memesift.scoring.files import score_rows
from memesift.scoring.scorer import Scorer
from memesift.store.home import Home
from memesift.training.challenger import fingerprint, trained
from memesift.training.datasets import describe_file

log = logging.getLogger(__name__)


def retrain(home: Home, pool: Rows | None = None, *, dry_run: bool = False) -> Turn:
    """The challenger follows the live version's recipe from the start, on that version's examples and the new ones."""
    with home.lock("retrain", busy="Another retrain is running in this home."):
        live = home.versions.get()
        scorer = Scorer.from_home(home, live.version, cache=home.features)
        known = home.versions.examples(live.version)
        candidates = home.traffic.candidates(home.versions.lineage())  # not those of a version that was rolled back
        confident, files = _label_pool(home, scorer, pool, keep=not dry_run) if pool else ([], [])
        new = admit([*candidates, *confident], known)
        hateful = sum(example.hateful for example in new)
        selection = Selection(
            candidates=len(candidates),
            pool=len(pool or ()),
            pool_confident=len(confident),
            left_out=len(candidates) + len(confident) - len(new),
            hateful=hateful,
            not_hateful=len(new) - hateful,
        )
        examples = [*known, *new]
        if reason := _why_skip(home, live, examples, len(new), dry_run):
            return Turn(outcome="skipped", reason=reason, selection=selection)

        log.info(
            "Adding %d pseudo-labels, %d of them hateful, to the data of version %s", len(new), hateful, live.version
        )
        model = VisualBert.untrained(live.card.recipe, scorer.model.encoder, scorer.model.device)
        files = live.card.files + [file for file in files if file not in live.card.files]
        with trained(home, model, examples, files, parent=live.version) as (model_files, card, run), home.lock(LOCK):
            home.memes.keep_for_training(example.meme for example in new)
            ruling = gate(card.validation, live.card.validation)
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


def _why_skip(home: Home, live: Version, examples: list[Example], new: int, dry_run: bool) -> str | None:
    if not new:
        low, high = home.settings.candidate_low, home.settings.candidate_high
        return f"There is nothing to add: no new candidate or pool meme is at or beyond {low:g} or {high:g}."
    # It lost at the gate or was rolled back, and the same data and seed would give the same model again.
    if earlier := home.versions.with_fingerprint(fingerprint(live.card.recipe, live.card.encoder, examples)):
        return f"Version {earlier} was already trained on exactly this data."
    return f"This is a dry run. It would have trained with {new} new pseudo-labels." if dry_run else None
