"""Summarises each policy for `memesift policies` and for the console's Policies page."""

from collections.abc import Sequence

from memesift.home import Home
from memesift.policies.shipped import UNMEASURED
from memesift.schema.card import is_starter
from memesift.schema.policy import HATE, Policy
from memesift.schema.policy_summary import MeasuredShare, PolicySummary
from memesift.stats.rates import Rate
from memesift.store.policy_figures import answers_to_flags, labelled_memes, latest_flags


def policy_summaries(home: Home) -> list[PolicySummary]:
    """Returns every policy, enabled or not, with its labels, measured precision and load."""
    policies, waiting = home.policies.all(), home.review_queue.waiting().policies
    with home.engine.connect() as connection:
        labelled, flags = labelled_memes(connection), latest_flags(connection)
        answers = {each.name: answers_to_flags(connection, each) for each in policies if each.name in labelled}
    return [
        PolicySummary(
            **dict(policy),
            live_version=live_version(home, policy),
            labels=labelled.get(policy.name, 0),
            precision=_share(answers.get(policy.name, [])),
            flagged=_share(flags.get(policy.name, [])),
            waiting=waiting.get(policy.name, 0),
            unmeasured=policy.name in UNMEASURED and not answers.get(policy.name),
            notices=policy_notices(home, policy),
        )
        for policy in policies
    ]


def live_version(home: Home, policy: Policy) -> str | None:
    if policy.name == HATE:
        return home.versions.live()
    return next((each.version for each in reversed(home.versions.all()) if is_starter(each.version)), None)


def policy_notices(home: Home, policy: Policy) -> list[str]:
    """Returns what a user who has just added or enabled a policy must know about how it is scored."""
    if policy.name == HATE:
        return [_HATE_IS_TRAINED] if policy.revision > 1 else []
    if policy.enabled and not policy.model and live_version(home, policy) is None:
        return [
            f"{policy.name} cannot be scored, because a rule needs the starter and the setting `starter` is none. "
            "Turn the starter on, or give the policy a `model`."
        ]
    return []


_HATE_IS_TRAINED = (
    "Moderators see the rule of hate, but its words and examples do not steer its model. "
    "Labels do, through `memesift retrain`."
)


def _share(marks: Sequence[bool]) -> MeasuredShare | None:
    rate = Rate(sum(marks), len(marks))
    return MeasuredShare(**rate._asdict(), share=rate.share, interval=rate.interval) if marks else None
