"""Traffic as a worker would record it, and people's answers."""

import uuid

import numpy as np

from memesift.inputs.memes import decode_meme
from memesift.operations.labels import give_label
from memesift.operations.reviews import history, request_review
from memesift.policies.decisions import with_policies
from memesift.review.admission import ScoredMeme
from memesift.schema.event import Event
from memesift.schema.label import LabelRequest, PostSelector
from memesift.schema.review import ReviewRequest
from memesift.schema.submission import Submission
from memesift_client.replies import PolicyVerdict, Verdict
from tests.support import memes


def scored_meme(
    seed,
    pseudo_label=None,
    decision="allow",
    text="Hello",
    score=0.5,
    ref=None,
    image=None,
    others=None,
    country=None,
    language=None,
):
    """`decision` is that of `hate`, and `others` has the decisions of other policies by name."""
    submission = Submission(image=image or memes.picture(seed), text=text, ref=ref, country=country)
    meme = decode_meme(submission)
    verdict = Verdict(id=uuid.uuid4().hex, ref=ref, score=score, hateful=True, decision=decision, model_version="1")
    policies = {
        name: PolicyVerdict(score=score, violates=each != "allow", decision=each, model_version="1")
        for name, each in {"hate": decision, **(others or {})}.items()
    }
    verdict = with_policies(verdict.model_copy(update={"language": language}), policies)
    features = {f"encoder/{meme.picture.digest}": np.full((2, 3), seed, dtype=np.float32)}
    return ScoredMeme(submission, meme, verdict, 0.999, pseudo_label, features)


def post_scores(home, scores, policy="hate", version="1", review=0.5, block=2, **more):
    """Records a post of a new text for each score, and returns their verdicts' ids. `more` are fields of a verdict."""
    batch = []
    for score in scores:
        submission = Submission(text=f"score {score} of {uuid.uuid4().hex}")
        decision = "block" if score >= block else "review" if score >= review or more.get("warnings") else "allow"
        its = PolicyVerdict(score=score, violates=False, decision=decision, model_version=version)
        verdict = Verdict(id=uuid.uuid4().hex, score=0, hateful=False, decision="allow", model_version="1", **more)
        verdict = verdict.model_copy(update={"score": score, "model_version": version} if policy == "hate" else {})
        batch.append(
            ScoredMeme(submission, decode_meme(submission), with_policies(verdict, {policy: its}), 0, None, {})
        )
    home.traffic.record(batch)
    return [each.verdict.id for each in batch]


def with_picture_stored(home, meme, image):
    """Stores a picture that no row keeps yet, and returns its meme."""
    home.pictures.put(meme.picture.digest, image)
    return home.memes.from_the_store(meme)


def post(home, seed, **more):
    """Returns the verdict's id."""
    seen = scored_meme(seed, **more)
    home.traffic.record([seen])
    return seen.verdict.id


def label(home, verdict, hateful, **more):
    return give_label(home, LabelRequest(id=verdict, hateful=hateful, **more))


def answer(home, question, hateful, **more):
    return give_label(home, LabelRequest(review=question.review, hateful=hateful, **more))


def request(home, verdict, **more):
    """Reports a post, or appeals it."""
    return request_review(home, ReviewRequest(id=verdict, **more))


def asked(home, who="a", policies=("hate",)):
    return list(iter(lambda: home.review_queue.ask(who, policies=policies), None))


def standing(home, verdict):
    """Returns whether the label that stands for a post says hateful, or None if there is no label."""
    found = history(home, PostSelector(id=verdict)).in_force
    return found and found.hateful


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
