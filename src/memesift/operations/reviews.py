"""Takes reports and appeals, and reads a post's history, its picture and the state of the queue."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

from memesift.home import Home
from memesift.operations.labels import as_sent_again, meme_named
from memesift.review.assignment import ReviewQueue
from memesift.review.precedence import is_on_the_post
from memesift.review.quality.blinding import review_behind
from memesift.review.statements import Statements
from memesift.review.subject import Subject
from memesift.schema.errors import NotFoundError, QuarantinedError
from memesift.schema.label import ANONYMOUS, PostSelector
from memesift.schema.meme import Meme
from memesift.schema.policy import ALL
from memesift.schema.review import QueueState, ReviewRequest
from memesift_client.replies import HATE, History, ReviewReceipt


def request_review(home: Home, request: ReviewRequest) -> ReviewReceipt:
    post = home.verdicts.find(request.id, request.ref)
    return home.reviews.request(request, post, as_sent_again(post.meme, request.image))


def history(home: Home, about: PostSelector) -> History:
    meme, verdict, _, created_at, country, _ = home.verdicts.find(about.id, about.ref)
    [by_policy], status = home.labels.by_policy([meme]), home.labels.status_of(verdict.id)
    given = sorted(chain.from_iterable(by_policy.values()), key=lambda label: label.label_id)
    finding = None if status.decided_by == "quarantine" else status.under(status.deciding).finding
    with home.engine.connect() as connection:
        statements = Statements(connection, home.settings.how_to_appeal)
        statement = statements.of(Subject(meme, verdict.id, verdict.ref), created_at, status)
    return History(
        **verdict.model_dump(exclude={"warnings", "label_id"}),
        country=country,
        created_at=created_at,
        quarantined=status.quarantined,
        in_force=status.labels.get(status.deciding),
        decisions=status.decisions,
        now_decided_by=status.decided_by,
        match=finding.label if finding else None,
        hash_list=finding.hash_list if finding else None,
        statement=statement,
        labels=[label for label in given if label.scope == "meme" or is_on_the_post(label, verdict.id, verdict.ref)],
    )


def picture_of(home: Home, meme: Meme) -> bytes:
    """Returns a meme's picture file for a reviewer, unless it is in quarantine."""
    if home.quarantines.pictures().matches(meme):
        raise QuarantinedError
    if (image := home.memes.image(meme)) is None:
        raise NotFoundError("This meme has no picture here.")
    return image


def withdrawn_among(home: Home, keys: Sequence[str]) -> list[str]:
    """Returns those of these ids or aliases whose meme has been quarantined or erased."""
    stored = dict(zip(keys, keys, strict=True))
    for alias in filter(review_behind, keys):
        with suppress(NotFoundError):
            stored[alias] = meme_named(home, alias).key
    viewable = home.verdicts.viewable(list(stored.values()))
    return sorted(key for key in stored if stored[key] not in viewable)


def queue_state(
    queue: ReviewQueue, who: str = ANONYMOUS, language: str | None = None, policies: Sequence[str] = (HATE,)
) -> QueueState:
    """Returns what waits for a reviewer. The audit is that of the one policy that was asked for, or else of `hate`."""
    counts = queue.waiting(who, language, policies)
    audited = policies[0] if len(policies) == 1 and ALL not in policies else HATE
    return QueueState(**dict(counts), audit=queue.audit(audited))
