"""One retraining run, from the home's labels to a version that is published or rejected."""

import hashlib
import logging
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from memesift.home import UPKEEP, Home
from memesift.inputs.datafile import Row, Rows
from memesift.matching.near_duplicates import group_copies
from memesift.models.cache import MemoryCache
from memesift.models.protocol import Model
from memesift.models.registry import is_trainable
from memesift.operations.retrain_runs import RUN_LOCK
from memesift.operations.upkeep import Upkeep
from memesift.registry.archive import sha256
from memesift.registry.model_store import LOCK, add_version
from memesift.registry.starter import newer_starter
from memesift.review.precedence import label_for_meme
from memesift.schema.card import ModelCard
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example, Meme
from memesift.schema.retrain import GateMeasurements, RetrainResult, RetrainRun, Selection
from memesift.schema.version import Version
from memesift.scoring.coverage import coverage
from memesift.scoring.scorer import Scorer
from memesift.stats.comparison import compare
from memesift.stats.gate import Ruling, repeats, rule
from memesift.stats.thresholds import effective_targets
from memesift.training.challenger import Challenger, fingerprint, trained
from memesift.training.datasets import describe_file, keep_rows, read_lazily
from memesift.training.retrain.comparison import measure
from memesift.training.retrain.labelled_data import RetrainData, gather, learnt, read_stored, training_signature
from memesift.training.retrain.review_load import ReviewLoad, keep_review_load
from memesift.training.retrain.selection import ScoredUnlabelled, Unlabelled
from memesift.training.retrain.traffic_sample import sample_traffic
from memesift.training.train import untrained_model

log = logging.getLogger(__name__)

_FEATURES_IN_MEMORY = 2**30  # bytes
_TRAFFIC_SCORED = 2000
_GATE_SETTINGS = {
    *("base_rate", "review_threshold", "block_threshold", "reviews_per_day", "memes_per_day"),
    *("held_back_share", "gate_least", "harmless_sentences", "require_approval"),
}


def retrain(home: Home, pool: Rows | None = None, *, dry_run: bool = False) -> RetrainResult:
    """Trains a challenger to the live version and publishes it if it passes. A dry run changes and records nothing."""
    with home.lock("retrain", busy="Another retrain is running in this home."), home.lock(UPKEEP):
        live = home.versions.get()
        if dry_run:
            return _Retrain(home, live, pool, dry_run).run()
        settings = home.settings.model_dump(mode="json", include=_GATE_SETTINGS)
        run = RetrainRun(started_at=datetime.now(UTC), live=live.version, seed=live.card.recipe.seed, settings=settings)
        with home.lock(RUN_LOCK):
            number, turn = home.retrain_runs.start(run), _Retrain(home, live, pool, dry_run)
            try:
                Upkeep(home).run()
                run.turn = turn.run()
            except Exception as error:
                run.error = str(error) or type(error).__name__
                raise
            finally:
                home.retrain_runs.finish(number, run, turn.inputs if run.turn else None)
        return run.turn


