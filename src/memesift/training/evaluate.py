"""A version's figures on a labelled file."""

import numpy as np

from memesift.decisions.metrics import evaluate
from memesift.inputs.datafile import Rows
from memesift.schema.card import Evaluation
from memesift.schema.errors import BadInputError
from memesift.scoring.files import ScoredRow, score_rows
from memesift.scoring.scorer import Scorer


def evaluate_file(scorer: Scorer, rows: Rows) -> Evaluation:
    scored = (result for result in score_rows(scorer, rows) if isinstance(result, ScoredRow))
    pairs = np.array([(score.calibrated, row.hateful) for row, score in scored])
    if not len(pairs):
        raise BadInputError(f"No row of {rows.path} can be used.")
    return evaluate(pairs[:, 0], pairs[:, 1].astype(bool))
