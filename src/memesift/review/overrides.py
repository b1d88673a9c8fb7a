"""Reads the labels, matches, hash lists and quarantines that override the model's decision on memes and posts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from types import SimpleNamespace
from typing import Any

from sqlalchemy import Connection, Row, exists, select

from memesift.matching.copy_rules import Match
from memesift.matching.label_rules import covers, violation_reaches, words_lookup
from memesift.matching.near_duplicates import group_by, rows_with_same_picture
from memesift.review.findings import Finding
from memesift.review.precedence import LabelsByPolicy, is_past_appeal, label_for_meme
from memesift.review.states import PostState
from memesift.review.status import PolicyStatus, Status, for_posts, last_announced
from memesift.review.subject import Subject
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.store.database import among
from memesift.store.hash_lists import all_lists, lists_with
from memesift.store.labels import LABELS, as_label
from memesift.store.matches import Pair, changes, stored_matches
from memesift.store.meme_lookup import matches, rows_by, rows_that_read_the_same
from memesift.store.memes import meme_of
from memesift.store.original_index import ORIGINALS
from memesift.store.policies import all_policies
from memesift.store.quarantines import quarantine_check
from memesift.store.review_tasks import OPEN
from memesift.store.tables import labels, memes, originals, reviews, verdicts
from memesift.store.verdicts import same_post
from memesift_client.replies import Label

PostStatus = tuple[Row[Any], Status]
"""A row of `store.verdicts.POSTS`, and its current status."""

_POST = select(*verdicts.c["id", "ref", "policies", "created_at"])
_VIOLATING_HASHES = select(labels.c.words_lookup, memes.c.pdq).join_from(labels, memes).where(memes.c.pdq.is_not(None))


def labels_on(connection: Connection, wanted: Sequence[Meme]) -> list[LabelsByPolicy]:
    """Returns each meme's labels under each policy.

    They include every label on the meme or a copy of it, even if undone. They also include any violating label that is
    in force on a different meme and applies to this one by `violation_reaches`. A raid's labels do not reach so far,
    or they would take in the members that were left out.
    """
    lookups = [meme.lookup for meme in wanted]
    of_pictures = [Meme(meme.picture, "", "").lookup if meme.picture else None for meme in wanted]
    by_lookup = rows_by(connection, LABELS, labels.c.lookup, [*lookups, *of_pictures])
    readings = [(words_lookup(meme), meme.reading_pdq) for meme in wanted]
    same_words = rows_that_read_the_same(connection, LABELS, _VIOLATING_HASHES, labels.c.words_lookup, readings)
    by_words = group_by(lambda row: row.words_lookup, same_words)
    searches = (by_words, [words for words, _ in readings]), (by_lookup, lookups), (by_lookup, of_pictures)
    found = [rows_with_same_picture(rows, keys, wanted) for rows, keys in searches]
    return [_labels_among(chain(*rows), meme) for meme, *rows in zip(wanted, *found, strict=True)]


def labels_by_key(connection: Connection, rows: Iterable[Row[Any]]) -> dict[str, tuple[Meme, LabelsByPolicy]]:
    """Returns each distinct meme of these rows with its labels. A row has `meme` and `MEME_COLUMNS`."""
    distinct = {key: meme_of(row) for key, row in {row.meme: row for row in rows}.items()}
    given = labels_on(connection, list(distinct.values()))
    return dict(zip(distinct, zip(distinct.values(), given, strict=True), strict=True))


def findings_on(
    connection: Connection,
    keys: Collection[str],
    new_matches: Mapping[Pair, Match] | None = None,
    newly_listed: Iterable[tuple[str, str]] = (),
) -> dict[str, list[Finding]]:
    """Returns the findings on each meme, by key, from what is stored and from what has just been found."""
    found, matched = defaultdict[str, list[Finding]](list), stored_matches(connection, keys)
    matched |= changes(matched, new_matches or {})
    rows = among(connection, ORIGINALS, originals.c.meme, (key for _, key in matched))
    copied = labels_by_key(connection, rows) if rows else {}
    for (key, original), match in matched.items():
        if match and original in copied:
            standing = filter(None, map(label_for_meme, copied[original][1].values()))
            found[key] += [Finding.of_match(label, match) for label in standing if label.violates]
    if in_lists := {*lists_with(connection, keys), *newly_listed}:
        rules = all_lists(connection)
        for key, name in sorted(in_lists):
            found[key] += [Finding.of_list(rules[name])] if name in rules else []
    return found


def appealed_labels(connection: Connection, meme: Meme, policy: str, given: list[Label]) -> list[Label]:
    """Returns the labels that an appeal may contest: the meme's `given` ones, and any that it follows as a copy."""
    if label_for_meme(given):
        return given
    findings = tuple(each for each in findings_on(connection, [meme.key])[meme.key] if each.policy == policy)
    return [*given, *filter(None, [PolicyStatus(findings=findings).followed])]


