"""One retraining run, from a policy's labels to a version that is published or rejected."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress

from memesift.home import Home
from memesift.inputs.datafile import Row, Rows
from memesift.inputs.pictures import is_partly_scored
from memesift.matching.near_duplicates import group_copies
from memesift.models.protocol import Model
from memesift.models.registry import is_trainable
from memesift.operations.retrain_data import Labelled, RetrainData, gather, learnt, training_signature
from memesift.operations.thresholds import choice_for, thresholds_in_force
from memesift.registry.archive import sha256
from memesift.registry.model_store import LOCK, add_version
from memesift.registry.starter import check_can_score, newer_starter
from memesift.review.precedence import label_for_meme
from memesift.review.quality.doubts import save_doubts
from memesift.schema.card import STARTER, ModelCard
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example, Meme
from memesift.schema.policy import HATE, Policy
from memesift.schema.recipes import Recipe
from memesift.schema.retrain import GateMeasurements, JudgeRecord, RetrainResult, Selection, Stage
from memesift.schema.settings import Settings
from memesift.schema.version import Version
from memesift.scoring.coverage import coverage
from memesift.scoring.loader import ModelLoader, load_version
from memesift.scoring.scorer import Scorer, sharing_an_encoder
from memesift.stats.comparison import compare
from memesift.stats.gate import Ruling, repeats, rule, rule_without_labels
from memesift.stats.judge_labels import Offered
from memesift.stats.thresholds import effective_targets, review_budget, settings_for
from memesift.store.versions import Versions
from memesift.training.challenger import Challenger, fingerprint, trained
from memesift.training.datasets import describe_file, keep_rows, read_lazily
from memesift.training.early_exit import with_early_exits
from memesift.training.retrain.comparison import measure
from memesift.training.retrain.doubts import held_out_doubts
from memesift.training.retrain.judge_labels import judge_labels, learns_from_a_judge, stored_answers
from memesift.training.retrain.review_load import ReviewLoad, keep_review_load
from memesift.training.retrain.selection import ScoredUnlabelled, Unlabelled
from memesift.training.retrain.stored_readings import read_stored
from memesift.training.retrain.traffic_sample import sample_traffic
from memesift.training.train import untrained_model, with_the_rule_of

log = logging.getLogger(__name__)

_TRAFFIC_SCORED = 2000
GATE_SETTINGS = {
    *("base_rate", "review_threshold", "block_threshold", "reviews_per_day", "memes_per_day"),
    *("held_back_share", "gate_least", "harmless_sentences", "require_approval"),
}


def challengers_recipe(versions: Versions, policy: Policy, live: ModelCard) -> Recipe:
    """Returns the live version's recipe, unless the policy has been revised since."""
    if policy.name == HATE or live.revision == policy.revision:
        return live.recipe
    if policy.model or not is_trainable(live.recipe):
        return versions.get(STARTER).card.recipe
    return with_the_rule_of(policy, live.recipe)


