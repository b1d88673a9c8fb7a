"""A version's figures on labelled memes."""

from collections.abc import Sequence

import numpy as np

from memesift.decisions.metrics import evaluate
from memesift.inputs.datafile import Rows
from memesift.schema.card import Evaluation
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example
from memesift.scoring.files import ScoredRow, score_rows
from memesift.scoring.scorer import Scorer

_AT_ONCE = 256


def evaluate_examples(scorer: Scorer, examples: Sequence[Example]) -> Evaluation:
    parts = (examples[start : start + _AT_ONCE] for start in range(0, len(examples), _AT_ONCE))
    scores = [score.calibrated for part in parts for score in scorer.score([each.meme for each in part])]
    return evaluate(np.array(scores), np.array([each.hateful for each in examples]))


def evaluate_file(scorer: Scorer, rows: Rows) -> Evaluation:
    scored = (result for result in score_rows(scorer, rows) if isinstance(result, ScoredRow))
    pairs = np.array([(score.calibrated, row.hateful) for row, score in scored])
    if not len(pairs):
        raise BadInputError(f"No row of {rows.path} can be used.")
    return evaluate(pairs[:, 0], pairs[:, 1].astype(bool))