def with_statuses(
    connection: Connection, posts: Sequence[Row[Any]], policies: Mapping[str, Policy] | None = None
) -> list[PostStatus]:
    policies, quarantine_of = policies or all_policies(connection), quarantine_check(connection)
    findings = findings_on(connection, {post.meme for post in posts})
    status_of = {
        key: for_posts(given, findings[key], policies, quarantine_of(meme))
        for key, (meme, given) in labels_by_key(connection, posts).items()
    }
    return [(post, status_of[post.meme](post)) for post in posts]


def unannounced(statuses: Iterable[PostStatus]) -> list[PostStatus]:
    """Returns the posts whose platform has not been told their current status."""
    return [(post, status) for post, status in statuses if status.announcement != last_announced(post)]


def subject_status(connection: Connection, subject: Subject, given: LabelsByPolicy, shown: Meme) -> Status:
    """Returns the status of the subject's post. `shown` is its meme or a copy, and has the `given` labels.

    A subject that names no post has the status that a new, harmless post of its meme would have.
    """
    post = connection.execute(_POST.where(verdicts.c.id == subject.verdict)).first()
    new_post = SimpleNamespace(id=None, ref=None, policies={subject.policy: {}}, created_at=datetime.now(UTC))
    findings = findings_on(connection, [subject.meme.key])[subject.meme.key]
    quarantine_of = quarantine_check(connection)
    quarantine = quarantine_of(subject.meme) or quarantine_of(shown)
    return for_posts(given, findings, all_policies(connection), quarantine)(post or new_post)


def post_state(connection: Connection, subject: Subject, status: Status) -> PostState:
    """Returns the state of the subject's post under the subject's policy."""
    if (label := status.under(subject.policy).label) is None or subject.verdict is None:
        return status.state(subject.policy, is_appeal_decided=False)
    its = select(verdicts.c.id).where(same_post(subject.verdict, subject.ref), verdicts.c.meme == subject.meme.key)
    appeals = reviews.c.verdict.in_(its), reviews.c.kind == "appeal", reviews.c.policy == subject.policy
    answered = connection.scalar(select(exists().where(*appeals, ~OPEN)))
    return status.state(subject.policy, is_past_appeal(label, bool(answered), subject.verdict, subject.ref))


def _labels_among(rows: Iterable[Row[Any]], meme: Meme) -> LabelsByPolicy:
    # A violating label reaches other memes only while it is in force on its own, so correcting it frees them all.
    own, of_others = [], defaultdict(list)
    for row in {row.label_id: row for row in rows}.values():
        if matches(covers, row, meme):
            own.append(as_label(row))
        elif row.raid is None and matches(violation_reaches, row, meme):
            of_others[row.lookup, row.policy].append(as_label(row))
    reaching = [label for label in map(label_for_meme, of_others.values()) if label and label.violates]
    return group_by(lambda label: label.policy, sorted([*own, *reaching], key=lambda label: label.label_id))
