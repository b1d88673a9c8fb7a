"""Reads the current decision on a post or a meme, and works out what each possible label would change."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, select

from memesift.matching.copy_rules import Match
from memesift.matching.label_rules import covers, violation_reaches
from memesift.review.copy_scans import takes_effect
from memesift.review.findings import Finding
from memesift.review.overrides import appealed_labels, findings_on, labels_on, post_state, subject_status
from memesift.review.precedence import (
    LabelsByPolicy,
    is_on_the_post,
    label_for_meme,
    label_for_post,
    may_hear_the_appeal,
    status_of,
)
from memesift.review.states import POST_TRANSITIONS, Outcome, PostAction, PostState
from memesift.review.status import for_posts
from memesift.review.subject import Subject, as_report
from memesift.schema.meme import Meme
from memesift.schema.policy import HATE, Policy
from memesift.store.copy_search import posted_copies
from memesift.store.database import among
from memesift.store.matches import copies_of
from memesift.store.meme_lookup import MEMES, Reach, rows_within_reach
from memesift.store.memes import meme_of
from memesift.store.policies import all_policies, get_policy
from memesift.store.quarantines import quarantined
from memesift.store.review_tasks import COMPLAINTS, open_about
from memesift.store.tables import labels, memes, verdicts
from memesift_client.replies import Decision, Label, LabelEntry, LabelOption, Preview, Scope

_POSTS = select(*verdicts.c["id", "ref", "meme", "policies", "created_at"])
_LABELLED_MEMES = select(labels.c.id, labels.c.meme, memes.c.picture).join_from(labels, memes)
_NEXT_ID = 2**31  # later than every stored label
_NEW_COPIES = 500  # the most that are compared, as a reviewer waits


class _Group(NamedTuple):
    """Posts that have the same labels, and that a new label reaches in the same way."""

    is_covered: bool
    """True if a new label of either value would apply to these posts, and False if only a violating one would."""
    match: Match | None
    """How surely they are altered copies of the meme. None if a label would apply to them without a match."""
    labels: LabelsByPolicy
    findings: list[Finding]
    posts: list[Any]
    """Rows of `_POSTS`."""


class _Reached(NamedTuple):
    """The posts that a new label on a meme may change."""

    groups: list[_Group]
    policies: dict[str, Policy]

    def changes(self, label: Label, given: list[Label]) -> dict[Decision, int]:
        """Returns how many posts a new label would change to each decision.

        `given` has its meme's labels under its policy. A post that another policy blocks or holds is not allowed.
        """
        winner, own_ids = label_for_meme([*given, label]), {each.label_id for each in given}
        changed: dict[Decision, set[str]] = {"block": set(), "allow": set(), "review": set()}
        for group in self.groups:
            after, findings = group.labels[label.policy], group.findings
            if group.is_covered:
                after = [*after, label]
            elif label.scope != "meme" or winner != label:
                continue
            elif group.match:
                findings = [each for each in findings if not (each.label and each.label.label_id in own_ids)]
                findings += [Finding.of_match(label, group.match)] * label.violates
            else:
                after = [each for each in after if each.label_id not in own_ids] + [label] * label.violates
            old = for_posts(group.labels, group.findings, self.policies, quarantine=None)
            new = for_posts(group.labels | {label.policy: after}, findings, self.policies, quarantine=None)
            for post in group.posts:
                if (decision := new(post).decision) != old(post).decision:
                    changed[decision].add(post.ref or post.id)
        return {decision: len(posts) for decision, posts in changed.items()}


def preview(engine: Engine, subject: Subject, who: str) -> Preview:
    now, subject = datetime.now(UTC), subject._replace(seen_until=None)
    with engine.connect() as connection:
        policy = get_policy(connection, subject.policy)
        [by_policy], [waiting] = (
            labels_on(connection, [subject.meme]),
            open_about(connection, [subject.meme], COMPLAINTS),
        )
        status = subject_status(connection, subject, by_policy, subject.meme)
        state = post_state(connection, subject, status)
        reached = _posts_within_reach(connection, subject.meme, with_new_copies=not status.quarantined)
        contested = appealed_labels(connection, subject.meme, policy.name, by_policy[policy.name])
        entries = _entries(connection, by_policy, subject)
    given, appeal = by_policy[policy.name], subject.appeal_among(waiting)
    same_moderator = bool(appeal) and not may_hear_the_appeal(who, contested, subject.verdict, subject.ref)
    covered = [post for group in reached.groups if group.is_covered for post in group.posts]
    own = status.under(policy.name)
    in_force, is_appeal = own.followed, bool(appeal) or subject.kind == "appeal"
    options = _options(subject, policy, who, is_appeal, state, given, in_force, reached)
    is_decided = subject.verdict or status.labels or status.quarantined
    return Preview(
        id=subject.verdict,
        ref=subject.ref,
        meme=subject.meme.key,
        has_picture=subject.meme.picture is not None,
        policy=policy.name,
        decision=status.decision if is_decided else None,
        decisions=status.decisions if is_decided else {},
        quarantined=status.quarantined,
        decided_by="quarantine" if status.quarantined else own.decided_by,
        match=own.finding.label if own.finding else None,
        hash_list=own.finding.hash_list if own.finding else None,
        in_force=in_force,
        meme_label=label_for_meme(given),
        appeal=as_report(appeal) if appeal else None,
        same_moderator=same_moderator,
        **dict(subject.reports_among(waiting, now)),
        posts=len({post.ref or post.id for post in covered}),
        options=[] if status.quarantined or same_moderator else list(options),
        labels=entries,
    )


def posts_freed_by(engine: Engine, meme: Meme, label: Label) -> int:
    """Counts the posts that a stored label turned to `allow`, compared with the labels before it."""

    def earlier(given: LabelsByPolicy) -> list[Label]:
        return [each for each in given[label.policy] if each.label_id < label.label_id]

    def before(group: _Group) -> _Group:
        its = earlier(group.labels) + ([] if group.is_covered or group.match else reaching)
        followed = [Finding.of_match(each, group.match) for each in reaching] if group.match else []
        return group._replace(labels=group.labels | {label.policy: its}, findings=[*group.findings, *followed])

    with engine.connect() as connection:
        [given], reached = labels_on(connection, [meme]), _posts_within_reach(connection, meme, with_new_copies=False)
    was = label_for_meme(earlier(given))
    reaching = [was] if was and was.violates else []
    return reached._replace(groups=list(map(before, reached.groups))).changes(label, earlier(given))["allow"]


def _options(
    subject: Subject,
    policy: Policy,
    who: str,
    is_appeal: bool,
    state: PostState,
    given: list[Label],
    in_force: Label | None,
    reached: _Reached,
) -> Iterator[LabelOption]:
    scopes: list[Scope] = ["meme"] if subject.verdict is None else ["post", "meme"] if is_appeal else ["meme", "post"]
    allowing = POST_TRANSITIONS[state][PostAction.ANSWER_APPEAL if is_appeal else PostAction.ALLOW]
    for scope in scopes:
        for violates in (False,) if is_appeal and scope == "meme" else (True, False):
            label = Label(
                label_id=_NEXT_ID,
                policy=policy.name,
                violates=violates,
                action=policy.action,
                who=who,
                source="appeal" if is_appeal else "moderator",
                scope=scope,
                reason=None,
                id=subject.verdict,
                ref=subject.ref,
                created_at=datetime.now(UTC),
            )
            changes = reached.changes(label, given)
            is_outranked = label_for_post([*given, label], subject.verdict, subject.ref) != label
            yield LabelOption(
                policy=policy.name,
                violates=violates,
                hateful=violates and policy.name == HATE,
                scope=scope,
                clear_meme=allowing is Outcome.STORE_ON_POST and scope == "meme" and not violates,
                answers_appeal=is_appeal,
                outranked=is_outranked,
                reverses=_reversed_by(label, given, None if is_outranked else in_force),
                blocks=changes["block"],
                frees=changes["allow"],
                holds=changes["review"],
            )


def _reversed_by(new: Label, given: list[Label], on_the_post: Label | None) -> Label | None:
    """Returns someone else's label that a new one would replace with the opposite answer, on the post or the meme."""
    on_the_meme = label_for_meme(given) if label_for_meme([*given, new]) == new else None
    replaced = filter(None, (on_the_post, on_the_meme))
    return next((each for each in replaced if each.violates != new.violates and each.who != new.who), None)


