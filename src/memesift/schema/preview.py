"""The request to preview what each possible label would change."""

from memesift.schema.label import AboutAMeme
from memesift_client.replies import LabelEntry as LabelEntry
from memesift_client.replies import LabelOption as LabelOption
from memesift_client.replies import Preview as Preview


class PreviewRequest(AboutAMeme):
    pass
