"""Takes reports and appeals, and reads a post's history, its picture and the state of the queue."""

from memesift.home import Home
from memesift.operations.labels import as_sent_again
from memesift.review.precedence import is_on_the_post, label_for_post
from memesift.schema.errors import NotFoundError, QuarantinedError
from memesift.schema.label import ANONYMOUS, PostSelector
from memesift.schema.meme import Meme
from memesift.schema.review import QueueState, ReviewRequest
from memesift_client.replies import History, ReviewReceipt


def request_review(home: Home, request: ReviewRequest) -> ReviewReceipt:
    post = home.verdicts.find(request.id, request.ref)
    return home.reviews.request(request, post, as_sent_again(post.meme, request.image))


def history(home: Home, about: PostSelector) -> History:
    meme, verdict, _, created_at = home.verdicts.find(about.id, about.ref)
    [given] = home.labels.on([meme])
    return History(
        **verdict.model_dump(exclude={"warnings", "label_id"}),
        created_at=created_at,
        quarantined=home.quarantines.pictures().matches(meme),
        in_force=label_for_post(given, verdict.id, verdict.ref),
        labels=[label for label in given if label.scope == "meme" or is_on_the_post(label, verdict.id, verdict.ref)],
    )


def picture_of(home: Home, meme: Meme) -> bytes:
    """Returns a meme's picture file for a reviewer, unless it is in quarantine."""
    if home.quarantines.pictures().matches(meme):
        raise QuarantinedError
    if (image := home.memes.image(meme)) is None:
        raise NotFoundError("This meme has no picture here.")
    return image


def queue_state(home: Home, who: str = ANONYMOUS, language: str | None = None) -> QueueState:
    return QueueState(**dict(home.review_queue.waiting(who, language)), audit=home.review_queue.audit())
