"""Showing a reviewer what stands, and what each label would change, before they give one."""

from memesift.operations.labels import subject_of
from memesift.schema.preview import Preview, PreviewRequest
from memesift.store import previews
from memesift.store.home import Home


def preview(home: Home, request: PreviewRequest) -> Preview:
    return previews.preview(home.engine, subject_of(home, request), request.who)