@dataclass
class Retrain:
    home: Home
    policy: Policy
    live: Version
    loader: ModelLoader
    pool: Rows | None
    dry_run: bool
    selection: Selection = field(default_factory=Selection)
    enter: Callable[[Stage], None] = lambda _: None
    """It is called as each stage begins, and raises an error if the run has been cancelled."""

    def run(self) -> RetrainResult:
        if self.policy.name == HATE and not is_trainable(self.recipe):
            return self._skipped(
                f"Version {self.live.version} was trained elsewhere, so it cannot learn from labels. "
                "To learn from them, make the starter or a fusion version live."
            )
        if not self.live.card.is_measured:
            check_can_score(self.policy, self.settings)
        if self.home.settings.starter == "none" and self.recipe.builds_on_the_starter:
            raise BadInputError(
                f"The starter is turned off, but version {self.live.version} holds it, and so would its successor. "
                "Make a version without it first: memesift train"
            )
        self.enter("collecting")
        if lost := self.data.without_picture:
            log.info("%d labels cannot be trained on, as their pictures were not kept or sent again.", lost)
        self._count_labels()
        too_little = self.data.why_too_little(self.settings, self.policy.name)
        if not self.has_something_new:
            return self._skipped(too_little or "Nothing is new since the last turn.")

        self.enter("selecting")
        from_the_judge = self._select_answers(too_little)
        pseudo_labels = self._select_pseudo_labels(from_the_judge)
        if too_little and not from_the_judge:
            return self._skipped(too_little)
        if not pseudo_labels and self._would_repeat_live:
            return self._skipped("There is nothing to add: no new label to train on, and no pseudo-label.")
        if from_the_judge and self._would_copy_live(from_the_judge):
            return self._skipped("There is nothing to add: no new label to train on, and no new answer of the judge.")
        kind = "of the judge's answers" if from_the_judge else "pseudo-labels"
        additions = f"{self.selection.labels} new labels from people and {len(pseudo_labels)} {kind}"
        if self.dry_run:
            return self._skipped(f"This is a dry run. It would have trained with {additions}.")
        log.info("Training a challenger to version %s, with %s", self.live.version, additions)
        with ExitStack() as runs:
            return self._challenge(runs, pseudo_labels)

    def _count_labels(self) -> None:
        self.selection = Selection(
            labels=len(learnt(self.data.new)),
            held_back=len(self.data.held_back.memes),
            without_picture=self.data.without_picture,
            candidates=len(self.traffic),
            pool=len(self.pool or ()),
        )

    @property
    def has_something_new(self) -> bool:
        return self.home.retrain_runs.of(self.policy.name).last_inputs() != self.inputs

    @cached_property
    def versions(self) -> Versions:
        return self.home.versions.of(self.policy.name)

    @cached_property
    def settings(self) -> Settings:
        """The settings as they apply to this policy."""
        never_blocks = {"block_threshold": "never"} if self.policy.action == "escalate" else {}
        return settings_for(self.policy.name, self.home.settings).model_copy(update=never_blocks)

    @cached_property
    def recipe(self) -> Recipe:
        return challengers_recipe(self.versions, self.policy, self.live.card)

    @cached_property
    def data(self) -> RetrainData:
        return gather(self.home, self.live, partial(read_stored, self.home))

    @cached_property
    def traffic(self) -> list[Unlabelled]:
        stored = list(self.home.traffic.kept())
        read = read_stored(self.home, [meme for meme, _ in stored])
        kept = [Unlabelled(meme, "candidate", sender) for meme, (_, sender) in zip(read, stored, strict=True)]
        return list(compress(kept, self._are_eligible([each.meme for each in kept])))

    @cached_property
    def answers(self) -> list[Offered]:
        """The judge's answers that the challenger may learn from."""
        stored = stored_answers(self.home, self.policy) if learns_from_a_judge(self.recipe) else []
        return list(compress(stored, self._are_eligible([each.meme for each in stored])))

    @cached_property
    def scorer(self) -> Scorer:
        scorer = load_version(self.home, self.live, self.loader)
        return replace(scorer, thresholds=thresholds_in_force(self.home, self.policy.name))

    @cached_property
    def newer_starter(self) -> ModelCard | None:
        """The card of a starter that is newer than the live version's. If there is one, the challenger builds on it."""
        return newer_starter(self.home, self.live)

    @cached_property
    def untrained(self) -> Model:
        # An untrained rule's own model holds its examples, which the challenger must see only as training data.
        if self._has_another_model or not self.live.card.is_measured:
            return sharing_an_encoder(untrained_model(self.home, self.recipe, self.policy), [self.scorer.model])
        return self.scorer.model

    @property
    def _has_another_model(self) -> bool:
        return bool(self.newer_starter) or self.recipe != self.live.card.recipe

    @cached_property
    def inputs(self) -> str:
        """A hash that is equal for two runs between which no data arrived, whichever version is live."""
        newest = self.traffic[0].meme.key if self.traffic else None
        outdated = self.versions.learnt_what_is_forgotten()
        pool = self.pool and sha256(self.pool.path)
        answers = sorted((each.meme.key, each.violates) for each in self.answers)
        return self._fingerprint(self.data.examples, newest, pool, outdated, self.policy.revision, *answers)

    @cached_property
    def _pool(self) -> list[Row]:
        rows = read_lazily(self.pool, self.scorer.model.check, self.home.reader) if self.pool else []
        return list(compress(rows, self._are_eligible([row.meme for row in rows])))

    def _are_eligible(self, memes: list[Meme]) -> list[bool]:
        """Returns whether each meme may get a pseudo-label.

        It must be unlabelled, not in quarantine, not one of the gate's sentences, and in a language that is covered.
        """
        given, barred = (
            zip(memes, self.home.labels.on(memes, self.policy.name), strict=True),
            self.home.quarantines.pictures(),
        )
        return [
            not (label_for_meme(its) or barred.matches(meme))
            and self.data.reserved.isdisjoint(each.text for each in meme.wordings)
            and coverage(meme, self.live.card.languages).can_be_judged
            for meme, its in given
        ]

    @property
    def _would_repeat_live(self) -> bool:
        """Whether training on people's labels alone would only reproduce the live version."""
        if self._has_another_model or self.versions.learnt_what_is_withdrawn(self.live.version):
            return False
        return training_signature(self.data.examples) == training_signature(
            [each for each in self.data.live_examples if not each.is_pseudo]
        )

    def _would_copy_live(self, answers: list[Example]) -> bool:
        """Whether the live version has learnt these very answers and labels, and could not be calibrated either."""
        is_same = training_signature([*self.data.examples, *answers]) == training_signature(self.data.live_examples)
        would_calibrate = not self.live.card.is_calibrated and self.data.can_evaluate(self.settings.gate_least)
        return is_same and self._would_repeat_live and not would_calibrate

    def _select_answers(self, too_little: str | None) -> list[Example]:
        """Returns the judge's answers to train on.

        If people's labels are too few to be split, and the answers are enough to fit on, all those labels are kept for
        the gate, and `data` changes to say so.
        """
        if not self.answers:
            return []
        data, least = self.data, self.settings.gate_least
        is_alone = bool(too_little or not data.can_calibrate(least)) and self.recipe.holdout_share is None
        if is_alone:
            data = gather(self.home, self.live, partial(read_stored, self.home), hold_all_back=True)
        (chosen, fell), accuracy = judge_labels(self.home, self.policy, self.recipe, self.answers, data)
        chosen = [each for each in chosen if not self._is_partly_scored(each.meme)]
        lacking = Labelled.of(chosen).lacking(least) if is_alone else (0, 0)
        is_used = not any(lacking) if is_alone else bool(chosen and not too_little)
        if is_used:
            self.data = data
            self._count_labels()
            self.selection.fell = fell
        model = str(self.settings.judge_model)
        self.selection.judge = JudgeRecord(
            model=model, answers=len(self.answers), accuracy=accuracy, is_used=is_used, lacking=lacking
        )
        return chosen if is_used else []

    def _select_pseudo_labels(self, from_the_judge: list[Example]) -> list[Example]:
        """Scores the unlabelled memes, refills the review queue, and returns the pseudo-labels.

        The live version makes its own only if there are none `from_the_judge`.
        """
        chosen = from_the_judge
        if unlabelled := [*self.traffic, *(Unlabelled(row.meme, "pool") for row in self._pool)]:
            scored = ScoredUnlabelled(self.scorer, unlabelled, self.data.examples)
            # Under another recipe, the live version's labels would be those of an earlier rule.
            if not chosen and self.recipe == self.live.card.recipe:
                chosen, self.selection.fell = scored.pseudo_labels(self.live.card, self.settings)
                chosen = [each for each in chosen if not self._is_partly_scored(each.meme)]
            if not self.dry_run:
                keys = {each.meme.key for each in chosen if each.source == "pool"}
                keep_rows(self.home, [row for row in self._pool if row.meme.key in keys])
                self._fill_queue(scored, chosen)
        self.selection.hateful = sum(each.violates for each in chosen)
        self.selection.not_hateful = len(chosen) - self.selection.hateful
        return chosen

    def _is_partly_scored(self, meme: Meme) -> bool:
        """Only its file tells that of a stored video, so this is asked of the selected memes and not of all."""
        return is_partly_scored(self.home.memes.image(meme) or b"")

    def _fill_queue(self, scored: ScoredUnlabelled, pseudo_labels: list[Example]) -> None:
        if self.home.policies.get(self.policy.name).enabled:
            scored.fill_queue(self.home.reviews, self.policy.name, pseudo_labels)

    def _challenge(self, runs: ExitStack, pseudo_labels: list[Example]) -> RetrainResult:
        examples = [*self.data.examples, *pseudo_labels]
        if reason := self._already_tried(examples):
            return self._skipped(reason)
        self.enter("training")
        challenger = self._train(runs, examples)
        if pseudo_labels and self._has_a_control:
            control = self._train(runs, self.data.examples)
            if not self._helped(control, challenger):
                if self._would_repeat_live:
                    return self._skipped("The pseudo-labels did not help, and there is no new label to train on.")
                if reason := self._already_tried(self.data.examples):
                    return self._skipped(f"The pseudo-labels did not help. {reason}")
                challenger = control
        self.selection.pseudo_labels_kept = any(each.is_pseudo for each in challenger.examples)
        if any(each.source == "judge" for each in challenger.examples):
            challenger.card.judge = self.settings.judge_model
        self.enter("judging")
        sample = sample_traffic(self.home, self.policy.name, _TRAFFIC_SCORED)
        read = read_stored(self.home, [post.meme for post in sample])
        sample = [post._replace(meme=meme) for post, meme in zip(sample, read, strict=True)]
        keeps_its_load = self.live.card.is_calibrated or choice_for(self.home, self.live.card)
        budget = 0 if keeps_its_load else review_budget(self.policy, self.home.settings)
        load = keep_review_load(self.scorer, challenger, self.data, sample, self.settings, budget)
        challenger = with_early_exits(
            challenger._replace(card=load.card), self.settings, (post.meme for post in sample)
        )
        return self._publish(challenger, *self._apply_gate(challenger, load))

    @property
    def _has_a_control(self) -> bool:
        """Whether a model is also trained without the pseudo-labels. A judge may teach where that cannot be done."""
        if (judge := self.selection.judge) and judge.is_used:
            return self.recipe.holdout_share is not None or self.data.can_calibrate(self.settings.gate_least)
        return self.recipe.pseudo_labels.method != "paper"

    def _train(self, runs: ExitStack, examples: list[Example]) -> Challenger:
        files = (
            self.live.card.files if self.data.live_examples else []
        )  # the starter's data is not here to be trained on
        in_the_pool = {row.meme.key for row in self._pool}
        if self.pool and any(each.source in ("pool", "judge") and each.meme.key in in_the_pool for each in examples):
            described = describe_file(self.pool, len(self.pool) - len(self._pool))
            files = [*(file for file in files if file != described), described]
        if not is_trainable(self.recipe):  # a classifier is calibrated on the labels that another model would learn
            examples = [replace(each, split="holdout") if each.split == "train" else each for each in examples]
        model, policy = self.untrained.untrained_copy(), self.policy
        return runs.enter_context(
            trained(self.home, model, examples, files, self.live.version, policy=policy.name, revision=policy.revision)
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
        settings, policy = self.settings, self.policy.name
        fixed_decides = not any(self.data.fixed.lacking(settings.gate_least))
        scorer = Scorer.of(challenger.model, challenger.card, settings)
        can_evaluate, base_rate = (
            self.data.can_evaluate(settings.gate_least),
            effective_targets(self.recipe, settings).base_rate,
        )
        findings = measure(self.scorer, scorer, self.data, fixed_decides, policy, can_evaluate)
        findings.reviewed, findings.blocked, findings.sampled = load.reviewed, load.blocked, load.sampled
        if not can_evaluate:
            lacks = self.data.held_back.lacking(settings.gate_least)
            return rule_without_labels(findings, lacks, base_rate, policy), findings
        save_doubts(self.home.engine, policy, held_out_doubts(scorer, challenger.fitted, self.data.held_back))
        calibrates = not (self.live.card.is_calibrated and is_trainable(self.recipe))
        ruling = rule(findings, fixed_decides, base_rate, policy, calibrates)
        if settings.review_threshold is not None:
            ruling = ruling._replace(summary=f"{ruling.summary} The load follows `review_threshold`, which is set.")
        if ruling.outcome == "pass" and (earlier := self._rolled_back_like(challenger)):
            ruling = ruling.overruled(
                "wait",
                "It does not repeat a version that was rolled back",
                f"It mostly repeats version {earlier}, which was rolled back.",
                "At most half of its changes to the training data may be that version's. Otherwise a person decides.",
            )
        elif ruling.outcome == "pass" and settings.require_approval:
            ruling = ruling.overruled(
                "wait",
                "It needs no approval",
                "It passed the gate, and require_approval is set.",
                "With that setting, a person promotes each version.",
            )
        return ruling, findings

    def _rolled_back_like(self, challenger: Challenger) -> str | None:
        live_examples = training_signature(self.data.live_examples)

        def changes(examples: list[Example]) -> set[tuple[str, bool, bool]]:
            changed = training_signature(examples) ^ live_examples
            return {each for each in changed if not each[2]} or changed  # people's labels, if any of those differ

        ours, versions = changes(challenger.examples), sorted(self.versions.rolled_back())
        return next((each for each in versions if repeats(ours, changes(self.versions.examples(each)))), None)

    def _publish(self, challenger: Challenger, ruling: Ruling, findings: GateMeasurements) -> RetrainResult:
        self.enter("publishing")
        with self.home.lock(LOCK):
            if (now_live := self.versions.live()) != self.live.version:
                ruling = ruling.overruled(
                    "fail",
                    "It was compared with the live version",
                    f"Version {now_live} was made live while this one trained.",
                    f"Version {self.live.version} must still be live.",
                )
            elif self.policy.name != HATE and self.home.policies.get(self.policy.name).revision != self.policy.revision:
                ruling = ruling.overruled(
                    "fail",
                    "It was trained on the latest rule",
                    "The policy was revised while it trained.",
                    f"Revision {self.policy.revision} must still be the latest.",
                )
            elif any(map(self.home.quarantines.pictures().matches, (each.meme for each in challenger.examples))):
                ruling = ruling.overruled(
                    "fail",
                    "It learnt from no quarantined picture",
                    "One of its pictures was put in quarantine while it trained.",
                    "There must be none.",
                )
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
            scorer = Scorer.of(challenger.model, version.card, self.settings)
            pseudo_labels = [each for each in challenger.examples if each.is_pseudo]
            self._fill_queue(ScoredUnlabelled(scorer, self.traffic, self.data.examples), pseudo_labels)
        return RetrainResult(
            outcome="promoted" if passed else "skipped" if waiting else "rejected",
            reason=ruling.reason,
            version=version.version,
            waiting=waiting,
            selection=self.selection,
            gate=findings,
            checks=ruling.checks,
        )

    def _already_tried(self, examples: list[Example]) -> str | None:
        earlier = self.versions.with_fingerprint(self._fingerprint(examples, self.live.version))
        return earlier and f"Version {earlier} was already trained and evaluated on exactly this data."

    def _fingerprint(self, examples: list[Example], *more: object) -> str:
        rules = self.settings.model_dump_json(include=GATE_SETTINGS), self.data.mentions
        data = fingerprint(self.recipe, (self.newer_starter or self.live.card).encoder, examples)
        return hashlib.sha256(repr((data, rules, more)).encode()).hexdigest()

    def _skipped(self, reason: str) -> RetrainResult:
        return RetrainResult(outcome="skipped", reason=reason, selection=self.selection)
