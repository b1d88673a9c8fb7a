"""Traffic as a worker would record it."""

import uuid

import numpy as np

from memesift.inputs.memes import decode_meme
from memesift.schema.verdict import Submission, Verdict
from memesift.store.traffic import Sighting
from tests.support import memes


def sighting(seed, pseudo_label=None, decision="allow", text="Hello", version="1"):
    submission = Submission(image=memes.picture(seed), text=text)
    meme = decode_meme(submission)
    verdict = Verdict(id=uuid.uuid4().hex, score=0.5, hateful=True, decision=decision, model_version=version)
    features = {f"encoder/{meme.picture.digest}": np.full((2, 3), seed, dtype=np.float32)}
    return Sighting(submission, meme, verdict, 0.999, pseudo_label, features)
