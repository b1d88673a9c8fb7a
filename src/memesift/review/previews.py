"""Reads the current decision on a post or a meme, and works out what each possible label would change."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, select

from memesift.matching.label_rules import covers, violation_reaches
from memesift.review.overrides import labels_on, post_state, subject_status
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
from memesift.store.database import among
from memesift.store.meme_lookup import MEMES, Reach, rows_within_reach
from memesift.store.memes import meme_of
from memesift.store.policies import all_policies, get_policy
from memesift.store.review_tasks import COMPLAINTS, open_about
from memesift.store.tables import labels, memes, verdicts
from memesift_client.replies import Label, LabelEntry, LabelOption, Preview, Scope

_POSTS = select(*verdicts.c["id", "ref", "meme", "policies", "created_at"])
_LABELLED_MEMES = select(labels.c.id, labels.c.meme, memes.c.picture).join_from(labels, memes)
_NEXT_ID = 2**31  # later than every stored label


class _Group(NamedTuple):
    """Posts that have the same labels, and that a new label reaches in the same way."""

    is_covered: bool
    """True if a new label of either value would apply to these posts, and False if only a violating one would."""
    labels: LabelsByPolicy
    posts: list[Any]
    """Rows of `_POSTS`."""


class _Reached(NamedTuple):
    """The posts that a new label on a meme may change."""

    groups: list[_Group]
    policies: dict[str, Policy]

    def changes(self, label: Label, given: list[Label]) -> tuple[int, int]:
        """Returns how many posts a new label would block, and how many it would allow.

        `given` has its meme's labels under its policy. A post that another policy blocks or holds is not allowed.
        """
        winner, own_ids = label_for_meme([*given, label]), {each.label_id for each in given}
        changed: dict[str, set[str]] = {"block": set(), "allow": set(), "review": set()}
        for group in self.groups:
            before = group.labels[label.policy]
            if group.is_covered:
                after = [*before, label]
            elif label.scope == "meme" and winner == label:
                after = [each for each in before if each.label_id not in own_ids] + [label] * label.violates
            else:
                continue
            old = for_posts(group.labels, self.policies, quarantined=False)
            new = for_posts(group.labels | {label.policy: after}, self.policies, quarantined=False)
            for post in group.posts:
                if (decision := new(post).decision) != old(post).decision:
                    changed[decision].add(post.ref or post.id)
        return len(changed["block"]), len(changed["allow"])


def preview(engine: Engine, subject: Subject, who: str) -> Preview:
    now, subject = datetime.now(UTC), subject._replace(seen_until=None)
    with engine.connect() as connection:
        policy = get_policy(connection, subject.policy)
        [by_policy], [waiting] = (
            labels_on(connection, [subject.meme]),
            open_about(connection, [subject.meme], COMPLAINTS),
        )
        status = subject_status(connection, subject, by_policy, subject.meme)
        state, reached = post_state(connection, subject, status), _posts_within_reach(connection, subject.meme)
        entries = _entries(connection, by_policy, subject)
    given, appeal = by_policy[policy.name], subject.appeal_among(waiting)
    same_moderator = bool(appeal) and not may_hear_the_appeal(who, given, subject.verdict, subject.ref)
    covered = [post for group in reached.groups if group.is_covered for post in group.posts]
    options = _options(subject, policy, who, bool(appeal) or subject.kind == "appeal", state, given, reached)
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
        in_force=status.under(policy.name).label,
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
        its = earlier(group.labels) + ([] if group.is_covered else reaching)
        return group._replace(labels=group.labels | {label.policy: its})

    with engine.connect() as connection:
        [given], reached = labels_on(connection, [meme]), _posts_within_reach(connection, meme)
    was = label_for_meme(earlier(given))
    reaching = [was] if was and was.violates else []
    return reached._replace(groups=list(map(before, reached.groups))).changes(label, earlier(given))[1]


def _options(
    subject: Subject, policy: Policy, who: str, is_appeal: bool, state: PostState, given: list[Label], reached: _Reached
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
            blocks, frees = reached.changes(label, given)
            yield LabelOption(
                policy=policy.name,
                violates=violates,
                hateful=violates and policy.name == HATE,
                scope=scope,
                clear_meme=allowing is Outcome.STORE_ON_POST and scope == "meme" and not violates,
                answers_appeal=is_appeal,
                outranked=label_for_post([*given, label], subject.verdict, subject.ref) != label,
                blocks=blocks,
                frees=frees,
            )


def _posts_within_reach(connection: Connection, labelled: Meme) -> _Reached:
    near = {row.meme: meme_of(row) for row in rows_within_reach(connection, MEMES, [Reach.of(labelled)])}
    reached = [meme for meme in near.values() if covers(labelled, meme) or violation_reaches(labelled, meme)]
    groups: dict[object, _Group] = {}
    group_of = {}
    for meme, given in zip(reached, labels_on(connection, reached), strict=True):
        group = _Group(covers(labelled, meme), given, [])
        ids = (each.label_id for its in given.values() for each in its)
        group_of[meme.key] = groups.setdefault((group.is_covered, *ids), group)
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
