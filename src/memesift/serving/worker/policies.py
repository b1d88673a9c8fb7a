"""Keeps a worker's policies as the home has them, so that a change acts on the next batch with no restart."""

import logging
import time
from dataclasses import replace

from memesift.home import Home
from memesift.models.cache import FeatureCache
from memesift.policies.threshold_choices import takes_the_default_budget
from memesift.registry.starter import current_starter
from memesift.schema.errors import ModelError
from memesift.schema.policy import HATE, Policy
from memesift.schema.rule_preview import RulePreview, RulePreviewRequest
from memesift.scoring.loader import ModelLoader
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.rule_preview import preview_rule
from memesift.scoring.scorer import Scorer
from memesift.scoring.sources import EnabledPolicies, ModelSource, enabled_policies
from memesift.serving.runtime.downloads import needs_download
from memesift.serving.runtime.load_backoff import LoadBackoff
from memesift.serving.worker.stages.base import log_failure
from memesift.store.policy_changes import change_marker
from memesift.store.recent_scores import RecentScores

log = logging.getLogger(__name__)

_REFRESH_EVERY = 3  # seconds between updates of the review budgets, and between attempts after a failure


class LivePolicies:
    def __init__(self, hate: Scorer, home: Home, cache: FeatureCache | None) -> None:
        self._home = home
        self._loader = ModelLoader.of_home(home, cache, hate.model.engine.device)
        self._loader.share(hate.model)
        self._set = PolicySet.of_hate(hate)
        self._marker: object = None
        self._enabled: EnabledPolicies | None = None
        self._scorers: dict[str, Scorer] = {}
        self._loaded: dict[str, str] = {}  # the identity of each scorer's source
        self._backoff = LoadBackoff()
        self._reported: set[str] = set()  # the sources whose failure to load has been logged
        self._recent = RecentScores(home.engine)
        self._refresh_at = 0.0
        self._store_has_failed = False
        self.current()  # so that the first batch does not wait for the models

    def current(self) -> PolicySet:
        """Returns the policies for the next batch. If the store cannot be read, they are the last known ones."""
        is_due = time.monotonic() >= self._refresh_at
        if self._store_has_failed and not is_due:  # or each batch would wait for it once more
            return self._set
        try:
            if (marker := change_marker(self._home.engine)) != self._marker:
                self._enabled, self._marker, is_due = enabled_policies(self._home), marker, True
            if is_due and self._enabled:
                self._refresh(self._enabled)
            self._store_has_failed = False
        except Exception as error:
            if not self._store_has_failed:
                log_failure("The policies could not be read, so the last known ones are used.", error)
            self._store_has_failed = True
        if is_due or self._store_has_failed:
            self._refresh_at = time.monotonic() + _REFRESH_EVERY
        return self._set

    def preview(self, request: RulePreviewRequest) -> RulePreview:
        if (starter := current_starter(self._home)) and needs_download(starter.card):
            raise ModelError(f"A rule needs the starter's encoders. Run: memesift models fetch {starter.version}")
        return preview_rule(self._home, self._loader, request)

    def failed(self) -> dict[str, str]:
        """Returns, by policy, each live version that could not be loaded."""
        sources = self._enabled.sources if self._enabled and self._reported else {}
        return {name: each.version.version for name, each in sources.items() if each.identity in self._reported}

    def _refresh(self, enabled: EnabledPolicies) -> None:
        for name in self._scorers.keys() - enabled.sources.keys():
            del self._scorers[name], self._loaded[name]
        for name, source in enabled.sources.items():
            if self._backoff.next([source.identity], self._loaded.get(name), time.monotonic()):
                self._load(name, source)
        scorers, settings = self._scorers | {HATE: self._set.hate}, self._home.settings
        loaded = [(each, scorers[each.name]) for each in enabled.policies if each.name in scorers]
        budgeted = [pair for pair in loaded if self._has_a_budget(enabled, *pair)]
        try:
            if budgeted:
                self._recent.read()
        finally:  # a change to the policies must act even if the budgets cannot be updated
            recent = {policy.name: self._recent.of(policy, scorer.version) for policy, scorer in budgeted}
            policies = PolicySet.of(self._set.hate, enabled._replace(recent_scores=recent), self._scorers, settings)
            self._set = replace(policies, failing=self._set.failing)

    def _has_a_budget(self, enabled: EnabledPolicies, policy: Policy, scorer: Scorer) -> bool:
        choice = enabled.choice(policy, scorer.version, settings := self._home.settings)
        return bool(choice.budget) if choice else takes_the_default_budget(policy, scorer.is_calibrated, settings)

    def _load(self, name: str, source: ModelSource) -> None:
        """Loads a policy's model. If that fails, the policy keeps the model that it has."""
        identity, is_first_try = source.identity, source.identity not in self._reported
        self._reported.add(identity)
        meanwhile = "Its last model answers meanwhile." if name in self._scorers else "It sends every post to review."
        try:
            if needs_download(source.version.card):  # the gateway downloads it, as a batch must not wait for that
                if is_first_try:
                    log.warning("The policy %s waits for: memesift models fetch --policy %s. %s", name, name, meanwhile)
                return
            self._scorers[name], self._loaded[name] = self._loader.load(source), identity
        except Exception as error:
            self._backoff.failed(identity, time.monotonic())
            if is_first_try:
                log_failure(f"Version {source.version.version} of {name} cannot be loaded. {meanwhile}", error)
        else:
            self._backoff.loaded(identity)
            self._reported.discard(identity)
