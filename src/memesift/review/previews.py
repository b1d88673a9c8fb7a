"""Reads the current decision on a post or a meme, and works out what each possible label would change."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, select

from memesift.matching.label_rules import covers, hateful_reaches
from memesift.review.overrides import labels_on, post_state
from memesift.review.precedence import (
    decided_by,
    for_each_post,
    is_on_the_post,
    label_for_meme,
    label_for_post,
    may_hear_the_appeal,
    status_of,
)
from memesift.review.states import POST_TRANSITIONS, Outcome, PostAction, PostState, Status
from memesift.review.subject import Subject, as_report
from memesift.schema.meme import Meme
from memesift.store.database import among
from memesift.store.meme_lookup import MEMES, Reach, rows_within_reach
from memesift.store.memes import meme_of
from memesift.store.review_tasks import COMPLAINTS, open_about
from memesift.store.tables import labels, memes, verdicts
from memesift_client.replies import Label, LabelEntry, LabelOption, Preview, Scope

_POSTS = select(*verdicts.c["id", "ref", "meme", "model_decision"])
_LABELLED_MEMES = select(labels.c.id, labels.c.meme, memes.c.picture).join_from(labels, memes)
_NEXT_ID = 2**31  # later than every stored label


class _Group(NamedTuple):
    """Posts that have the same labels, and that a new label reaches in the same way."""

    is_covered: bool
    """True if a new label of either value would apply to these posts, and False if only a "hateful" one would."""
    labels: list[Label]
    posts: list[Any]
    """Rows of `_POSTS`."""


def preview(engine: Engine, subject: Subject, who: str) -> Preview:
    now, subject = datetime.now(UTC), subject._replace(seen_until=None)
    with engine.connect() as connection:
        [given], [waiting] = labels_on(connection, [subject.meme]), open_about(connection, [subject.meme], COMPLAINTS)
        state, groups = (
            post_state(connection, subject, given, subject.meme),
            _posts_within_reach(connection, subject.meme),
        )
        entries = _entries(connection, given, subject)
    in_force, appeal = label_for_post(given, subject.verdict, subject.ref), subject.appeal_among(waiting)
    in_quarantine = state is PostState.QUARANTINED
    same_moderator = bool(appeal) and not may_hear_the_appeal(who, given, subject.verdict, subject.ref)
    covered = [post for group in groups if group.is_covered for post in group.posts]
    model = next((post.model_decision for post in covered if post.id == subject.verdict), None)
    options = _options(subject, who, bool(appeal) or subject.kind == "appeal", state, given, groups)
    return Preview(
        id=subject.verdict,
        ref=subject.ref,
        meme=subject.meme.key,
        has_picture=subject.meme.picture is not None,
        decision="block" if in_quarantine else decided_by(in_force) if in_force else model,
        quarantined=in_quarantine,
        in_force=in_force,
        meme_label=label_for_meme(given),
        appeal=as_report(appeal) if appeal else None,
        same_moderator=same_moderator,
        **dict(subject.reports_among(waiting, now)),
        posts=len({post.ref or post.id for post in covered}),
        options=[] if in_quarantine or same_moderator else list(options),
        labels=entries,
    )


def posts_freed_by(engine: Engine, meme: Meme, label: Label) -> int:
    """Counts the posts that a stored label turned to `allow`, compared with the labels before it."""

    def earlier(given: list[Label]) -> list[Label]:
        return [each for each in given if each.label_id < label.label_id]

    with engine.connect() as connection:
        [given], groups = labels_on(connection, [meme]), _posts_within_reach(connection, meme)
    was = label_for_meme(earlier(given))
    reaching = [was] if was and was.hateful else []
    before = [group._replace(labels=earlier(group.labels) + ([] if group.is_covered else reaching)) for group in groups]
    return _changes(label, earlier(given), before)[1]


def _options(
    subject: Subject, who: str, is_appeal: bool, state: PostState, given: list[Label], groups: Sequence[_Group]
) -> Iterator[LabelOption]:
    scopes: list[Scope] = ["meme"] if subject.verdict is None else ["post", "meme"] if is_appeal else ["meme", "post"]
    allowing = POST_TRANSITIONS[state][PostAction.ANSWER_APPEAL if is_appeal else PostAction.ALLOW]
    for scope in scopes:
        for hateful in (False,) if is_appeal and scope == "meme" else (True, False):
            label = Label(
                label_id=_NEXT_ID,
                hateful=hateful,
                who=who,
                source="appeal" if is_appeal else "moderator",
                scope=scope,
                reason=None,
                id=subject.verdict,
                ref=subject.ref,
                created_at=datetime.now(UTC),
            )
            blocks, frees = _changes(label, given, groups)
            yield LabelOption(
                hateful=hateful,
                scope=scope,
                clear_meme=allowing is Outcome.STORE_ON_POST and scope == "meme" and not hateful,
                answers_appeal=is_appeal,
                outranked=label_for_post([*given, label], subject.verdict, subject.ref) != label,
                blocks=blocks,
                frees=frees,
            )


def _changes(label: Label, given: list[Label], groups: Sequence[_Group]) -> tuple[int, int]:
    """Returns how many posts a new label would block, and how many it would allow. Its meme has the `given` labels."""
    winner, own_ids = label_for_meme([*given, label]), {each.label_id for each in given}
    changed: dict[str, set[str]] = {"block": set(), "allow": set(), "review": set()}
    for group in groups:
        if group.is_covered:
            after = [*group.labels, label]
        elif label.scope == "meme" and winner == label:
            after = [each for each in group.labels if each.label_id not in own_ids] + [label] * label.hateful
        else:
            continue
        old, new = for_each_post(group.labels), for_each_post(after)
        for verdict, ref, _, model in group.posts:
            if (decision := Status(model, new(verdict, ref)).decision) != Status(model, old(verdict, ref)).decision:
                changed[decision].add(ref or verdict)
    return len(changed["block"]), len(changed["allow"])


def _posts_within_reach(connection: Connection, labelled: Meme) -> list[_Group]:
    near = {row.meme: meme_of(row) for row in rows_within_reach(connection, MEMES, [Reach.of(labelled)])}
    reached = [meme for meme in near.values() if covers(labelled, meme) or hateful_reaches(labelled, meme)]
    groups: dict[object, _Group] = {}
    group_of = {}
    for meme, given in zip(reached, labels_on(connection, reached), strict=True):
        group = _Group(covers(labelled, meme), given, [])
        group_of[meme.key] = groups.setdefault((group.is_covered, *(each.label_id for each in given)), group)
    for post in among(connection, _POSTS, verdicts.c.meme, group_of):
        group_of[post.meme].posts.append(post)
    return list(groups.values())


def _entries(connection: Connection, given: Sequence[Label], subject: Subject) -> list[LabelEntry]:
    """Lists a post's own labels and its meme's, newest first. For a meme, it lists those of all its posts."""
    shown = [
        label
        for label in reversed(given)
        if label.scope == "meme" or subject.verdict is None or is_on_the_post(label, subject.verdict, subject.ref)
    ]
    found = among(connection, _LABELLED_MEMES, labels.c.id, (label.label_id for label in shown))
    meme_rows = {row.id: row for row in found}
    return [
        LabelEntry(**dict(label), meme=row.meme, has_picture=bool(row.picture), status=status_of(label, given))
        for label in shown
        if (row := meme_rows.get(label.label_id))
    ]
