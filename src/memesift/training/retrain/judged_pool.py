"""Has the judge answer the memes of a `--pool` file, and stores them for this retrain and later ones."""

import logging
from itertools import compress

from memesift.home import Home
from memesift.inputs.datafile import Row, Rows
from memesift.judge.files import BudgetSpentError, ask_each, keep_answer
from memesift.matching.label_rules import first_copies
from memesift.schema.errors import BadInputError
from memesift.scoring.progress import track
from memesift.store import judgements
from memesift.training.datasets import is_barred, keep_rows, read_lazily, uploads_of
from memesift.training.retrain.judge_labels import learns_from_a_judge
from memesift.training.retrain.run import challengers_recipe

log = logging.getLogger(__name__)


def ask_about_pool(home: Home, pool: Rows, name: str, *, dry_run: bool = False) -> None:
    """Asks about each meme that has no answer yet. If the day's budget runs out, it warns and returns.

    It holds none of a retrain's locks, as it may take hours, and an erasure would have to wait for them.
    """
    if not (judge := home.judge):
        raise BadInputError("--ask-judge needs a judge. Set judge_url and judge_model.")
    policy, versions = home.policies.get(name), home.versions.of(name)
    if not learns_from_a_judge(recipe := challengers_recipe(versions, policy, versions.get().card)):
        raise BadInputError(
            f"The recipe {recipe.name} of {policy.name} would not learn from the judge, so nothing was sent. "
            "That takes a model that can be trained, with `pseudo_labels: measured`."
        )
    with home.lock("judge-pool", busy="Another command is asking the judge about a file. Wait until it has ended."):
        rows = _distinct_rows(home, pool)
        with home.engine.connect() as connection:
            known = judgements.about(connection, judge.model, policy, [row.meme for row in rows])
        waiting = {row.meme.key: row for row, answer in zip(rows, known, strict=True) if not answer}
        about = f"{len(waiting):,} of the {len(rows):,} distinct memes of {pool.path}, under {policy.name}"
        log.info("%s %s about %s.", "It would ask" if dry_run else "Asking", judge.model, about)
        if dry_run:
            return
        keep_rows(home, list(compress(rows, known)))  # upkeep may have deleted their pictures since
        memes = track([row.meme for row in waiting.values()], "Asking the judge", len(waiting))
        try:
            for meme, answer in ask_each(home.engine, judge, policy, memes, home.settings.judge_per_day):
                with home.files.writing(uploads_of([waiting.pop(meme.key)])) as (connection, _):
                    keep_answer(connection, judge.model, policy, meme, answer)
        except BudgetSpentError as error:
            log.warning("%s", error)
        if waiting:
            log.warning("%d memes of %s have no answer, so this run goes on without them.", len(waiting), pool.path)


def _distinct_rows(home: Home, pool: Rows) -> list[Row]:
    """Returns the rows in the order of their hashes, so that a budget that runs out has bought a random sample."""
    barred = home.quarantines.pictures()
    rows = [row for row in read_lazily(pool, lambda _: None, home.reader) if not is_barred(barred, pool, row)]
    rows.sort(key=lambda row: row.meme.key)
    return [rows[place] for place in sorted(set(first_copies([row.meme for row in rows])))]
