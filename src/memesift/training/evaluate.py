"""A version's figures on labelled memes."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from memesift.decisions.metrics import evaluate
from memesift.inputs.datafile import Rows
from memesift.schema.card import Evaluation
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example, Meme
from memesift.scoring.files import ScoredRow, score_rows
from memesift.scoring.progress import track
from memesift.scoring.scorer import Score, Scorer

_AT_ONCE = 256


def score_all(scorer: Scorer, memes: Sequence[Meme], what: str) -> list[Score]:
    waiting, scores = track(memes, what, len(memes)), []
    while some := list(islice(waiting, _AT_ONCE)):
        scores += scorer.score(some)
    return scores


def evaluate_examples(scorer: Scorer, examples: Sequence[Example]) -> Evaluation:
    scores = [score.calibrated for score in score_all(scorer, [each.meme for each in examples], "Validating")]
    return evaluate(np.array(scores), np.array([each.hateful for each in examples]))


def evaluate_file(scorer: Scorer, rows: Rows) -> Evaluation:
    scored = (result for result in score_rows(scorer, rows) if isinstance(result, ScoredRow))
    pairs = np.array([(score.calibrated, row.hateful) for row, score in scored])
    if not len(pairs):
        raise BadInputError(f"No row of {rows.path} can be used.")
    return evaluate(pairs[:, 0], pairs[:, 1].astype(bool))
