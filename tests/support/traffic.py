"""Traffic as a worker would record it, and people's answers."""

import uuid

import numpy as np

from memesift.inputs.memes import decode_meme
from memesift.operations.labels import give_label
from memesift.schema.event import Event
from memesift.schema.label import LabelRequest
from memesift.schema.verdict import Submission, Verdict
from memesift.store.keeping import Sighting
from tests.support import memes


def sighting(seed, pseudo_label=None, decision="allow", text="Hello", score=0.5, ref=None, image=None):
    submission = Submission(image=image or memes.picture(seed), text=text, ref=ref)
    meme = decode_meme(submission)
    verdict = Verdict(id=uuid.uuid4().hex, ref=ref, score=score, hateful=True, decision=decision, model_version="1")
    features = {f"encoder/{meme.picture.digest}": np.full((2, 3), seed, dtype=np.float32)}
    return Sighting(submission, meme, verdict, 0.999, pseudo_label, features)


def post(home, seed, **more):
    """Returns the verdict's id."""
    seen = sighting(seed, **more)
    home.traffic.record([seen])
    return seen.verdict.id


def label(home, verdict, hateful, **more):
    return give_label(home, LabelRequest(id=verdict, hateful=hateful, **more))


def recompressed(seed):
    return memes.encoded(memes.drawing(seed).resize((120, 100)), "JPEG", quality=85)


def told(home, claimed=()):
    """Delivers the `claimed` events, or else all. Returns each one's ref, type and decision, by ref."""
    events = []
    for unsent in [claimed] if claimed else iter(lambda: home.events.claim(100), []):
        for each in unsent:
            home.events.sent(each)
            event = Event.model_validate_json(each.body)
            events.append((event.data.ref, event.type.removeprefix("review."), event.data.decision))
    return sorted(events, key=lambda event: event[0])
