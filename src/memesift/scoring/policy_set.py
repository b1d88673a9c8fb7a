"""Scores memes under every enabled policy, and makes one verdict of each meme's scores."""

import logging
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from memesift.home import Home
from memesift.models.cache import Features
from memesift.models.protocol import Estimate, Model
from memesift.policies.decisions import with_policies
from memesift.schema.errors import MemesiftError
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.schema.settings import Settings
from memesift.schema.version import Version
from memesift.scoring.coverage import coverage
from memesift.scoring.early_exit import early_scores, is_sampled
from memesift.scoring.loader import ModelLoader
from memesift.scoring.scorer import Score, Scorer
from memesift.scoring.sources import EnabledPolicies
from memesift.scoring.wordings import Wordings, all_features
from memesift.stats.thresholds import HATEFUL_FROM, decide, policy_thresholds
from memesift_client.replies import HATE, PolicyVerdict, Verdict, VerdictWarning

log = logging.getLogger(__name__)

Scores = Mapping[str, Score]
"""A meme's scores by policy. It always has `hate`, and lacks a policy whose model could not score the meme."""


class Unavailable(NamedTuple):
    """Stands in for the scorer of a policy whose model cannot be loaded."""

    version: str


@dataclass(frozen=True)
class PolicySet:
    hate: Scorer
    """It gives a verdict's `score`, even when `hate` is disabled."""
    enabled: Mapping[str, Scorer | Unavailable]
    """In the order in which policies are listed, each with the thresholds that are in force."""
    failing: set[str] = field(default_factory=set)
    """The policies whose failure to score a meme has been logged."""

    @classmethod
    def of_hate(cls, scorer: Scorer) -> Self:
        return cls(scorer, {HATE: scorer})

    @classmethod
    def of(cls, hate: Scorer, enabled: EnabledPolicies, loaded: Mapping[str, Scorer], settings: Settings) -> Self:
        """`loaded` has the other policies' scorers."""

        def scorer_of(policy: Policy) -> Scorer | Unavailable:
            if not (scorer := hate if policy.name == HATE else loaded.get(policy.name)):
                return Unavailable(enabled.sources[policy.name].version.version)
            recent, choice = (
                enabled.recent_scores.get(policy.name, ()),
                enabled.choice(policy, scorer.version, settings),
            )
            # A post takes one shortcut, as a second would only add work.
            scorer = scorer.taking(hate.shortcut if scorer.model.encoder is hate.model.encoder else None)
            return replace(scorer, thresholds=policy_thresholds(policy, scorer.thresholds, settings, recent, choice))

        return cls(hate, {policy.name: scorer_of(policy) for policy in enabled.policies})

    @classmethod
    def load(cls, hate: Scorer, enabled: EnabledPolicies, loader: ModelLoader) -> Self:
        """Loads each policy once. One that cannot be loaded is logged, and is unavailable."""
        loaded = {}
        for name, source in enabled.sources.items():
            try:
                loaded[name] = loader.load(source)
            except MemesiftError as error:
                log.error("The policy %s cannot be scored, so it sends every post to review. %s", name, error)
        return cls.of(hate, enabled, loaded, loader.settings)

    @classmethod
    def from_home(cls, home: Home, version: Version, enabled: EnabledPolicies, features: Path | None = None) -> Self:
        """`version` is that of `hate`, and `features` is the folder of its precomputed features, if it has any."""
        loader = ModelLoader.of_home(home)
        return cls.load(replace(loader.load_archive(version, features), reader=home.reader), enabled, loader)

    @cached_property
    def available(self) -> dict[str, Scorer]:
        return {name: each for name, each in self.enabled.items() if isinstance(each, Scorer)}

    @cached_property
    def _by_encoder(self) -> list[dict[str, Scorer]]:
        groups: dict[int, dict[str, Scorer]] = {}
        for name, scorer in ({HATE: self.hate} | self.available).items():
            groups.setdefault(id(scorer.model.encoder), {})[name] = scorer
        return list(groups.values())

    def score(self, memes: Sequence[Meme], *, sample: bool = False) -> list[Scores]:
        """Returns each meme's scores. It raises an error only if the model of `hate` fails.

        With `sample`, a few of the memes that stop early also get their full scores, as `Score.full`.
        """
        sampled = {at for at, meme in enumerate(memes) if sample and is_sampled(meme)}
        groups = [self._score_group(scorers, memes, sampled) for scorers in self._by_encoder]
        return [{name: score for its in each for name, score in its.items()} for each in zip(*groups, strict=True)]

    def _score_group(
        self, scorers: Mapping[str, Scorer], memes: Sequence[Meme], sampled: set[int]
    ) -> list[dict[str, Score]]:
        """Scores the memes under policies that share an encoder, which runs in full only if one of them needs it."""
        found = early_scores(scorers, memes)
        if not (rows := [at for at, its in enumerate(found) if len(its) < len(scorers) or at in sampled]):
            return found
        wordings = Wordings.of([memes[at] for at in rows])
        for name, scorer in scorers.items():
            scores = scorer.score_wordings(wordings) if name == HATE else self._try(name, scorer, wordings)
            for at, score in zip(rows, scores, strict=True):
                if score and found[at].setdefault(name, score).estimator and at in sampled:
                    found[at][name] = found[at][name]._replace(full=score.calibrated)
        return found

    def _try(self, name: str, scorer: Scorer, wordings: Wordings) -> Sequence[Score | None]:
        """Returns None in the place of each meme on which this policy's model fails."""
        try:
            return scorer.score_wordings(wordings)
        except Exception as error:
            if len(wordings.memes) > 1:
                return [self._try(name, scorer, Wordings.of([meme]))[0] for meme in wordings.memes]
            if name not in self.failing:
                self.failing.add(name)
                reason = (
                    error if isinstance(error, MemesiftError) else type(error).__name__
                )  # others may quote the meme
                log.error("The model of %s failed on a meme. Any that it fails on goes to review. %s", name, reason)
            return [None]

    def features(self, meme: Meme, scores: Scores) -> dict[str, Features]:
        """Returns the features behind these scores by cache key. Training computes any others when it needs them."""
        sources: dict[object, Model | Estimate] = {}  # an encoder that policies share is asked once
        for name, score in scores.items():
            model = (self.hate if name == HATE else self.available[name]).model
            sources[id(model.encoder), score.estimator] = (
                model.estimators[score.estimator] if score.estimator else model
            )
        return {key: features for each in sources.values() for key, features in all_features(each, meme).items()}

    def verdict(self, meme: Meme, scores: Scores, ref: str | None = None) -> Verdict:
        policies = {name: _policy_verdict(scorer, scores.get(name)) for name, scorer in self.enabled.items()}
        languages = (each.languages for each in self.available.values() if each.languages is not None)
        covered, no_text = coverage(meme, next(languages, None)), meme.picture is not None and not meme.text
        # Another policy's classifier is chosen for one part of a post, and allows a post that lacks that part.
        missing_input = HATE in policies and not self.hate.model.can_judge(meme)
        first = next(iter(policies.values()))  # one review is enough for a person to read what no model could
        needs_a_person = missing_input or not covered.can_be_judged or (self.hate.review_no_text and no_text)
        if needs_a_person and first.decision == "allow":
            first.decision = "review"
        warnings: dict[VerdictWarning, bool] = {
            "no_text": no_text,
            "cut_off": bool(meme.picture and meme.picture.cut_off),
            "unsupported_language": covered.unsupported_language,
            "unreadable_text": covered.unreadable_text,
            "frames_skipped": covered.frames_skipped,
            "missing_input": missing_input,
            "policy_unavailable": not policies.keys() <= scores.keys(),
        }
        undecided = Verdict(
            id=uuid.uuid4().hex,
            ref=ref,
            score=scores[HATE].calibrated,
            hateful=False,
            decision="allow",
            model_version=self.hate.version,
            text_source=meme.text_source,
            language=covered.language,
            warnings=[name for name in warnings if warnings[name]],
        )
        return with_policies(undecided, policies)

    def verdicts(self, memes: Sequence[Meme]) -> list[Verdict]:
        return [self.verdict(meme, scores) for meme, scores in zip(memes, self.score(memes), strict=True)]


def _policy_verdict(scorer: Scorer | Unavailable, score: Score | None) -> PolicyVerdict:
    if score is None or isinstance(scorer, Unavailable):
        return PolicyVerdict(score=None, violates=False, decision="review", model_version=scorer.version)
    decision = decide(score.calibrated, scorer.thresholds)
    violates = score.calibrated >= HATEFUL_FROM and decision != "allow"
    return PolicyVerdict(score=score.calibrated, violates=violates, decision=decision, model_version=scorer.version)
