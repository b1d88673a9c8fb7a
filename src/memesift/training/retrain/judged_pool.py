"""Has the judge answer the memes of a `--pool` file, and stores them for this retrain and later ones."""

import logging
from functools import partial
from itertools import compress

from memesift.home import Home
from memesift.inputs.datafile import Row, Rows
from memesift.judge.files import BudgetSpentError, ask_each, is_given_up, keep_outcome
from memesift.matching.label_rules import first_copies
from memesift.schema.errors import BadInputError
from memesift.schema.judgement import Answer
from memesift.schema.policy import Policy
from memesift.scoring.coverage import coverage
from memesift.scoring.progress import track
from memesift.store import judgements
from memesift.store.judgements import Case
from memesift.store.memes import keep_for_training
from memesift.training.datasets import is_barred, read_lazily, uploads_of
from memesift.training.retrain.judge_labels import learns_from_a_judge
from memesift.training.retrain.run import challengers_recipe

log = logging.getLogger(__name__)


def ask_about_pool(home: Home, pool: Rows, name: str, *, dry_run: bool = False) -> None:
    """Asks about each meme that is not answered or given up. If the day's budget runs out, it warns and returns.

    It holds none of a retrain's locks, as it may take hours, and an erasure would have to wait for them.
    """
    if not (judge := home.judge):
        raise BadInputError("--ask-judge needs a judge. Set judge_url and judge_model.")
    policy, versions = home.policies.get(name), home.versions.of(name)
    live = versions.get().card
    if not learns_from_a_judge(recipe := challengers_recipe(versions, policy, live)):
        raise BadInputError(
            f"The recipe {recipe.name} of {policy.name} would not learn from the judge, so nothing was sent. "
            "That takes a model that can be trained, with `pseudo_labels: measured`."
        )
    with home.lock("judge-pool", busy="Another command is asking the judge about a file. Wait until it has ended."):
        rows = _distinct_rows(home, pool, live.languages)
        case_of = partial(Case, judge.model, policy, purpose="pool")
        with home.engine.connect() as connection:
            known = judgements.about(connection, judge.model, policy, [row.meme for row in rows])
            unanswered = [row for row, answer in zip(rows, known, strict=True) if not answer]
            waiting = {row.meme.key: row for row in unanswered if not is_given_up(connection, case_of(row.meme))}
        about = f"{len(waiting):,} of the {len(rows):,} distinct memes of {pool.path}, under {policy.name}"
        log.info("%s %s about %s.", "It would ask" if dry_run else "Asking", judge.model, about)
        if dry_run:
            return
        _keep_answered(home, judge.model, policy, list(compress(rows, known)))
        memes = track([row.meme for row in waiting.values()], "Asking the judge", len(waiting))
        missing = len(unanswered)
        try:
            for meme, outcome in ask_each(home.engine, judge, policy, memes, home.settings.judge_per_day):
                with home.files.writing(uploads_of([waiting[meme.key]])) as (connection, _):
                    keep_outcome(connection, case_of(meme), outcome)
                missing -= isinstance(outcome, Answer)
        except BudgetSpentError as error:
            log.warning("%s", error)
        if missing:
            log.warning("%d memes of %s have no answer, so this run goes on without them.", missing, pool.path)


def _keep_answered(home: Home, model: str, policy: Policy, rows: list[Row]) -> None:
    """Stores the rows' pictures, which upkeep may have deleted, and gives a copy of an answered meme that answer."""
    memes = [row.meme for row in rows]
    with home.files.writing(uploads_of(rows)) as (connection, _):
        keep_for_training(connection, memes)
        for meme, answered in zip(memes, judgements.answered_about(connection, model, policy, memes), strict=True):
            if answered and all(each.meme != meme.key for each in answered):
                judgements.share(connection, Case(model, policy, meme, "pool"), answered[0])


def _distinct_rows(home: Home, pool: Rows, languages: list[str] | None) -> list[Row]:
    """Returns the rows in the order of their hashes, so that a budget that runs out has bought a random sample."""
    barred = home.quarantines.pictures()
    usable = [row for row in read_lazily(pool, lambda _: None, home.reader) if not is_barred(barred, pool, row)]
    rows = [row for row in usable if coverage(row.meme, languages).can_be_judged]
    if uncovered := len(usable) - len(rows):
        log.warning(
            "%d rows of %s are not sent, as the model could not learn from them. They are in a language that it does "
            "not cover, have writing that could not be read, or are videos that it sees only in part.",
            uncovered,
            pool.path,
        )
    rows.sort(key=lambda row: row.meme.key)
    return [rows[place] for place in sorted(set(first_copies([row.meme for row in rows])))]
