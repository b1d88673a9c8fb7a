"""Reads from a home what each policy's model is made of. It loads no model, so it needs no PyTorch."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memesift.home import Home
from memesift.policies.threshold_choices import choice_in_force
from memesift.schema.meme import Example
from memesift.schema.policy import HATE, Policy, in_order
from memesift.schema.settings import Settings
from memesift.schema.threshold_choice import ThresholdChoice
from memesift.schema.version import Version
from memesift.store.recent_scores import RecentScores


class ModelSource(NamedTuple):
    policy: Policy
    version: Version
    examples: Sequence[Example]
    """The examples that guide an untrained rule. A trained version has none, as its archive is complete."""

    @property
    def identity(self) -> str:
        """A text that is equal for two sources only if they give one policy the same model."""
        if self.version.card.is_measured:
            return self.version.sha256
        examples = [(each.meme.key, each.violates) for each in self.examples]
        return repr((self.policy.name, self.policy.rule, self.policy.model, self.version.card.encoder, examples))


class EnabledPolicies(NamedTuple):
    policies: list[Policy]
    sources: dict[str, ModelSource]
    """There is none for `hate`, whose model is loaded first and by itself."""
    choices: Mapping[str, Sequence[ThresholdChoice]] = {}
    """The budgets and thresholds that admins have set, by policy."""
    recent_scores: Mapping[str, Sequence[float]] = {}
    """The latest scores of each policy whose review threshold follows a budget."""

    def choice(self, policy: Policy, version: str, settings: Settings) -> ThresholdChoice | None:
        return choice_in_force(self.choices.get(policy.name, ()), policy, version, settings)

    @property
    def identity(self) -> str:
        """A text that differs if the policies, or the models of those other than `hate`, differ."""
        return repr(([each.name for each in self.policies], [each.identity for each in self.sources.values()]))


def model_source(home: Home, version: Version) -> ModelSource:
    policy = home.policies.get(version.card.policy)
    is_a_rule = not (version.card.is_measured or policy.model)
    return ModelSource(policy, version, home.policies.examples(policy.name) if is_a_rule else ())


def enabled_policies(home: Home, instead: Version | None = None) -> EnabledPolicies:
    """Returns the policies with their live versions. `instead` replaces its own policy's, even a disabled one's."""
    policies = {each.name: each for each in home.policies.enabled()}
    versions = {name: home.versions.of(name).get() for name in policies if name != HATE}
    if instead and (name := instead.card.policy) != HATE:
        policies[name], versions[name] = home.policies.get(name), instead
    sources = {name: model_source(home, version) for name, version in versions.items()}
    return EnabledPolicies([policies[name] for name in in_order(policies)], sources, home.threshold_choices.standing())


def versions_to_score(home: Home, name: str | None) -> tuple[Version, EnabledPolicies]:
    """Returns the version of `hate`, and the enabled policies. `name` is a version to use instead of a live one."""
    named = next((each for each in home.versions.stored() if each.version == name), None)
    is_another_policys = named is not None and named.card.policy != HATE
    hate, enabled = home.versions.get(None if is_another_policys else name), enabled_policies(home, named)
    versions = {HATE: hate.version} | {name: each.version.version for name, each in enabled.sources.items()}
    choices = ((each, enabled.choice(each, versions[each.name], home.settings)) for each in enabled.policies)
    recent = RecentScores(home.engine)
    if budgeted := [policy for policy, choice in choices if choice and choice.budget]:
        recent.read()
    return hate, enabled._replace(recent_scores={each.name: recent.of(each, versions[each.name]) for each in budgeted})
