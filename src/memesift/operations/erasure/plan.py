"""Works out which posts, memes and labels an erasure deletes, and which must stay. It only reads."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import compress

from pydantic import BaseModel
from sqlalchemy import Connection, select

from memesift.matching.label_rules import are_among, covers, same_meme, violation_reaches
from memesift.matching.near_duplicates import group_by
from memesift.review.overrides import labels_on
from memesift.review.precedence import in_force, label_for_meme
from memesift.schema.erasure import ErasureRequest, ErasureResult, KeptMeme, KeptReason
from memesift.schema.errors import HomeError, NotFoundError
from memesift.schema.meme import TRAINING_SPLITS, Meme
from memesift.store.database import among
from memesift.store.deletion import HAS_FILES
from memesift.store.labels import LABELS, as_label
from memesift.store.matches import copies_of
from memesift.store.meme_lookup import MEMES, Reach, matches, rows_about_any, rows_of_picture_copies, rows_within_reach
from memesift.store.memes import meme_of
from memesift.store.outbox import event_subject
from memesift.store.quarantines import quarantined
from memesift.store.review_tasks import AWAITED, UNANSWERED
from memesift.store.tables import events, examples, holds, labels, memes, policy_examples, reviews, verdicts
from memesift.store.verdicts import posts_by_id
from memesift.store.versions import name_of

_POSTS = select(*verdicts.c["id", "meme"])


class Plan(BaseModel):
    """What an erasure deletes. It is stored until that is done, so that a killed erasure can be finished."""

    report: ErasureResult
    named_posts: list[str] = []
    other_posts: list[str] = []
    """These are erased because their whole meme is. They are still up on their platform."""
    whole_memes: list[str] = []
    """These are erased even if they have been posted again since."""
    unneeded_memes: list[str] = []
    erased_labels: list[int] = []
    detached_labels: list[int] = []
    """These were given on an erased post, and stay on its meme."""


def plan_erasure(connection: Connection, request: ErasureRequest, *, must_exist: bool = True) -> Plan:
    named, named_memes = _named(connection, request, must_exist)
    their_memes = _memes(connection, named.values())
    entire = _memes(connection, named_memes) + (their_memes if request.copies else [])
    whole = _with_copies(connection, entire)
    whole |= {row.meme: meme_of(row) for row in rows_of_picture_copies(connection, MEMES, map(Reach.of, entire))}
    refuse_if_quarantined(connection, [*their_memes, *whole.values()])
    posts = named | {row.id: row.meme for row in among(connection, _POSTS, verdicts.c.meme, whole)}

    given = among(connection, select(*labels.c["id", "meme", "scope"]), labels.c.verdict, posts)
    asked = among(connection, select(reviews.c.meme), reviews.c.verdict, named)
    related = _memes(connection, {*named.values(), *(row.meme for row in (*given, *asked))} - whole.keys())
    unneeded, stays = _divide(connection, related, posts.keys())
    erased_memes = whole | unneeded
    erased = {row.id for row in among(connection, select(labels.c.id), labels.c.meme, erased_memes)}
    erased |= {row.id for row in given if row.scope == "post"}
    digests = {meme.picture.digest for meme in erased_memes.values() if meme.picture}
    sharing = among(connection, select(memes.c.key).where(HAS_FILES), memes.c.picture, digests)
    trained = among(
        connection,
        select(examples.c.version).where(examples.c.split.in_(TRAINING_SPLITS)),
        examples.c.meme,
        erased_memes,
    )
    exemplified = among(connection, select(policy_examples.c.policy), policy_examples.c.meme, erased_memes)
    report = ErasureResult(
        memes=len(erased_memes),
        posts=len(posts),
        labels=len(erased),
        versions=[name_of(number) for number in sorted({row.version for row in trained})],
        policy_examples=Counter(sorted(row.policy for row in exemplified)),
        picture_stays_for=sorted({row.key for row in sharing} - erased_memes.keys()),
        stays=stays,
        blocks_lifted=_count_blocks(connection, erased),
        events_owed=_count_events_owed(connection, posts, named.keys()),
    )
    return Plan(
        report=report,
        named_posts=sorted(named),
        other_posts=sorted(posts.keys() - named.keys()),
        whole_memes=list(whole),
        unneeded_memes=list(unneeded),
        erased_labels=sorted(erased),
        detached_labels=sorted({row.id for row in given} - erased),
    )


def refuse_if_quarantined(connection: Connection, erased_memes: Iterable[Meme]) -> None:
    if any(map(quarantined(connection).matches, erased_memes)):
        raise HomeError(
            "The picture is in quarantine, and you may be bound to keep it, so it was not erased. "
            "If you are not, release it first. See: memesift quarantine list"
        )


def _count_blocks(connection: Connection, label_ids: Collection[int]) -> int:
    """Counts the labels that now block a meme and its new uploads."""
    labelled = {row.meme: meme_of(row) for row in among(connection, LABELS, labels.c.id, label_ids)}
    given = (its for each in labels_on(connection, list(labelled.values())) for its in each.values())
    standing = filter(None, map(label_for_meme, given))
    return len({label.label_id for label in standing if label.removes and label.label_id in label_ids})


def _count_events_owed(connection: Connection, ids: Iterable[str], named: Collection[str]) -> int:
    """Counts the posts that are held, or that have an undelivered event which their platform still needs."""
    posts = posts_by_id(connection, ids)
    waiting = {row.post for row in among(connection, select(events.c.post), events.c.post, map(event_subject, posts))}
    needed = (post for post in posts if post.id not in named or post.model_decision == "review")
    return sum(bool(post.held_until) or event_subject(post) in waiting for post in needed)


def _named(connection: Connection, request: ErasureRequest, must_exist: bool) -> tuple[dict[str, str], set[str]]:
    """Returns the meme's key for each post that is named, and the keys of the memes that are named."""
    ids = [each.lower() for each in request.ids]
    named_memes = {row.key for row in among(connection, select(memes.c.key), memes.c.key, ids)}
    posts: dict[str, str] = {}
    for words, column, values in (
        ("verdict or meme has the id", verdicts.c.id, [each for each in ids if each not in named_memes]),
        ("verdict has the ref", verdicts.c.ref, request.refs),
        ("verdict has the sender", verdicts.c.sender, request.senders),
    ):
        rows = among(connection, _POSTS.add_columns(column.label("name")), column, values)
        if must_exist and (missing := sorted(set(values) - {row.name for row in rows})):
            advice = "It may have expired or been forgotten already."
            raise NotFoundError(f"No {words} {missing[0]!r}, so nothing was erased. {advice}")
        posts |= {row.id: row.meme for row in rows}
    return posts, named_memes


