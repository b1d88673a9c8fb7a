"""Shows a reviewer the current decision, and what each label would change, before they give one."""

from memesift.home import Home
from memesift.operations.labels import subject_of
from memesift.review import previews
from memesift.review.quality.blinding import blind_preview
from memesift.schema.label import PreviewRequest
from memesift_client.replies import Preview


def preview(home: Home, request: PreviewRequest) -> Preview:
    subject = subject_of(home, request).under(request.policy)
    if subject.is_blind:
        home.policies.get(subject.policy)
        return blind_preview(subject, home.quarantines.pictures().matches(subject.meme))
    return previews.preview(home.engine, subject, request.who)
