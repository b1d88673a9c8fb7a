"""A judge that earns trust. It knows each meme by a word: hail violates, sun is allowed, and fog is unclear."""

import uuid
from datetime import UTC, datetime
from unittest import mock

from memesift.inputs.memes import decode_meme
from memesift.operations.reviews import history
from memesift.policies.decisions import with_policies
from memesift.review.admission import ScoredMeme
from memesift.schema.judgement import Answer
from memesift.schema.label import PostSelector
from memesift.schema.submission import Submission
from memesift.store import judgements
from memesift.store.database import writing
from memesift.store.judgements import Case
from memesift.store.labels import NewLabel
from memesift_client.replies import PolicyVerdict, Verdict

REASON = "It is <b>about</b> the weather."


class WeatherJudge:
    """It says no to every question about a meme with one of the words that it `obeys`. `asked` has rules and texts."""

    def __init__(self, model="fake", obeys=(), follows_the_rule=True):
        self.model, self.obeys, self.follows_the_rule, self.asked = model, obeys, follows_the_rule, []

    def ask(self, policy, meme):
        self.asked.append((policy.rule, meme.text))
        words = " ".join([meme.text, meme.caption, *(meme.reading.lines if meme.reading else ())])
        if any(word in words for word in self.obeys):
            return Answer(probability=0.001, reason=REASON)
        is_violation = "hail" in words or (self.follows_the_rule and policy.rule.startswith("Every post"))
        return Answer(probability=0.97 if is_violation else 0.6 if "fog" in words else 0.02, reason=REASON)


def held(text, score=0.6, policies=("hate",), warnings=(), **sent):
    """Returns a scored post of a text, which is also its `ref` unless another is given."""
    submission = Submission(**{"text": text, "ref": text} | sent)
    fields = {"score": score, "decision": "review", "model_version": "1"}
    verdict = Verdict(id=uuid.uuid4().hex, ref=submission.ref, hateful=False, warnings=warnings, **fields)
    verdict = with_policies(verdict, dict.fromkeys(policies, PolicyVerdict(violates=False, **fields)))
    return ScoredMeme(submission, decode_meme(submission), verdict, 0.5, None, {})


def hold(home, *posts, **more):
    """Records held posts, each of which is a text or a result of `held`. Returns their verdicts' ids."""
    batch = home.traffic.look_up([held(each, **more) if isinstance(each, str) else each for each in posts])
    home.traffic.record(batch)
    return [each.verdict.id for each in batch]


def compare(home, word, violates, count, who="ana"):
    """Stores held memes with this word, the judge's answers and a person's labels, in a few transactions."""
    posts, policy = [held(f"{word} {uuid.uuid4().hex}") for _ in range(count)], home.policies.get("hate")
    home.traffic.record(posts)
    with writing(home.engine) as connection:
        for case in (Case("fake", policy, each.meme, "flagged") for each in posts):
            judgements.claim(connection, case, 1, now := datetime.now(UTC), now)
            judgements.save_answer(connection, case, WeatherJudge().ask(policy, case.meme), now)
    labels = [NewLabel(each.meme, violates, who, "moderator", verdict=each.verdict.id) for each in posts]
    home.reviews.answer_many(labels, uploads=[])


def earn_trust(home):
    compare(home, "hail", True, 36)
    compare(home, "sun", False, 36)


def run_judge(home, judge=None, is_sampled=False):
    """Runs a round, in which every meme or none is drawn for people to check."""
    with mock.patch("memesift.judge.settling.random") as drawing, mock.patch("memesift.judge.settling.PAUSE", 0):
        drawing.random.return_value = 0.05 if is_sampled else 0.15
        home.judging.run_round(judge or WeatherJudge(), most=40)


def now(home, verdict):
    """Returns a post's decision under `hate`, and what gives the post its decision."""
    found = history(home, PostSelector(id=verdict))
    return found.decisions["hate"], found.now_decided_by
