"""Giving labels, and taking them back."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from memesift.decisions.labels import for_the_post
from memesift.decisions.matching import same_meme
from memesift.decisions.overlap import find_overlap, mixed
from memesift.inputs.pictures import decode_picture
from memesift.schema.errors import BadInputError, NotFoundError
from memesift.schema.label import AboutAQuestion, Label, LabelReceipt, LabelRequest, Source
from memesift.schema.meme import Example, Meme
from memesift.store.home import Home
from memesift.store.labels import NewLabel
from memesift.store.reviews import Subject

log = logging.getLogger(__name__)


def give_label(home: Home, request: LabelRequest) -> LabelReceipt:
    subject = subject_of(home, request)
    if request.scope == "post" and subject.verdict is None:
        raise BadInputError("This meme came from a file, so there is no post to settle. Label the meme.")
    meme = as_sent_again(subject.meme, request.image) if request.scope == "meme" else subject.meme
    new = NewLabel(meme, request.hateful, request.who, request.source, request.scope, request.reason, subject.verdict)
    label_id, meme = home.reviews.answer(new, subject, request.image)

    [given] = home.labels.on([meme])
    [label] = [each for each in given if each.label_id == label_id]
    faults = {
        "picture_needed": request.scope == "meme" and not home.memes.is_whole(meme),
        "outranked": for_the_post(given, subject.verdict, subject.ref) != label,
    }
    return LabelReceipt.model_validate(label.model_dump() | {"warnings": [name for name in faults if faults[name]]})


def import_labels(home: Home, examples: Sequence[Example], who: str, source: Source) -> None:
    repeats = find_overlap([each.meme for each in examples]).repeats
    if conflicts := mixed(repeats, [each.hateful for each in examples]):
        log.warning(
            "Memes that the file labels both ways: %d. The last row of each stands. "
            "`memesift data check` lists their lines.",
            len(conflicts),
        )
    if examples:
        home.reviews.answer_many([NewLabel(each.meme, each.hateful, who, source) for each in examples])


def undo_label(home: Home, label_id: int, who: str) -> Label:
    """The label before it stands again."""
    if not 0 < label_id < 2**31 or home.labels.get(label_id) is None:
        raise NotFoundError("No label has that id.")
    home.labels.undo([label_id], who)
    undone = home.labels.get(label_id)
    assert undone
    return undone


def subject_of(home: Home, about: AboutAQuestion) -> Subject:
    if about.review is not None:
        return home.reviews.subject(about.review)
    post = home.verdicts.find(about.id, about.ref)
    return Subject(post.meme, post.verdict.id, post.verdict.ref)


def as_sent_again(meme: Meme, image: bytes | None) -> Meme:
    """The meme, or its copy if the caller has only a recompressed picture by now."""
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
