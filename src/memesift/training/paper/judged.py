"""Has the judge do what the paper's authors did by hand: check each meme that was pseudo-labelled hateful."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Engine

from memesift.inputs.datafile import Row
from memesift.judge.files import ask_each
from memesift.judge.protocol import Judge
from memesift.schema.judgement import Answer
from memesift.schema.policy import Policy
from memesift.scoring.progress import track
from memesift.store.blobs import atomic_write
from memesift.store.judgements import identity_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JudgeFilter:
    """It keeps each answer in a file under `out`, and not in the home, where `retrain` would learn from it."""

    engine: Engine
    judge: Judge
    policy: Policy
    per_day: int
    out: Path

    def confirmed(self, rows: Sequence[Row]) -> list[Row]:
        """Returns the rows that the judge finds hateful. It asks only about those that are not answered or given up."""
        folder = self.out / f"judge-{identity_of(self.judge.model, self.policy)[:16]}"
        waiting = {row.meme.key: row.meme for row in rows if not (folder / row.meme.key).exists()}
        memes = track(waiting.values(), "Asking the judge", len(waiting))
        for meme, outcome in ask_each(self.engine, self.judge, self.policy, memes, self.per_day):
            with atomic_write(folder / meme.key) as temporary:
                temporary.write_text(str(int(outcome.violates)) if isinstance(outcome, Answer) else "")
        said = [path.read_text() if (path := folder / row.meme.key).exists() else "" for row in rows]
        if missing := said.count(""):
            log.warning("%d memes have no answer and are left out. To retry, delete %s's empty files.", missing, folder)
        return [row for row, answer in zip(rows, said, strict=True) if answer == "1"]
