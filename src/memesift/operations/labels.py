"""Gives, imports and undoes labels."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace

from memesift.home import Home
from memesift.inputs.pictures import decode_picture
from memesift.matching.label_rules import same_meme
from memesift.matching.overlap import find_overlap, mixed
from memesift.review.precedence import label_for_post
from memesift.review.previews import posts_freed_by
from memesift.review.subject import Subject
from memesift.schema.errors import BadInputError, NotFoundError
from memesift.schema.label import LabelRequest, MemeSelector
from memesift.schema.meme import Example, Meme
from memesift.store.labels import NewLabel
from memesift_client.replies import HATE, Label, LabelReceipt, Source

log = logging.getLogger(__name__)


def give_label(home: Home, request: LabelRequest) -> LabelReceipt:
    subject = subject_of(home, request).under(request.policy)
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


def import_labels(home: Home, examples: Sequence[Example], who: str, source: Source, policy: str = HATE) -> None:
    repeats = find_overlap([each.meme for each in examples]).repeats
    if conflicts := mixed(repeats, [each.violates for each in examples]):
        log.warning(
            "Memes that the file labels both ways: %d. The last row of each stands. "
            "`memesift data check` lists their lines.",
            len(conflicts),
        )
    if examples:
        home.reviews.answer_many([NewLabel(each.meme, each.violates, who, source, policy=policy) for each in examples])


def undo_label(home: Home, label_id: int, who: str) -> Label:
    """Undoes a label, so that the one before it applies again."""
    if home.labels.get(label_id):
        home.labels.undo([label_id], who)
        if undone := home.labels.get(label_id):  # unless it has been erased meanwhile
            return undone
    raise NotFoundError("No label has that id.")


def subject_of(home: Home, about: MemeSelector) -> Subject:
    if about.review is not None:
        return home.reviews.subject(about.review)
    if about.meme is not None:
        return Subject(home.memes.get(about.meme), None, None)
    post = home.verdicts.find(about.id, about.ref)
    return Subject(post.meme, post.verdict.id, post.verdict.ref)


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
