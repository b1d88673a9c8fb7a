"""Decides which of the review thresholds that admins have chosen applies to a version."""

from collections.abc import Sequence

from memesift.schema.card import STARTER
from memesift.schema.policy import HATE, Policy
from memesift.schema.settings import Settings
from memesift.schema.threshold_choice import ThresholdChoice


def is_untrained(policy: Policy, version: str) -> bool:
    return policy.name != HATE and version == STARTER


def outranking_setting(policy: Policy, settings: Settings) -> str | None:
    """Returns the name of the setting that decides this policy's review threshold, whatever an admin chooses."""
    names = ("review_threshold", "reviews_per_day") if policy.name == HATE else ()
    return next((name for name in names if getattr(settings, name) is not None), None)


def takes_the_default_budget(policy: Policy, is_calibrated: bool, settings: Settings) -> bool:
    """Returns whether the default review budget limits a version for which no admin has chosen."""
    return not is_calibrated and outranking_setting(policy, settings) != "review_threshold"


def choice_in_force(
    choices: Sequence[ThresholdChoice], policy: Policy, version: str, settings: Settings
) -> ThresholdChoice | None:
    """Returns the budget or fixed threshold that applies, of a policy's standing `choices`, which are oldest first.

    A budget applies to every version, until the next choice. A fixed threshold applies only to the model for which it
    was chosen, because the same score means something else to another. It lasts until a choice that is not fixed.
    """
    if not choices or outranking_setting(policy, settings):
        return None
    if choices[-1].budget:
        return None if policy.is_urgent else choices[-1]
    for choice in reversed(choices):
        if choice.review_threshold is None:
            break
        if choice.version == version and (choice.revision == policy.revision or not is_untrained(policy, version)):
            return choice
    return None
