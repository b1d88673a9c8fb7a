"""Reads the judge's stored answers about memes that are still kept, which `retrain` learns from."""

from itertools import compress
from typing import NamedTuple

from sqlalchemy import Engine, select

from memesift.review.overrides import findings_on, labels_on
from memesift.review.resemblances import find_resemblances
from memesift.review.traffic import MAY_BE_PSEUDO_LABELLED
from memesift.schema.judgement import Judgement
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.store import judgements, tables
from memesift.store.memes import Memes
from memesift.store.quarantine_copies import HiddenPictures
from memesift.store.tables import verdicts

_FIRST_SENDER = select(verdicts.c.sender).where(verdicts.c.meme == tables.memes.c.key).order_by(verdicts.c.created_at)


class KeptAnswer(NamedTuple):
    meme: Meme
    judgement: Judgement
    sender: str | None


def kept_answers(engine: Engine, memes: Memes, model: str, policy: Policy, most: int | None = None) -> list[KeptAnswer]:
    """Returns a model's answers under a policy's present rule, newest first.

    It leaves out a meme that a person has labelled, one that has swayed the judge, and one that is in quarantine,
    matched, listed or in a raid.
    """
    query = (
        judgements.JUDGEMENTS.add_columns(_FIRST_SENDER.limit(1).scalar_subquery().label("sender"))
        .where(judgements.by(model, policy), judgements.ANSWERED, tables.judgements.c.is_swayed.is_not(True))
        .where(tables.memes.c.kept_for != "nothing", MAY_BE_PSEUDO_LABELLED)
        .order_by(tables.judgements.c.answered_at.desc(), tables.judgements.c.meme)
    )
    with engine.connect() as connection:
        rows, hidden = connection.execute(query.limit(most)).all(), HiddenPictures(connection)
        found = [KeptAnswer(memes.from_row(row), judgements.as_judgement(row), row.sender) for row in rows]
        found = [
            each
            for each, given in zip(found, labels_on(connection, [each.meme for each in found]), strict=True)
            if all(label.undone_at for label in given[policy.name]) and not hidden.matches(each.meme)
        ]
    found = list(compress(found, memes.have_pictures_stored(each.meme for each in found)))
    # No stored match or entry covers a file's meme, or a list that was imported after a post.
    with engine.connect() as connection:
        like = find_resemblances(connection, [memes.from_the_store(each.meme) for each in found])
        findings = findings_on(connection, {each.meme.key for each in found}, like.matches, like.listed)
    return [each for each in found if not findings.get(each.meme.key)]
