"""Reads the labels and quarantines that override the model's decision on memes and posts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Row, exists, select

from memesift.matching.label_rules import covers, hateful_reaches, words_lookup
from memesift.matching.near_duplicates import group_by, rows_with_same_picture
from memesift.review.precedence import for_each_post, is_past_appeal, label_for_meme, label_for_post
from memesift.review.states import PostState, Status
from memesift.review.subject import Subject
from memesift.schema.meme import Meme
from memesift.store.labels import LABELS, as_label
from memesift.store.meme_lookup import matches, rows_by, rows_that_read_the_same
from memesift.store.memes import meme_of
from memesift.store.quarantines import quarantined
from memesift.store.review_tasks import OPEN
from memesift.store.tables import labels, memes, reviews, verdicts
from memesift.store.verdicts import same_post
from memesift_client.replies import Label

PostStatus = tuple[Row[Any], Status]
"""A row of `store.verdicts.POSTS`, and its current status."""

_HATEFUL_HASHES = select(labels.c.words_lookup, memes.c.pdq).join_from(labels, memes).where(memes.c.pdq.is_not(None))


def labels_on(connection: Connection, wanted: Sequence[Meme]) -> list[list[Label]]:
    """Returns each meme's labels, oldest first.

    The list has every label on the meme or a copy of it, even if undone. It also has any "hateful" label that is in
    force on a different meme and applies to this one by `hateful_reaches`.
    """
    lookups = [meme.lookup for meme in wanted]
    of_pictures = [Meme(meme.picture, "", "").lookup if meme.picture else None for meme in wanted]
    by_lookup = rows_by(connection, LABELS, labels.c.lookup, [*lookups, *of_pictures])
    readings = [(words_lookup(meme), meme.reading_pdq) for meme in wanted]
    same_words = rows_that_read_the_same(connection, LABELS, _HATEFUL_HASHES, labels.c.words_lookup, readings)
    by_words = group_by(lambda row: row.words_lookup, same_words)
    searches = (by_words, [words for words, _ in readings]), (by_lookup, lookups), (by_lookup, of_pictures)
    found = [rows_with_same_picture(rows, keys, wanted) for rows, keys in searches]
    return [_labels_among(chain(*rows), meme) for meme, *rows in zip(wanted, *found, strict=True)]


def with_statuses(connection: Connection, posts: Sequence[Row[Any]]) -> list[PostStatus]:
    distinct = {key: meme_of(row) for key, row in {post.meme: post for post in posts}.items()}
    label_of = dict(zip(distinct, map(for_each_post, labels_on(connection, list(distinct.values()))), strict=True))
    in_quarantine = dict(zip(distinct, map(quarantined(connection).matches, distinct.values()), strict=True))
    return [
        (post, Status(post.model_decision, label_of[post.meme](post.id, post.ref), in_quarantine[post.meme]))
        for post in posts
    ]


def unannounced(statuses: Iterable[PostStatus]) -> list[PostStatus]:
    """Returns the posts whose platform has not been told their current status."""
    return [(post, status) for post, status in statuses if status.announcement != post.announced]


def post_state(connection: Connection, subject: Subject, given: Sequence[Label], shown: Meme) -> PostState:
    """Returns the state of the subject's post. `shown` is its meme or a copy, and has the `given` labels."""
    label = label_for_post(given, subject.verdict, subject.ref)
    model = connection.scalar(select(verdicts.c.model_decision).where(verdicts.c.id == subject.verdict))
    status = Status(model or "allow", label, quarantined(connection).matches(shown))
    if label is None or subject.verdict is None:
        return status.state(is_appeal_decided=False)
    its = select(verdicts.c.id).where(same_post(subject.verdict, subject.ref), verdicts.c.meme == subject.meme.key)
    answered = connection.scalar(select(exists().where(reviews.c.verdict.in_(its), reviews.c.kind == "appeal", ~OPEN)))
    return status.state(is_past_appeal(label, bool(answered), subject.verdict, subject.ref))


def _labels_among(rows: Iterable[Row[Any]], meme: Meme) -> list[Label]:
    # A "hateful" label blocks other memes only while it is in force on its own, so correcting it unblocks them all.
    own, of_others = [], defaultdict(list)
    for row in {row.label_id: row for row in rows}.values():
        if matches(covers, row, meme):
            own.append(as_label(row))
        elif matches(hateful_reaches, row, meme):
            of_others[row.lookup].append(as_label(row))
    reaching = [label for label in map(label_for_meme, of_others.values()) if label and label.hateful]
    return sorted([*own, *reaching], key=lambda label: label.label_id)
