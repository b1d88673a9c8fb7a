"""Reads what stands for a post or a meme, and works out what each possible label would change."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, bindparam, select

from memesift.matching.label_rules import covers, hateful_reaches
from memesift.review.answers import appeal_on, has_had_its_appeal
from memesift.review.overrides import labels_on, quarantined
from memesift.review.post_status import Status
from memesift.review.precedence import (
    decided_by,
    for_each_post,
    for_the_meme,
    for_the_post,
    is_on_the_post,
    may_hear_the_appeal,
    status_of,
)
from memesift.schema.label import Label, Scope
from memesift.schema.meme import Meme
from memesift.schema.preview import LabelEntry, LabelOption, Preview
from memesift.store.database import among
from memesift.store.meme_lookup import MEMES, Reach, rows_within_reach
from memesift.store.memes import meme_of
from memesift.store.review_tasks import COMPLAINTS, Subject, as_report, open_about, reports_shown
from memesift.store.tables import labels, memes, verdicts

_SOME: Any = bindparam("some", expanding=True)
_POSTS = select(*verdicts.c["id", "ref", "meme", "model_decision"]).where(verdicts.c.meme.in_(_SOME))
_BEARERS = select(labels.c.id, labels.c.meme, memes.c.picture).join_from(labels, memes).where(labels.c.id.in_(_SOME))
_NEXT_ID = 2**31  # later than every stored label


class _Group(NamedTuple):
    """Posts that have the same labels, and that a new label reaches in the same way."""

    is_covered: bool
    """If not, only a "hateful" reaches them."""
    labels: list[Label]
    posts: list[Any]
    """Rows of `_POSTS`."""


def preview(engine: Engine, subject: Subject, who: str) -> Preview:
    now, subject = datetime.now(UTC), subject._replace(seen_until=None)
    with engine.connect() as connection:
        [given], [waiting] = labels_on(connection, [subject.meme]), open_about(connection, [subject.meme], COMPLAINTS)
        is_barred, groups = quarantined(connection).show(subject.meme), _posts_within_reach(connection, subject.meme)
        entries, was_appealed = _entries(connection, given, subject), has_had_its_appeal(connection, subject, given)
    in_force, appeal = for_the_post(given, subject.verdict, subject.ref), appeal_on(subject, waiting)
    same_moderator = bool(appeal) and not may_hear_the_appeal(who, given, subject.verdict, subject.ref)
    covered = [post for group in groups if group.is_covered for post in group.posts]
    model = next((post.model_decision for post in covered if post.id == subject.verdict), None)
    options = _options(subject, who, bool(appeal) or subject.kind == "appeal", was_appealed, given, groups)
    return Preview(
        id=subject.verdict,
        ref=subject.ref,
        meme=subject.meme.key,
        has_picture=subject.meme.picture is not None,
        decision="block" if is_barred else decided_by(in_force) if in_force else model,
        quarantined=is_barred,
        in_force=in_force,
        meme_label=for_the_meme(given),
        appeal=as_report(appeal) if appeal else None,
        same_moderator=same_moderator,
        **dict(reports_shown(waiting, subject, now)),
        posts=len({post.ref or post.id for post in covered}),
        options=[] if is_barred or same_moderator else list(options),
        labels=entries,
    )


def posts_freed_by(engine: Engine, meme: Meme, label: Label) -> int:
    """Counts the posts that a stored label has turned to `allow`, as the labels before it left them."""

    def earlier(given: list[Label]) -> list[Label]:
        return [each for each in given if each.label_id < label.label_id]

    with engine.connect() as connection:
        [given], groups = labels_on(connection, [meme]), _posts_within_reach(connection, meme)
    was = for_the_meme(earlier(given))
    reaching = [was] if was and was.hateful else []
    before = [group._replace(labels=earlier(group.labels) + ([] if group.is_covered else reaching)) for group in groups]
    return _changes(label, earlier(given), before)[1]


def _options(
    subject: Subject, who: str, is_appeal: bool, was_appealed: bool, given: list[Label], groups: Sequence[_Group]
) -> Iterator[LabelOption]:
    scopes: list[Scope] = ["meme"] if subject.verdict is None else ["post", "meme"] if is_appeal else ["meme", "post"]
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
                clear_meme=(is_appeal or was_appealed) and scope == "meme" and not hateful,
                answers_appeal=is_appeal,
                outranked=for_the_post([*given, label], subject.verdict, subject.ref) != label,
                blocks=blocks,
                frees=frees,
            )


def _changes(label: Label, given: list[Label], groups: Sequence[_Group]) -> tuple[int, int]:
    """Returns how many posts a new label would block, and how many it would allow. Its meme has the `given` labels."""
    winner, own_ids = for_the_meme([*given, label]), {each.label_id for each in given}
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
    for post in among(connection, _POSTS, group_of):
        group_of[post.meme].posts.append(post)
    return list(groups.values())


def _entries(connection: Connection, given: Sequence[Label], subject: Subject) -> list[LabelEntry]:
    """A post is shown its own labels and its meme's. A meme is shown those of all its posts."""
    shown = [
        label
        for label in reversed(given)
        if label.scope == "meme" or subject.verdict is None or is_on_the_post(label, subject.verdict, subject.ref)
    ]
    bearers = {row.id: row for row in among(connection, _BEARERS, (label.label_id for label in shown))}
    return [
        LabelEntry(**dict(label), meme=row.meme, has_picture=bool(row.picture), status=status_of(label, given))
        for label in shown
        if (row := bearers.get(label.label_id))
    ]
