"""Gives, imports and undoes labels."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from memesift.home import Home
from memesift.inputs.pictures import decode_picture
from memesift.matching.label_rules import same_meme
from memesift.matching.overlap import find_overlap, mixed
from memesift.review.precedence import label_for_post
from memesift.review.previews import posts_freed_by
from memesift.review.quality.blinding import blind_label, review_behind
from memesift.review.subject import Subject
from memesift.schema.errors import BadInputError, NotFoundError
from memesift.schema.label import ANONYMOUS, LabelRequest, MemeSelector
from memesift.schema.meme import Example, Meme
from memesift.store.kept_files import Upload
from memesift.store.labels import NewLabel
from memesift_client.replies import HATE, Label, LabelReceipt, Source

log = logging.getLogger(__name__)


def give_label(home: Home, request: LabelRequest) -> LabelReceipt:
    if (subject := subject_of(home, request)).is_blind:
        return _answer_blind(home, request, subject)
    subject = subject.under(request.policy)
    if request.scope == "post" and subject.verdict is None:
        raise BadInputError("This names a meme and no post, so there is no post to settle. Label the meme.")
    subject = subject._replace(seen_until=request.seen_until or subject.seen_until)
    meme = as_sent_again(subject.meme, request.image) if request.scope == "meme" else subject.meme
    key = request.idempotency_key and hashlib.sha256(f"{request.who}\0{request.idempotency_key}".encode()).hexdigest()
    said = bool(request.violates), request.who, request.source, request.scope, request.reason
    new = NewLabel(meme, *said, subject.verdict, key, subject.policy)
    label_id, meme, has_unseen_reports = home.reviews.answer(new, subject, request.image, request.clear_meme)

    [given] = home.labels.on([meme], subject.policy)
    if (label := next((each for each in given if each.label_id == label_id), None)) is None:
        raise NotFoundError("That meme has just been erased, and the label with it.")
    problems = {
        "picture_needed": label.scope == "meme" and not home.memes.has_picture_stored(meme),
        "outranked": not label.undone_at and label_for_post(given, subject.verdict, subject.ref) != label,
        "unseen_reports": has_unseen_reports,
    }
    freed = posts_freed_by(home.engine, meme, label) if request.clear_meme else None
    warnings = [name for name in problems if problems[name]]
    return LabelReceipt.model_validate(label.model_dump() | {"warnings": warnings, "posts_freed": freed})


def _answer_blind(home: Home, request: LabelRequest, subject: Subject) -> LabelReceipt:
    """Answers a blind task. Its errors and its receipt are the same whether the answer becomes a label or not."""
    if request.policy not in (None, subject.policy) or request.scope != "meme" or request.source != "moderator":
        raise BadInputError(
            f"This spot check takes only an answer on the whole meme under {subject.policy}. "
            "Leave out `policy`, `scope` and `source`."
        )
    violates, reason = bool(request.violates), request.reason
    who, stored = home.blind_tasks.answer(str(subject.review), violates, request.who, reason)
    if stored is None:
        new = NewLabel(subject.meme, violates, who, "moderator", "meme", reason, subject.verdict, policy=subject.policy)
        stored = home.labels.get(home.reviews.answer(new, subject, None).label_id)
    if stored is None:
        raise NotFoundError("That meme has just been erased, and the label with it.")
    return LabelReceipt.model_validate(blind_label(stored).model_dump() | {"warnings": []})


def import_labels(
    home: Home,
    examples: Sequence[Example],
    who: str,
    source: Source,
    policy: str = HATE,
    uploads: Sequence[Upload] = (),
) -> None:
    """Adds all of the labels or none. `uploads` has those of the examples' pictures that are not stored yet."""
    repeats = find_overlap([each.meme for each in examples]).repeats
    if conflicts := mixed(repeats, [each.violates for each in examples]):
        log.warning(
            "Memes that the file labels both ways: %d. The last row of each stands. "
            "`memesift data check` lists their lines.",
            len(conflicts),
        )
    if examples:
        new = [NewLabel(each.meme, each.violates, who, source, policy=policy) for each in examples]
        home.reviews.answer_many(new, uploads)


def undo_label(home: Home, label_id: int, who: str) -> Label:
    """Undoes a label, so that the one before it applies again. It also undoes the caller's own opinion."""
    if (opinion := home.blind_tasks.opinion(label_id)) and who in (opinion.who, ANONYMOUS):
        home.blind_tasks.undo(label_id, who, only_if_fresh=True)
        return opinion.model_copy(update={"undone_at": datetime.now(UTC), "undone_by": who})
    if label := home.labels.get(label_id):
        was_blind = home.blind_tasks.was_given_blind(label)
        home.labels.undo([label_id], who)
        if undone := home.labels.get(label_id):  # unless it has been erased meanwhile
            return blind_label(undone) if was_blind else undone
    raise NotFoundError("No label has that id.")


def subject_of(home: Home, about: MemeSelector) -> Subject:
    if (review := review_behind(about.meme) or about.review) is not None:
        return home.blind_tasks.subject(review) or home.reviews.subject(review)
    if about.meme is not None:
        return Subject(home.memes.get(about.meme), None, None)
    post = home.verdicts.find(about.id, about.ref)
    return Subject(post.meme, post.verdict.id, post.verdict.ref)


def meme_named(home: Home, key: str) -> Meme:
    """Returns the meme that has this id, or this alias from a blind task."""
    return subject_of(home, MemeSelector.parse({"meme": key})).meme if review_behind(key) else home.memes.get(key)


def as_sent_again(meme: Meme, image: bytes | None) -> Meme:
    """Returns the meme with the picture that the caller sent again, or its copy if that picture was recompressed."""
    if image is None:
        return meme
    if meme.picture is None:
        raise BadInputError("That verdict was on a text alone, so it takes no picture.")
    if (picture := decode_picture(image)).digest == meme.picture.digest:
        return replace(meme, picture=picture)
    # The copy takes the original's reading, but with no reader's name on it, so that it is never reused as its own.
    copy = replace(meme, picture=picture, reading=meme.reading and replace(meme.reading, reader=""))
    if same_meme(meme, copy):
        return copy
    raise BadInputError("That is not the picture that was scored. Send the same file.")
