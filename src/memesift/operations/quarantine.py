"""Puts the picture of a post, a meme or a review task in quarantine."""

from memesift.home import Home
from memesift.operations.labels import subject_of
from memesift.schema.errors import BadInputError
from memesift.schema.quarantine import Quarantine, QuarantineRequest


def quarantine(home: Home, request: QuarantineRequest) -> Quarantine:
    if (picture := subject_of(home, request).meme.picture) is None:
        raise BadInputError("This meme has no picture to quarantine. Label its text instead.")
    return home.quarantines.add(picture, request.who, request.reason)
