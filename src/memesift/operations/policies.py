"""Adds, enables and summarises policies, for `memesift policies` and for the console's Policies page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memesift.home import Home
from memesift.inputs.policy_classifier import checked_classifier
from memesift.inputs.policy_file import read_policy_file
from memesift.policies.shipped import UNMEASURED
from memesift.registry.starter import check_can_score
from memesift.schema.card import STARTER
from memesift.schema.errors import ModelError
from memesift.schema.policy import HATE, Policy, PolicyDefinition
from memesift.schema.policy_summary import MeasuredShare, PolicySummary
from memesift.stats.rates import Rate
from memesift.store.audit_log import login
from memesift.store.kept_files import Upload
from memesift.store.policy_figures import answers_to_flags, labelled_memes, latest_flags

_HATE_IS_TRAINED = (
    "Moderators see the rule of hate, but its words and examples do not steer its model. "
    "Labels do, through `memesift retrain`."
)


def add_policy_file(home: Home, path: Path) -> Policy:
    """Stores a file's policy as its next revision, and enables it. A file that is refused leaves no trace."""
    files = home.pictures
    definition, classifier, given = read_policy_file(
        path, lambda digest: files.get(digest) if files.has(digest) else None
    )
    home.policies.check_can_add(definition.name, [each.example for each in given])
    if classifier:
        definition = definition.model_copy(update={"model": checked_classifier(classifier, definition.name)})
    check_is_scorable(home, definition)
    examples = [replace(example, meme=home.reader.read(example.meme)) for example, _ in given]
    uploads = [Upload.of(example.meme, image) for example, image in given]
    return home.policies.add(definition, login(), examples, uploads)


def enable_policy(home: Home, name: str) -> Policy:
    check_is_scorable(home, home.policies.get(name))
    return home.policies.enable(name)


def policy_summaries(home: Home) -> list[PolicySummary]:
    """Returns every policy, enabled or not, with its labels, measured precision and load."""
    policies, waiting = home.policies.all(), home.review_queue.waiting().policies
    with home.engine.connect() as connection:
        labelled, flags = labelled_memes(connection), latest_flags(connection)
        answers = {each.name: answers_to_flags(connection, each) for each in policies if each.name in labelled}
    return [
        PolicySummary(
            **dict(policy),
            live_version=home.versions.of(policy.name).live(),
            labels=labelled.get(policy.name, 0),
            precision=_share(answers.get(policy.name, [])),
            flagged=_share(flags.get(policy.name, [])),
            waiting=waiting.get(policy.name, 0),
            unmeasured=policy.name in UNMEASURED and not answers.get(policy.name),
            notices=policy_notices(home, policy),
        )
        for policy in policies
    ]


def policy_notices(home: Home, policy: Policy) -> list[str]:
    """Returns what a user would not expect about how a policy is scored."""
    if policy.name == HATE:
        return [_HATE_IS_TRAINED] if policy.revision > 1 else []
    try:
        check_is_scorable(home, policy)
    except ModelError as error:
        return [str(error)] if policy.enabled else []
    live = home.versions.of(policy.name).get()
    if live.card.revision == policy.revision:
        return []
    return [
        f"Version {live.version} of {policy.name} was trained under revision {live.card.revision}, and stays live. "
        f"`memesift retrain --policy {policy.name}` trains one under revision {policy.revision}. To use that revision "
        f"without your labels, run `memesift models promote {STARTER} --policy {policy.name}`."
    ]


def check_is_scorable(home: Home, policy: Policy | PolicyDefinition) -> None:
    """Raises a ModelError for a policy that nothing could score, which would send every post to review."""
    is_stored = any(each.name == policy.name for each in home.policies.all())
    if not is_stored or home.versions.of(policy.name).live() == STARTER:
        check_can_score(policy, home.settings)


def _share(marks: Sequence[bool]) -> MeasuredShare | None:
    rate = Rate(sum(marks), len(marks))
    return MeasuredShare(**rate._asdict(), share=rate.share, interval=rate.interval) if marks else None
