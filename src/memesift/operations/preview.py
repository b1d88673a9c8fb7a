"""Shows a reviewer the current decision, and what each label would change, before they give one."""

from memesift.home import Home
from memesift.operations.labels import subject_of
from memesift.review import previews
from memesift.schema.label import PreviewRequest
from memesift_client.replies import Preview


def preview(home: Home, request: PreviewRequest) -> Preview:
    return previews.preview(home.engine, subject_of(home, request).under(request.policy), request.who)