def _altered_copies(connection: Connection, labelled: Meme, tight: list[str], with_new: bool) -> dict[str, Match]:
    """Returns the matches of a meme's altered copies, by key. `tight` has the keys of the meme and its tight copies."""
    new = islice(filter(takes_effect, posted_copies(connection, labelled)), _NEW_COPIES) if with_new else ()
    found: dict[str, Match | None] = {each.key: each.match for each in new}
    found |= {row.key: row.match for row in copies_of(connection, tight)}
    return {key: match for key, match in found.items() if match}


def _posts_within_reach(connection: Connection, labelled: Meme, with_new_copies: bool) -> _Reached:
    """`with_new_copies` also looks for the altered copies that have no stored match with the meme yet."""
    near = {row.meme: meme_of(row) for row in rows_within_reach(connection, MEMES, [Reach.of(labelled)])}
    tight = {key: meme for key, meme in near.items() if covers(labelled, meme) or violation_reaches(labelled, meme)}
    covered = [key for key, meme in tight.items() if covers(labelled, meme)]
    altered, hidden = _altered_copies(connection, labelled, covered, with_new_copies), quarantined(connection)
    rows = among(connection, MEMES, memes.c.key, altered.keys() - tight.keys())
    reached = tight | {row.meme: meme_of(row) for row in rows if not hidden.contains(row.picture, row.pdq)}
    findings = findings_on(connection, reached)
    groups: dict[object, _Group] = {}
    group_of = {}
    for key, given in zip(reached, labels_on(connection, list(reached.values())), strict=True):
        group = _Group(covers(labelled, reached[key]), None if key in tight else altered[key], given, findings[key], [])
        ids = (each.label_id for its in given.values() for each in its)
        found = ((each.policy, each.rank) for each in group.findings)
        group_of[key] = groups.setdefault((group.is_covered, group.match, *ids, *found), group)
    for post in among(connection, _POSTS, verdicts.c.meme, group_of):
        group_of[post.meme].posts.append(post)
    return _Reached(list(groups.values()), all_policies(connection))


def _entries(connection: Connection, given: LabelsByPolicy, subject: Subject) -> list[LabelEntry]:
    """Lists a post's own labels and its meme's, newest first. For a meme, it lists those of all its posts."""
    shown = [
        label
        for its in given.values()
        for label in its
        if label.scope == "meme" or subject.verdict is None or is_on_the_post(label, subject.verdict, subject.ref)
    ]
    found = among(connection, _LABELLED_MEMES, labels.c.id, (label.label_id for label in shown))
    meme_rows = {row.id: row for row in found}
    return [
        LabelEntry(
            **dict(label), meme=row.meme, has_picture=bool(row.picture), status=status_of(label, given[label.policy])
        )
        for label in sorted(shown, key=lambda label: -label.label_id)
        if (row := meme_rows.get(label.label_id))
    ]
