"""Gives one answer to many memes of a raid, and finds the labels that were given together."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, func, select

from memesift.matching.label_rules import covers
from memesift.matching.outliers import closeness_to
from memesift.matching.rewording import is_unreadable
from memesift.review.answers import add_and_answer
from memesift.review.overrides import labels_on, with_statuses
from memesift.review.precedence import label_for_meme
from memesift.review.raid_reports import RaidMeme, first_posts_among, posts_of
from memesift.review.states import TaskAction
from memesift.review.tasks import move
from memesift.schema.meme import Meme
from memesift.store import clusters, matches, originals, review_tasks
from memesift.store.database import among
from memesift.store.labels import NOT_UNDONE, NewLabel
from memesift.store.memes import meme_of
from memesift.store.policies import all_policies
from memesift.store.review_tasks import OPEN
from memesift.store.tables import labels, reviews
from memesift.store.verdicts import posts_by_id

_ORIGINALS = 4  # of a raid's memes, which later copies are matched with. More would crowd the index

_answer = labels.alias()
_FOLLOWERS = (
    select(labels.c.id)
    .select_from(
        reviews.join(_answer, reviews.c.label == _answer.c.id).join(labels, labels.c.raid == reviews.c.cluster)
    )
    .where(reviews.c.kind == "raid", _answer.c.raid.is_(None), _answer.c.scope == "meme")
    .where(labels.c.id > _answer.c.id, labels.c.policy == _answer.c.policy, labels.c.who == _answer.c.who)
)
_REOPENED = (
    select(reviews.c.id, func.min(labels.c.id))
    .select_from(reviews.join(labels, labels.c.raid == reviews.c.cluster))
    .where(OPEN, reviews.c.kind == "raid", labels.c.policy == reviews.c.policy, NOT_UNDONE)
    .group_by(reviews.c.id)
)


def members_against(connection: Connection, raid: int, seen: Meme) -> list[RaidMeme]:
    """Returns the other members of a raid, each compared with the one that a person has seen."""
    found = first_posts_among(connection, posts_of(connection, raid, datetime.now(UTC)))
    closeness = closeness_to(seen, [meme_of(post) for post, _, _ in found])
    members = (RaidMeme(*each, its) for each, its in zip(found, closeness, strict=True))
    return [each for each in members if not covers(seen, each.meme)]


def label_members(
    connection: Connection,
    members: Sequence[RaidMeme],
    left_out: Collection[str],
    answer: NewLabel,
    kept: Collection[str],
) -> tuple[dict[str, int], str | None]:
    """Repeats `answer` on a raid's members. Returns the ids of the labels by meme, the most typical first, and a sweep.

    It also passes over a member that has just been erased or put in quarantine, or that a person has labelled the other
    way. `kept` are the keys of the members whose pictures are stored.
    """
    ordered = sorted(members, key=lambda each: (each.closeness.is_outlier, not each.closeness.is_same, -each.posts))
    if not (new := [each for each in _new_labels(connection, ordered, answer) if each.meme.key not in left_out]):
        return {}, None
    ids, sweep = add_and_answer(connection, new, [each.meme for each in new if each.meme.key in kept][:1])
    return {each.meme.key: label for each, label in zip(new, ids, strict=True)}, sweep


def match_later_copies(connection: Connection, labelled: Sequence[Meme], left_out: Iterable[str]) -> None:
    """Makes a few of a raid's violating memes originals, and records that those left out are no copies of them."""
    readable = [meme for meme in labelled if not is_unreadable(meme)] or labelled
    originals.add(connection, keys := [meme.key for meme in readable[:_ORIGINALS]])
    matches.save(connection, {(copy, original): None for copy in left_out for original in keys})


def close_raid(connection: Connection, raid: int, answer: NewLabel, label_id: int) -> None:
    """Answers a raid's task under the label's policy, or else its first. A removal also answers those not urgent."""
    tasks, policies = review_tasks.of_raids(connection, [raid])[raid], all_policies(connection)
    waiting = [task for task in tasks if task.label is None]
    answered = [task for task in tasks if task.policy == answer.policy] or waiting[:1]
    if answer.violates and policies[answer.policy].action == "remove":
        answered += [task for task in waiting if not (task in answered or policies[task.policy].is_urgent)]
    move(connection, TaskAction.ANSWER, answered, label=label_id)
    clusters.set_leader(connection, raid, answer.meme.key)


def followers_of(connection: Connection, label_ids: Iterable[int]) -> list[int]:
    """Returns the labels that raids' members got because one of these ordinary labels answered a raid's task."""
    return sorted({row.id for row in among(connection, _FOLLOWERS, reviews.c.label, label_ids)})


def keep_raids_settled(connection: Connection) -> None:
    """Answers each raid's task again if an undo has reopened it while some of the raid's labels still stand."""
    for task, label_id in connection.execute(_REOPENED).all():
        move(connection, TaskAction.ANSWER, review_tasks.find_by(connection, reviews.c.id, [task]), label=label_id)


def _new_labels(connection: Connection, members: Sequence[RaidMeme], answer: NewLabel) -> list[NewLabel]:
    posts = posts_by_id(connection, (each.first_post.id for each in members))
    statuses = {post.meme: status for post, status in with_statuses(connection, posts) if not status.quarantined}
    present = [each for each in members if each.first_post.meme in statuses]
    new, opposed = list[NewLabel](), list[Meme]()
    for member, given in zip(present, labels_on(connection, [each.meme for each in present]), strict=True):
        on_the_post = statuses[member.first_post.meme].labels.get(answer.policy)
        # The first post's own label does not speak for the meme's other posts. It stands if the new one names no post.
        is_its_own = on_the_post is not None and on_the_post.scope == "post" and member.posts > 1
        earlier = label_for_meme(given[answer.policy]), None if is_its_own else on_the_post
        if all(label.violates == answer.violates for label in earlier if label):
            new.append(answer._replace(meme=member.meme, verdict=None if is_its_own else member.first_post.id))
        else:
            opposed.append(member.meme)
    return [each for each in new if not any(covers(each.meme, meme) for meme in opposed)]