def _divide(
    connection: Connection, related: Sequence[Meme], erased_posts: Collection[str]
) -> tuple[dict[str, Meme], list[KeptMeme]]:
    """Divides the erased posts' memes into those that go and those that stay. Copies with no post go too."""
    copies = _with_copies(connection, related)
    posted = _posted(connection, copies, erased_posts)
    still_posted = [copies[key] for key in posted]
    orphaned = list(compress(related, ~are_among(related, still_posted)))
    candidates = {meme.key: meme for meme in related} | _with_copies(connection, orphaned)
    reasons = {
        key: "posts" if key in posted else _reason_to_stay(connection, meme, erased_posts)
        for key, meme in candidates.items()
    }
    stays = [KeptMeme(meme=key, reason=reason) for key, reason in sorted(reasons.items()) if reason]
    return {key: meme for key, meme in candidates.items() if not reasons[key]}, stays


def _reason_to_stay(connection: Connection, meme: Meme, erased_posts: Collection[str]) -> KeptReason | None:
    """Returns the reason to keep a meme that has no post left, if there is one."""
    given = [as_label(row) for row in connection.execute(LABELS.where(labels.c.meme == meme.key))]
    waiting = select(reviews.c.verdict).where(reviews.c.meme == meme.key, UNANSWERED, reviews.c.kind.in_(AWAITED))
    if any(label.source in ("import", "trusted") and not label.undone_at for label in given):
        return "imported"
    if any(label.id and label.id not in erased_posts for label in given):
        return "label"
    if standing := in_force(group_by(lambda label: label.policy, given), None, None).values():
        violates = any(label.violates for label in standing)
        near = rows_within_reach(connection, MEMES, [Reach.of(meme)])
        posted = _posted(connection, (row.meme for row in near), erased_posts)
        others = (meme_of(row) for row in near if row.meme in posted)
        if any(covers(meme, other) or (violates and violation_reaches(meme, other)) for other in others):
            return "label"
        followers = (row.key for row in copies_of(connection, [meme.key]) if row.match == "certain")
        if violates and _posted(connection, followers, erased_posts):
            return "label"
    asked_about = connection.scalars(waiting).all()
    if any(verdict not in erased_posts for verdict in asked_about) or (
        asked_about and _is_held(connection, meme, erased_posts)
    ):
        return "question"
    return None


def _is_held(connection: Connection, meme: Meme, erased_posts: Collection[str]) -> bool:
    """Returns whether a post of the meme or of a copy is held for review."""
    held = MEMES.add_columns(verdicts.c.id).select_from(memes.join(verdicts).join(holds))
    rows = connection.execute(held.where(memes.c.lookup == meme.lookup))
    return any(row.id not in erased_posts and matches(same_meme, row, meme) for row in rows.all())


def _posted(connection: Connection, keys: Iterable[str], erased_posts: Collection[str]) -> set[str]:
    """Returns the keys of those memes that have a post which stays."""
    return {row.meme for row in among(connection, _POSTS, verdicts.c.meme, keys) if row.id not in erased_posts}


def _memes(connection: Connection, keys: Iterable[str]) -> list[Meme]:
    return [meme_of(row) for row in among(connection, MEMES, memes.c.key, keys)]


def _with_copies(connection: Connection, wanted: Sequence[Meme]) -> dict[str, Meme]:
    """Returns these memes and their copies by key. A label or a report may be on a copy, which has the text too."""
    return {row.meme: meme_of(row) for row in rows_about_any(connection, MEMES, memes.c.lookup, wanted)}
