"""A team whose every answer is checked."""

from memesift.home import Home
from memesift.inputs.memes import decode_meme
from memesift.operations.labels import import_labels
from memesift.schema.meme import Example
from memesift.schema.submission import Submission
from tests.support import memes
from tests.support.traffic import answer, post, with_picture_stored


def checking_all(home):
    """Opens the same home with `second_opinion_share = 1`."""
    return Home(home.settings.model_copy(update={"second_opinion_share": 1}))


def answer_next(home, who, violates, **more):
    return answer(home, home.review_queue.ask(who), violates, who=who, **more)


def first_answer(home, seed=1, violates=True, who="ana", **more):
    """Holds a post, which `who` then answers. Returns the verdict's id and the label."""
    verdict = post(home, seed, **{"decision": "review", "text": f"Forecast {seed}", "ref": f"post-{seed}"} | more)
    return verdict, answer_next(home, who, violates)


def disagreement(home, seed=1, **more):
    """Ana removes a post, and Ben would allow it. Returns the verdict's id and their two answers."""
    verdict, first = first_answer(home, seed, **more)
    return verdict, first, answer_next(home, "ben", False)


def trust(home, seed, violates):
    """Imports a trusted label, and returns its meme."""
    image = memes.picture(seed)
    meme = with_picture_stored(home, decode_meme(Submission(image=image, text=f"Trusted {seed}")), image)
    import_labels(home, [Example(meme, violates)], "lead", "trusted")
    return meme
