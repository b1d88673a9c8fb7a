"""Works out the thresholds with which the service decides under a policy now."""

from memesift.home import Home
from memesift.schema.card import Thresholds
from memesift.stats.thresholds import effective_thresholds, policy_thresholds
from memesift.store.recent_scores import RecentScores


def thresholds_in_force(home: Home, name: str) -> Thresholds:
    policy, card, recent = home.policies.get(name), home.versions.of(name).get().card, RecentScores(home.engine)
    if not card.is_measured:
        recent.read()
    return policy_thresholds(policy, effective_thresholds(card, home.settings), home.settings, recent.of(policy))