@dataclass
class _Retrain:
    home: Home
    live: Version
    pool: Rows | None
    dry_run: bool
    selection: Selection = field(default_factory=Selection)

    def run(self) -> RetrainResult:
        if not is_trainable(self.live.card.recipe):
            return self._skipped(
                f"Version {self.live.version} was trained elsewhere, so it cannot learn from labels. "
                "To learn from them, make the starter or a fusion version live."
            )
        if self.home.settings.starter == "none" and self.live.card.recipe.builds_on_the_starter:
            raise BadInputError(
                f"The starter is turned off, but version {self.live.version} holds it, and so would its successor. "
                "Make a version without it first: memesift train"
            )
        self.selection = Selection(
            labels=len(learnt(self.data.new)),
            held_back=len(self.data.held_back.memes),
            without_picture=self.data.without_picture,
            candidates=len(self.traffic),
            pool=len(self.pool or ()),
        )
        too_little = self.data.why_too_little(self.home.settings)
        if self.home.retrain_runs.last_inputs() == self.inputs:
            return self._skipped(too_little or "Nothing is new since the last turn.")

        pseudo_labels = self._select_pseudo_labels()
        if too_little:
            return self._skipped(too_little)
        if not pseudo_labels and self._would_repeat_live:
            return self._skipped("There is nothing to add: no new label to train on, and no pseudo-label.")
        additions = f"{self.selection.labels} new labels from people and {len(pseudo_labels)} pseudo-labels"
        if self.dry_run:
            return self._skipped(f"This is a dry run. It would have trained with {additions}.")
        log.info("Training a challenger to version %s, with %s", self.live.version, additions)
        with ExitStack() as runs:
            return self._challenge(runs, pseudo_labels)

    @cached_property
    def data(self) -> RetrainData:
        return gather(self.home, self.live)

    @cached_property
    def traffic(self) -> list[Unlabelled]:
        stored = list(self.home.traffic.kept())
        read = read_stored(self.home, [meme for meme, _ in stored])
        kept = [Unlabelled(meme, "candidate", sender) for meme, (_, sender) in zip(read, stored, strict=True)]
        return [
            each
            for each, eligible in zip(kept, self._are_eligible([each.meme for each in kept]), strict=True)
            if eligible
        ]

    @cached_property
    def scorer(self) -> Scorer:
        cache = MemoryCache(self.home.features, _FEATURES_IN_MEMORY, write_through=True)
        return Scorer.from_home(self.home, self.live.version, cache)

    @cached_property
    def newer_starter(self) -> ModelCard | None:
        """The card of a starter that is newer than the live version's. If there is one, the challenger builds on it."""
        return newer_starter(self.home, self.live)

    @cached_property
    def untrained(self) -> Model:
        return untrained_model(self.home, self.live.card.recipe) if self.newer_starter else self.scorer.model

    @cached_property
    def inputs(self) -> str:
        """A hash that is equal for two runs between which no data arrived, whichever version is live."""
        newest = self.traffic[0].meme.key if self.traffic else None
        outdated = self.home.versions.learnt_what_is_forgotten()
        return self._fingerprint(self.data.examples, newest, self.pool and sha256(self.pool.path), outdated)

    @cached_property
    def _pool(self) -> list[Row]:
        rows = read_lazily(self.pool, self.scorer.model.check, self.home.reader) if self.pool else []
        return [
            row for row, eligible in zip(rows, self._are_eligible([row.meme for row in rows]), strict=True) if eligible
        ]

    def _are_eligible(self, memes: list[Meme]) -> list[bool]:
        """Returns whether each meme may get a pseudo-label.

        It must be unlabelled, not in quarantine, not one of the gate's sentences, and in a language that is covered.
        """
        given, barred = zip(memes, self.home.labels.on(memes), strict=True), self.home.quarantines.pictures()
        return [
            not (label_for_meme(its) or barred.matches(meme))
            and self.data.reserved.isdisjoint(each.text for each in meme.wordings)
            and coverage(meme, self.live.card.languages).can_be_judged
            for meme, its in given
        ]

    @property
    def _would_repeat_live(self) -> bool:
        """Whether training on people's labels alone would only reproduce the live version."""
        if self.newer_starter or self.home.versions.learnt_what_is_withdrawn(self.live.version):
            return False
        return training_signature(self.data.examples) == training_signature(
            [each for each in self.data.live_examples if not each.is_pseudo]
        )

    def _select_pseudo_labels(self) -> list[Example]:
        """Scores the unlabelled memes, refills the review queue, and returns the pseudo-labels."""
        unlabelled = [*self.traffic, *(Unlabelled(row.meme, "pool") for row in self._pool)]
        if not unlabelled:
            return []
        scored = ScoredUnlabelled(self.scorer, unlabelled, self.data.examples)
        chosen, self.selection.fell = scored.pseudo_labels(self.live.card, self.home.settings)
        self.selection.hateful = sum(each.violates for each in chosen)
        self.selection.not_hateful = len(chosen) - self.selection.hateful
        if not self.dry_run:
            keys = {each.meme.key for each in chosen if each.source == "pool"}
            keep_rows(self.home, [row for row in self._pool if row.meme.key in keys])
            scored.fill_queue(self.home.reviews, chosen)
        return chosen

    def _challenge(self, runs: ExitStack, pseudo_labels: list[Example]) -> RetrainResult:
        examples = [*self.data.examples, *pseudo_labels]
        if reason := self._already_tried(examples):
            return self._skipped(reason)
        challenger = self._train(runs, examples)
        if pseudo_labels and self.live.card.recipe.pseudo_labels.method != "paper":
            control = self._train(runs, self.data.examples)
            if not self._helped(control, challenger):
                if self._would_repeat_live:
                    return self._skipped("The pseudo-labels did not help, and there is no new label to train on.")
                if reason := self._already_tried(self.data.examples):
                    return self._skipped(f"The pseudo-labels did not help. {reason}")
                challenger = control
        self.selection.pseudo_labels_kept = any(each.is_pseudo for each in challenger.examples)
        sample = sample_traffic(self.home, _TRAFFIC_SCORED)
        read = read_stored(self.home, [post.meme for post in sample])
        sample = [post._replace(meme=meme) for post, meme in zip(sample, read, strict=True)]
        load = keep_review_load(self.scorer, challenger, self.data, sample, self.home.settings)
        challenger = challenger._replace(card=load.card)
        return self._publish(challenger, *self._apply_gate(challenger, load))

    def _train(self, runs: ExitStack, examples: list[Example]) -> Challenger:
        files = (
            self.live.card.files if self.data.live_examples else []
        )  # the starter's data is not here to be trained on
        if self.pool and any(each.source == "pool" for each in examples):
            described = describe_file(self.pool, len(self.pool) - len(self._pool))
            files = [*(file for file in files if file != described), described]
        return runs.enter_context(
            trained(self.home, self.untrained.untrained_copy(), examples, files, self.live.version)
        )

    def _helped(self, control: Challenger, challenger: Challenger) -> bool:
        """Returns whether the pseudo-labels raised AUROC significantly over `control`, which trained without them.

        It uses held-out scores of the training labels, so that the gate's data plays no part in this choice.
        """
        without, with_them = control.fitted, challenger.fitted
        found = compare(without.logits, with_them.logits, without.violates, group_copies(without.memes))
        self.selection.control = found
        return found is not None and found.low > 0

    def _apply_gate(self, challenger: Challenger, load: ReviewLoad) -> tuple[Ruling, GateMeasurements]:
        settings = self.home.settings
        fixed_decides = not any(self.data.fixed.lacking(settings.gate_least))
        scorer = Scorer.of(challenger.model, challenger.card, settings)
        findings = measure(self.scorer, scorer, self.data, fixed_decides)
        findings.reviewed, findings.blocked, findings.sampled = load.reviewed, load.blocked, load.sampled
        ruling = rule(findings, fixed_decides, effective_targets(self.live.card.recipe, settings).base_rate)
        if settings.review_threshold is not None:
            ruling = ruling._replace(reason=f"{ruling.reason} The load follows `review_threshold`, which is set.")
        if ruling.outcome == "pass" and (earlier := self._rolled_back_like(challenger)):
            ruling = Ruling("wait", f"It mostly repeats version {earlier}, which was rolled back. {ruling.reason}")
        elif ruling.outcome == "pass" and settings.require_approval:
            ruling = Ruling("wait", f"It passed the gate, and require_approval is set. {ruling.reason}")
        return ruling, findings

    def _rolled_back_like(self, challenger: Challenger) -> str | None:
        live_examples = training_signature(self.data.live_examples)

        def changes(examples: list[Example]) -> set[tuple[str, bool, bool]]:
            changed = training_signature(examples) ^ live_examples
            return {each for each in changed if not each[2]} or changed  # people's labels, if any of those differ

        ours, versions = changes(challenger.examples), sorted(self.home.versions.rolled_back())
        return next((each for each in versions if repeats(ours, changes(self.home.versions.examples(each)))), None)

    def _publish(self, challenger: Challenger, ruling: Ruling, findings: GateMeasurements) -> RetrainResult:
        with self.home.lock(LOCK):
            if (now_live := self.home.versions.live()) != self.live.version:
                ruling = Ruling("fail", f"Version {now_live} was made live while this one trained.")
            elif any(map(self.home.quarantines.pictures().matches, (each.meme for each in challenger.examples))):
                ruling = Ruling("fail", "One of its pictures was put in quarantine while it trained.")
            passed, waiting = ruling.outcome == "pass", ruling.outcome == "wait"
            version = add_version(
                self.home,
                challenger.model_files,
                challenger.card,
                challenger.examples,
                self._fingerprint(challenger.examples, self.live.version),
                live=passed,
                reason=ruling.reason,
                waiting=waiting,
            )
        if passed and self.traffic:  # the review queue should hold the memes that the new version is unsure of
            scorer = Scorer.of(challenger.model, version.card, self.home.settings)
            pseudo_labels = [each for each in challenger.examples if each.is_pseudo]
            ScoredUnlabelled(scorer, self.traffic, self.data.examples).fill_queue(self.home.reviews, pseudo_labels)
        return RetrainResult(
            outcome="promoted" if passed else "skipped" if waiting else "rejected",
            reason=ruling.reason,
            version=version.version,
            waiting=waiting,
            selection=self.selection,
            gate=findings,
        )

    def _already_tried(self, examples: list[Example]) -> str | None:
        earlier = self.home.versions.with_fingerprint(self._fingerprint(examples, self.live.version))
        return earlier and f"Version {earlier} was already trained and judged on exactly this data."

    def _fingerprint(self, examples: list[Example], *more: object) -> str:
        rules = self.home.settings.model_dump_json(include=_GATE_SETTINGS), self.data.mentions
        data = fingerprint(self.live.card.recipe, (self.newer_starter or self.live.card).encoder, examples)
        return hashlib.sha256(repr((data, rules, more)).encode()).hexdigest()

    def _skipped(self, reason: str) -> RetrainResult:
        return RetrainResult(outcome="skipped", reason=reason, selection=self.selection)
